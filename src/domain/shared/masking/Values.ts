/** Judges a value by its looks alone: whether it could be a credential, or only stands where one would. */

/** Where in a text something is. */
export type Range = readonly [start: number, end: number]

/** Words and numbers make long runs of one kind of character. Random text changes kind every two or three. */
const isJumbled = (part: string): boolean => {
  const runs = part.match(/[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+/g) ?? []
  const hasDigit = /\d/.test(part)
  if (hasDigit && /[a-z]/i.test(part) && (part.length >= 32 || /^[0-9a-f]{16,}$/i.test(part))) return true
  return runs.length >= 4 && part.length / runs.length < (hasDigit ? 3 : 2.4)
}

/** Whether some part of it looks generated, as `9c41e7b0d2` does and `claude-3-5-sonnet-20241022` does not. */
export const looksRandom = (value: string): boolean =>
  value.length >= 8 && (value.slice(0, 512).match(/[A-Za-z0-9]{8,}/g) ?? []).some(isJumbled)

/** Whether it mixes letters and digits, as most passwords do and few words in code or prose do. */
export const looksChosen = (value: string): boolean =>
  looksRandom(value) || (value.length >= 6 && /\d/.test(value) && /[a-z]/i.test(value))

const KEYWORD =
  /^(?:true|false|null|none|nil|undefined|yes|no|on|off|read|write|inherit|include|omit|same-origin|required|optional|enabled|disabled|auto|default|bearer|basic|oauth2?|jwt|string|str|number|int|bool|boolean|bytes|text|any|unknown|object|latest|yield\*?|await)$/i

/** A word that configures something, such as the `write` of `id-token: write`. */
export const isKeyword = (value: string): boolean => KEYWORD.test(value)

const REFERENCE = [
  /\$[({]|\{\{|#\{|<%/,
  /^\$(?:[A-Z_][A-Z0-9_]*|[a-z_][A-Za-z_]*|env:\w+|\d)$/,
  /^(?:%\w+%|%\(?\w*\)?[sdvq]|\{[\w.[\]]*\}|<[\w -]+>|\[[A-Za-z _]+\]|[*x.•…_-]+|\?|:[a-z_]+|!\w+)$/i,
  /^(?:(?:bearer|basic|token) )?(?:%[sv]|\{\w*\}|\$[A-Z_]+|<[\w -]+>|:)*$/i,
  /^(?:required|nullable|sometimes)\|/,
  /^(?:op|vault|arn|env|file|ref\+\w+):[\w/]/,
]
const VERSION = /^(?:[~^<>=v ]{0,3}\d+\.(?:\d+|x)(?:[.-][\w.-]{1,20})?|[~^]\d+|(?:workspace|catalog|npm|link):.*)$/
const LOCATION = /^(?:(?:~|\.{1,2})\/|\/[a-z]+\/|https?:\/\/)[\w./:@-]*$/

export const isVersion = (value: string): boolean => VERSION.test(value) && !looksRandom(value)

/** A keyword, a variable, a placeholder, a version or the path of a file. None of these is the credential itself. */
export const isStandIn = (value: string): boolean =>
  isKeyword(value) ||
  REFERENCE.some((pattern) => pattern.test(value)) ||
  isVersion(value) ||
  (LOCATION.test(value) && !looksRandom(value))
