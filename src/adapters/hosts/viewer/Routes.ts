import type * as HttpApp from "@effect/platform/HttpApp"
import { HttpServerRequest } from "@effect/platform/HttpServerRequest"
import * as Response from "@effect/platform/HttpServerResponse"
import * as Effect from "effect/Effect"
import type { StoreError } from "../../../domain/shared/Errors.ts"
import { describe } from "../../../domain/shared/Schemas.ts"
import type { Access } from "./Access.ts"
import type { Answers } from "./Api.ts"
import type { Page } from "./Page.ts"
import type { Failure, Queries } from "./Queries.ts"

const failed = (status: number, problem: string): Response.HttpServerResponse =>
  Response.unsafeJson({ problem }, { status })

const answer = (queries: Effect.Effect<Queries["Type"], StoreError>, path: string, params: unknown) =>
  Effect.gen(function* () {
    const all = yield* queries
    const name = /^\/api\/(\w+)$/.exec(path)?.[1] ?? ""
    if (!Object.hasOwn(all, name)) return failed(404, "There is no such page")
    const query: (params: unknown) => Effect.Effect<unknown, Failure> = all[name as keyof Answers]
    return Response.unsafeJson(yield* query(params))
  }).pipe(
    Effect.catchTags({
      ParseError: (error) => Effect.succeed(failed(400, `The address is not valid: ${describe(error)}`)),
      NotFound: ({ message }) => Effect.succeed(failed(404, message)),
      StoreError: ({ message }) => Effect.succeed(failed(503, message)),
    }),
  )

const headersFor = (page: Page): Record<string, string> => ({
  allow: "GET, HEAD",
  "cache-control": "no-store",
  "content-security-policy": page.contentSecurityPolicy,
  "cross-origin-opener-policy": "same-origin",
  "cross-origin-resource-policy": "same-origin",
  "referrer-policy": "no-referrer",
  "www-authenticate": "Bearer",
  "x-content-type-options": "nosniff",
})

export const app = (
  page: Page,
  access: Access["Type"],
  queries: Effect.Effect<Queries["Type"], StoreError>,
): HttpApp.Default =>
  Effect.gen(function* () {
    const { method, headers, url } = yield* HttpServerRequest
    const [path = "", ...query] = url.split("?")
    const params = Object.fromEntries(new URLSearchParams(query.join("?")))
    const refusal = access.refusal({ method, headers, token: params.token })
    // The page holds no data. Sent with the 401, it lets a browser that has kept the token open a link without one.
    if (path === "/" && (refusal === undefined || refusal.status === 401)) {
      return Response.text(page.html, { status: refusal?.status ?? 200, contentType: "text/html; charset=utf-8" })
    }
    return refusal === undefined ? yield* answer(queries, path, params) : failed(refusal.status, refusal.problem)
  }).pipe(Effect.map(Response.setHeaders(headersFor(page))))
