import * as Schema from "effect/Schema"
import ipaddr from "ipaddr.js"

type Ip = ipaddr.IPv4 | ipaddr.IPv6

/** A block of IP addresses, such as `10.0.0.0/8`. The short IPv4 forms, in which `010` is octal, are refused. */
export const Range = Schema.String.pipe(
  Schema.filter(
    (text) =>
      ipaddr.IPv4.isValidCIDRFourPartDecimal(text) ||
      ipaddr.IPv6.isValidCIDR(text) ||
      `"${text}" is not an address range; write it as 10.0.0.0/8 or ::1/128`,
    { jsonSchema: { type: "string" } },
  ),
)

export const EVERYWHERE: ReadonlyArray<string> = ["0.0.0.0/0", "::/0"]

const within = (ip: Ip, range: string): boolean => {
  const block = ipaddr.parseCIDR(range)
  return block[0].kind() === ip.kind() && ip.match(block)
}

/** An IPv4-mapped or NAT64 address leads to the IPv4 address in its last four bytes. */
const destination = (address: string): Ip => {
  const ip = ipaddr.process(address)
  return within(ip, "64:ff9b::/96") ? ipaddr.fromByteArray(ip.toByteArray().slice(12)) : ip
}

/** `public`, or the special range that the address is in: `loopback`, `private`, `linkLocal` and so on. */
export const classify = (address: string): string => {
  if (!ipaddr.isValid(address)) return "invalid"
  const ip = destination(address)
  if (ip.range() !== "unicast") return ip.range()
  return ip.kind() === "ipv4" || within(ip, "2000::/3") ? "public" : "reserved"
}

/** Whether an adapter may connect there: to a public address, or to one in a range that the operator has opened. */
export const isAllowed = (address: string, opened: ReadonlyArray<string>): boolean =>
  classify(address) === "public" ||
  (ipaddr.isValid(address) && opened.some((range) => within(destination(address), range)))

/** A URL's host, without the brackets of an IPv6 address. */
export const dialledHost = (url: URL): string => url.hostname.replace(/^\[|\]$/g, "")

export const isLoopback = (host: string): boolean => host === "localhost" || classify(host) === "loopback"
