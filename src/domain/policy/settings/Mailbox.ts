const DOMAIN = /^(?:[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?\.)*[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?$/i

// Narrower than RFC 5322. With `%`, `!` or a quoted `@`, some servers route the mail on to another domain.
const LOCAL_PART = /^[\w'+=-]+(?:\.[\w'+=-]+)*$/

/** One address, with no name, comment, list or line break. */
export const isPlain = (address: string): boolean => {
  const [local = "", domain = "", ...rest] = address.split("@")
  return address.length <= 254 && rest.length === 0 && LOCAL_PART.test(local) && DOMAIN.test(domain)
}

const domainOf = (entry: string): string => entry.replace(/^\*?@/, "")

/** An entry of a list of recipients: an address, or a domain as `example.com`, `@example.com` or `*@example.com`. */
export const isEntry = (entry: string): boolean => isPlain(entry) || DOMAIN.test(domainOf(entry))

export const isNamed = (entries: ReadonlyArray<string>, address: string): boolean =>
  entries.some((entry) => entry.toLowerCase() === address.toLowerCase())

/** A domain does not cover its subdomains. */
export const isListed = (entries: ReadonlyArray<string>, address: string): boolean =>
  isPlain(address) && (isNamed(entries, address) || isNamed(entries.map(domainOf), address.replace(/^.*@/, "")))
