import * as Schema from "effect/Schema"
import { type HttpSettings, isHeaderName } from "../../../domain/policy/settings/Remote.ts"
import { shorten } from "../../../domain/shared/Text.ts"
import * as Arguments from "../shared/Arguments.ts"

type Settings = typeof HttpSettings.Type

const MAX_URL_LENGTH = 8192
const MAX_HEADERS = 16
const MAX_HEADER_LENGTH = 2048
const MAX_BODY_LENGTH = 4 * 2 ** 20

/** Headers that choose the host or the method, frame the message, or carry a credential. */
const RESERVED =
  /^(?:host|connection|keep-alive|upgrade|te|trailer|expect|transfer-encoding|content-length|accept-encoding|authorization|cookie|forwarded|proxy-.*|x-forwarded-.*|x-(?:http-)?method(?:-override)?|x-(?:original|rewrite)-url)$/

export const isReserved = (settings: Settings, name: string): boolean =>
  RESERVED.test(name.toLowerCase().replaceAll("_", "-")) ||
  settings.credentials.some(({ header }) => header.toLowerCase() === name.toLowerCase())

export const originOf = (url: string): string => new URL(url).origin

/** Why a URL may not be requested, if it may not. */
export const urlProblem = (settings: Settings, text: string): string | undefined => {
  if (text.length > MAX_URL_LENGTH) return `a URL has at most ${MAX_URL_LENGTH} characters`
  const url = URL.parse(text)
  // The parser drops or rewrites these characters, so an approver would read one URL and another would be requested.
  if (url === null || /[\p{Cc}\\]/u.test(text)) return "it is not a plain, absolute URL"
  if (url.username + url.password !== "") return "a URL may not carry a user or a password"
  const origin = `${url.protocol}//${url.host}`
  return settings.origins.map(originOf).includes(origin)
    ? undefined
    : `${shorten(origin, 100)} is not a pinned origin; use ${settings.origins.join(", ")}`
}

const url = (settings: Settings) =>
  Arguments.checked(`A URL at ${settings.origins.join(", ")}`, (text) => urlProblem(settings, text))

const headers = (isAllowed: (name: string) => boolean) =>
  Schema.optional(
    Schema.Record({ key: Schema.String, value: Schema.String }).pipe(
      Schema.filter((given) => {
        const entries = Object.entries(given)
        if (entries.length > MAX_HEADERS) return `there may be at most ${MAX_HEADERS} headers`
        return entries.map(([name, value]) => {
          if (!isHeaderName(name) || !isAllowed(name)) return `the header "${shorten(name, 80)}" may not be set`
          const isPlain = value.length <= MAX_HEADER_LENGTH && /^[ -~]*$/.test(value)
          return isPlain || `the header "${name}" must be at most ${MAX_HEADER_LENGTH} printable ASCII characters`
        })
      }),
    ),
  )

const method = <Method extends string>(methods: ReadonlyArray<Method>) =>
  Arguments.oneOf("method", methods, (name) => name.toUpperCase())

export const fetch = (settings: Settings) =>
  Arguments.strict({
    url: url(settings),
    method: Schema.optional(method(["GET", "HEAD"])),
    headers: headers((name) => settings.fetch_headers.some((listed) => listed.toLowerCase() === name.toLowerCase())),
  })

export const request = (settings: Settings) =>
  Arguments.strict({
    url: url(settings),
    method: method(settings.methods),
    headers: headers((name) => !isReserved(settings, name)),
    body: Schema.optional(Arguments.text("Sent as plain text, unless a content-type is given", MAX_BODY_LENGTH, 0)),
  })
