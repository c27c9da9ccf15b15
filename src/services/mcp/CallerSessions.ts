import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Schema from "effect/Schema"
import type { StoreError } from "../../domain/shared/Errors.ts"
import { newId } from "../../domain/shared/Hash.ts"
import * as Time from "../../domain/shared/Time.ts"
import { rows } from "../ledger/Rows.ts"
import { Store } from "../ledger/Store.ts"

/** For a host that cannot know the conversation: one session per project and caller, until a long idle gap. */
export class CallerSessions extends Context.Tag("effect-lodestar/CallerSessions")<
  CallerSessions,
  { readonly current: (project: string, caller: string) => Effect.Effect<string, StoreError> }
>() {}

export const IDLE_GAP: Duration.Duration = Duration.hours(8)

const sessionRows = rows(Schema.Struct({ session: Schema.String, last_at: Time.Timestamp }))

/** So that a call needs no transaction of its own to find its session. */
const REMEMBER_MILLIS = 60_000

const make = Effect.map(Store, ({ sql, write }) => {
  const recent = new Map<string, string>()
  let forgetAt = 0

  const renew = Effect.fnUntraced(function* (project: string, caller: string) {
    const last_at = yield* Time.now
    const [latest] = yield* sessionRows(
      sql`SELECT session, last_at FROM caller_sessions WHERE project = ${project} AND caller = ${caller}`,
    )
    const session =
      latest !== undefined && last_at < Time.after(latest.last_at, IDLE_GAP) ? latest.session : yield* newId
    yield* sql`INSERT INTO caller_sessions ${sql.insert({ project, caller, session, last_at })}
      ON CONFLICT (project, caller) DO UPDATE SET session = excluded.session, last_at = excluded.last_at`
    return session
  })

  return CallerSessions.of({
    current: (project, caller) =>
      Effect.flatMap(Clock.currentTimeMillis, (now) => {
        if (now >= forgetAt) {
          recent.clear()
          forgetAt = now + REMEMBER_MILLIS
        }
        const key = `${project}\n${caller}`
        const known = recent.get(key)
        return known === undefined
          ? Effect.tap(write(renew(project, caller), { lock: "caller_sessions" }), (session) =>
              recent.set(key, session),
            )
          : Effect.succeed(known)
      }),
  })
})

export const layer: Layer.Layer<CallerSessions, never, Store> = Layer.effect(CallerSessions, make)
