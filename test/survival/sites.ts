import { Effect } from "effect"
import { noPostgres, scratchDatabase } from "../support/postgres.ts"
import { newSite } from "./support.ts"

/** `within` lends a site with an empty store of that kind. */
export const kinds = [
  { name: "SQLite", skip: false, url: Effect.succeed(undefined) },
  { name: "Postgres", skip: noPostgres, url: scratchDatabase },
].map(({ url, ...kind }) => ({
  ...kind,
  within: (use, more = {}) =>
    url.pipe(
      Effect.flatMap((url) => Effect.promise(() => use(newSite({ url, ...more })))),
      Effect.scoped,
      Effect.runPromise,
    ),
}))
