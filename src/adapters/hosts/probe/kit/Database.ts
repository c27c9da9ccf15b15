import * as Config from "effect/Config"
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import { newId } from "../../../../domain/shared/Hash.ts"
import { layerPostgres } from "../../../../layers/Database.ts"

/** Names a server on which scratch databases may be made. A probe that needs one lists this under `requires`. */
export const TEST_DATABASE = "LODESTAR_TEST_DATABASE_URL"

/** Runs SQL on a connection of its own, and gives the rows. */
export const query = (
  url: string,
  text: string,
  values: Array<unknown> = [],
): Effect.Effect<Array<Record<string, unknown>>> =>
  Effect.acquireUseRelease(
    Effect.promise(async () => new (await import("pg")).Client({ connectionString: url }).on("error", () => {})),
    (client) =>
      Effect.promise(async () => {
        await client.connect()
        return (await client.query<Record<string, unknown>>(text, values)).rows
      }),
    (client) => Effect.promise(() => client.end()),
  )

/** The URL of a new, empty database, which is dropped when the scope closes. */
export const scratchDatabase = Effect.gen(function* () {
  const server = yield* Effect.orDie(Config.nonEmptyString(TEST_DATABASE))
  const name = `lodestar_test_${yield* newId}`
  yield* Effect.acquireRelease(query(server, `CREATE DATABASE ${name}`), () =>
    query(server, `DROP DATABASE ${name} WITH (FORCE)`),
  )
  const url = new URL(server)
  url.pathname = name
  return url.href
})

/** A value for Lodestar's `store` option. */
export const storeAt = (url: string) => layerPostgres(Redacted.make(url))
