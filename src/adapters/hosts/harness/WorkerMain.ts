// The process in which probes run. It is started from the unbundled library, which is the copy that probes import.
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { gateAllowsAll } from "../probe/kit/Saboteurs.ts"
import * as Probe from "../probe/Probe.ts"
import { asProbe, makeImporter } from "./Loader.ts"
import { type Reply, Request } from "./Protocol.ts"
import type { Attempt } from "./Report.ts"
import * as Trial from "./Trial.ts"

const importDefault = makeImporter()

/** It passes if Lodestar starts at all. */
const idle = Probe.make({ name: "idle", run: Effect.void, saboteurs: [gateAllowsAll] })

const serve = Effect.fnUntraced(
  function* (message: unknown) {
    const request = yield* Schema.decodeUnknown(Request)(message)
    const layers = request.layer === undefined ? undefined : ((yield* importDefault(request.layer)) ?? null)
    const options = { layers, timeout: request.timeout }
    if (request.kind === "check") return yield* Trial.run(idle, options)
    const probe = yield* asProbe(yield* importDefault(request.file), request.name)
    const saboteur = request.saboteur === undefined ? undefined : probe.saboteurs[request.saboteur]
    return yield* Trial.run(probe, { ...options, saboteur })
  },
  Effect.catchAllCause((cause) =>
    Effect.succeed<Attempt>({
      ending: "crashed",
      reason: `it could not be loaded: ${Trial.reasonOf(Cause.squash(cause))}`,
      saboteurs: [],
    }),
  ),
)

const reply = (message: Reply): void => void process.send?.(message)

process.on("message", (message) => Effect.runPromise(serve(message)).then(reply))
// The harness is gone, so nobody else will stop what the probes started.
process.on("disconnect", () => process.kill(-process.pid, "SIGKILL"))
reply("ready")
