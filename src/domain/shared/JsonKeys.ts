/** Each key is followed by the only colon that stands outside a string. */
const countKeys = (json: string): number => json.replace(/\\./g, "").replace(/"[^"]*"|[^":]+/g, "").length

/** Whether an object in a JSON text has two equal keys. `JSON.parse` keeps the last, and other parsers keep the first. */
export const repeatsKey = (text: string, parsed: unknown): boolean =>
  countKeys(text) !== countKeys(JSON.stringify(parsed))
