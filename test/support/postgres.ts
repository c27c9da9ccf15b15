import { Effect, Layer } from "effect"
import { Sqlite } from "effect-lodestar"
import { scratchDatabase, storeAt, TEST_DATABASE } from "effect-lodestar/probe"
import { world } from "./world.ts"

export { query, scratchDatabase, storeAt } from "effect-lodestar/probe"

/** For `describe.skipIf`. */
export const noPostgres = !process.env[TEST_DATABASE]

/**
 * Both stores, for a suite that runs on each. `scratch` gives the `store` option for `rig.layer` and the `env` for
 * `rig.lodestar`, which name the same database; `world` is a whole Lodestar on a scratch one.
 */
export const stores = [
  { name: "SQLite", skip: false, scratch: Effect.succeed({ store: Sqlite.layer, env: {} }) },
  {
    name: "Postgres",
    skip: noPostgres,
    scratch: Effect.map(scratchDatabase, (url) => ({ store: storeAt(url), env: { LODESTAR_DATABASE_URL: url } })),
  },
].map((kind) => ({
  ...kind,
  world: (options = {}) => Layer.unwrapScoped(Effect.map(kind.scratch, ({ store }) => world({ ...options, store }))),
}))
