import type { HttpMethod } from "@effect/platform/HttpMethod"
import * as Effect from "effect/Effect"
import * as Record from "effect/Record"
import type * as Redacted from "effect/Redacted"
import type { HttpSettings } from "../../../domain/policy/settings/Remote.ts"
import { AdapterRefused } from "../shared/AdapterError.ts"
import type { Exchange, Request } from "../shared/Exchange.ts"
import { urlProblem } from "./Input.ts"

const REDIRECTS = [301, 302, 303, 307, 308]

/** Nothing where a browser would turn a write into a GET, whose success would then pass for the write's. */
const nextMethod = (status: number, method: HttpMethod): HttpMethod | undefined => {
  if (status >= 307 || method === "GET" || method === "HEAD") return method
  return status === 303 || (status === 302 && method === "POST") ? "GET" : undefined
}

/** Follows redirects among the pinned origins. `credentials` are sent only until the first origin is left. */
export const follow = Effect.fnUntraced(function* (
  settings: typeof HttpSettings.Type,
  exchange: Exchange,
  first: Request,
  credentials: Readonly<Record<string, Redacted.Redacted>>,
) {
  const refused = (problem: string): AdapterRefused => new AdapterRefused({ tool: first.tool, problem })
  const urls: Array<string> = []
  let request = first
  let atFirstOrigin = true
  for (;;) {
    const problem = urlProblem(settings, request.url.href)
    if (problem !== undefined) return yield* refused(urls.length === 0 ? problem : `it was redirected, and ${problem}`)
    urls.push(request.url.href)
    atFirstOrigin &&= request.url.origin === first.url.origin
    const reply = yield* exchange(
      atFirstOrigin ? { ...request, headers: { ...request.headers, ...credentials } } : request,
    )
    const { location } = reply.headers
    if (!REDIRECTS.includes(reply.status) || location === undefined) {
      return { reply, urls, method: request.method, atFirstOrigin }
    }
    if (urls.length > settings.max_redirects)
      return yield* refused(`it was redirected more than ${settings.max_redirects} times`)
    const url = URL.parse(location, request.url.href)
    const method = nextMethod(reply.status, request.method)
    if (url === null) return yield* refused("it was redirected to something that is not a URL")
    if (method === undefined)
      return yield* refused(`a ${request.method} does not follow a ${reply.status} to ${url.href}`)
    request =
      method === request.method
        ? { ...request, url }
        : { ...request, url, method, body: undefined, headers: Record.remove(request.headers, "content-type") }
  }
})
