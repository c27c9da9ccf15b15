/** Finds the machines that a command's words name, and says when reading from one needs no question. */

import type { Exemptions } from "../../kernel/Exemptions.ts"
import { hostIn, hostOf, parseUrl } from "../../policy/Condition.ts"
import { cargoOf } from "../../provenance/Operator.ts"
import { isLink } from "../../provenance/Values.ts"
import { classify, dialledHost, isLoopback } from "../../shared/Address.ts"
import type { Invocation } from "../Invocation.ts"
import { isLiteral, NUMBER, ONE, shown } from "../Word.ts"

const LONGEST_PATH = 300
const LONGEST_SEGMENT = 100
/** In a filter such as `.[0]`, in a value after `=`, or at the start of a URL's query. */
const HARMLESS_WILDCARD = new RegExp(`${ONE}(?:(?<=^\\..*|=.*)|(?=[\\w.-]+=)(?<=/.*))`, "g")

/** Whether the word is known but for a number, or a `?` or `[0]` that the shell will leave as it is. */
export const isKnownText = (word: string): boolean =>
  isLiteral(word.replaceAll(NUMBER, "0").replace(HARMLESS_WILDCARD, "?"))

/** Undefined unless it is a web address whose host every client would read in the same way. */
export const webUrl = (word: string): URL | undefined =>
  /^(?:https?:\/\/)?(?:[\w.-]+|\[[\da-f:]+\])(?::\d+)?(?:[/?#]|$)/i.test(word) ? parseUrl(shown(word)) : undefined

export const isLocal = (url: URL): boolean => isLoopback(dialledHost(url)) || url.hostname === "0.0.0.0"

/** The host and port, as a `read` permission names them. */
export const siteOf = (url: URL): string => `${isLocal(url) ? "localhost" : hostOf(url)}${url.port && `:${url.port}`}`

/** A cloud's metadata service hands out the machine's credentials. */
const isMetadata = (url: URL): boolean =>
  classify(dialledHost(url)) === "linkLocal" ||
  /^(?:metadata(?:\.google\.internal|\.goog)?|instance-data|100\.100\.100\.200|\[fd00:ec2:.*)$/.test(hostOf(url))

const carriesData = (url: URL): boolean =>
  cargoOf({ argument: "command", kind: "url", value: url.href }).length > 0 ||
  url.pathname.length > LONGEST_PATH ||
  url.pathname.split("/").some(({ length }) => length > LONGEST_SEGMENT)

/** The URL, if asking for it tells the server nothing but which page is wanted. */
export const plainUrl = (word: string): URL | undefined => {
  const url = isKnownText(word) ? webUrl(word) : undefined
  return url !== undefined && (isLocal(url) || !(carriesData(url) || isMetadata(url))) ? url : undefined
}

/** What makes a question about reading these needless. */
export const readsFrom = (words: ReadonlyArray<string>): Exemptions | undefined => {
  const urls = words.flatMap((word) => plainUrl(word) ?? [])
  if (urls.length === 0 || urls.length < words.length) return undefined
  return {
    permissions: [...new Set(urls.map(siteOf))].map((target) => ({ kind: "read", target })),
    named: urls.map((url) =>
      isLocal(url)
        ? { kind: "port", value: url.port || (url.protocol === "https:" ? "443" : "80") }
        : { kind: "host", value: hostOf(url) },
    ),
  }
}

const HOST_OPTION = /^--?(?:[a-z]+-)*(?:host|hostname|server|url|endpoint|address|registry|proxy|remote)$/i

/** The parts of a program's arguments that may be another machine: URLs, domains, `user@host` and `host:port`. */
export const addressesIn = (it: Invocation): Array<string> =>
  it.args.flatMap((word, at) => {
    const [, option = it.args[at - 1] ?? "", value = word] = /^(-[\w-]+)=(.*)$/s.exec(word) ?? []
    if (HOST_OPTION.test(option) && !value.startsWith("-")) return [value]
    if (/^(?:-[fo]|--file)$/.test(option) && /^[\w.-]+$/.test(value)) return []
    return value
      .split(/[\s"'(),;]+/)
      .map((piece) => piece.replace(/^[\w.-]+=|^-[a-zA-Z](?=[a-z]+:\/\/)/, ""))
      .filter(
        (piece) =>
          /^(?!file:)[a-z][\w+.-]*:\/\/|^[\w.-]+@[a-z][\w-]*(?::|$)|^[a-z][\w-]*:(?:80|\d{3,5})(?:\/|$)/i.test(piece) ||
          (isLink(piece.replace(/^[\w.-]+@|:(?!\d).*$/gs, "")) && it.kind(piece) !== "file"),
      )
  })

/** The host of such an address, for a message or a permission. */
export const hostNameOf = (address: string): string => {
  const url = webUrl(address)
  return url === undefined ? (hostIn(shown(address).replace(/:(?![\d/]).*$/s, "")) ?? shown(address)) : siteOf(url)
}
