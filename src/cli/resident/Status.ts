/** What `lodestar doctor` says about the resident processes of a state folder. */
// @effect-diagnostics processEnv:off
import { readdirSync } from "node:fs"
import * as path from "node:path"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { type Finding, ok, warning } from "../../domain/setup/Findings.ts"
import { count } from "../../domain/shared/Text.ts"
import { isSocketName, isTurnedOff } from "./Address.ts"
import { open, receive, send } from "./Protocol.ts"

const Status = Schema.Struct({
  pid: Schema.Int,
  version: Schema.String,
  events: Schema.Int,
  /** The latest warnings that came after their hook had been answered. */
  warnings: Schema.Array(Schema.String),
})
export type Status = typeof Status.Type

/** Fails if nothing listens there, as after `kill -9`. */
export const statusAt = Effect.fnUntraced(function* (file: string) {
  const socket = yield* Effect.acquireRelease(
    Effect.try(() => open(file)),
    (it) => Effect.sync(() => it.destroy()),
  )
  send(socket, "status")
  const frame = yield* Effect.promise(() => receive(socket, 2 ** 20))
  return yield* Schema.decodeUnknown(Schema.parseJson(Status))(frame?.toString())
}, Effect.scoped)

const findingsAt = (file: string): Effect.Effect<Array<Finding>> =>
  statusAt(file).pipe(
    Effect.map(({ pid, version, events, warnings }) => [
      ok("resident", `The resident process ${pid} (version ${version}) has answered ${count(events, "hook event")}.`),
      ...warnings.map((it) => warning("resident", it, `Check that server. This is shown until process ${pid} ends.`)),
    ]),
    Effect.orElseSucceed(() => []),
    Effect.timeoutTo({
      duration: "3 seconds",
      onSuccess: (findings) => findings,
      onTimeout: () => [
        warning("resident", `The resident process at ${file} does not answer, so hooks are slow.`, "Delete that file."),
      ],
    }),
  )

export const residentFindings = Effect.fnUntraced(function* (home: string) {
  const names = yield* Effect.orElseSucceed(
    Effect.try(() => readdirSync(home).filter(isSocketName)),
    () => [],
  )
  const found = (yield* Effect.forEach(names, (name) => findingsAt(path.join(home, name)))).flat()
  if (isTurnedOff(process.env)) return [ok("resident", "LODESTAR_RESIDENT turns the resident process off."), ...found]
  return found.length > 0 ? found : [ok("resident", "No resident process is running. The next hook starts one.")]
})
