// The resident process, as a hook starts it: `node resident.cjs SOCKET IDLE_MILLIS`.
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import { serve } from "./Server.ts"

// An answer shows no stack trace, and collecting them takes time.
Error.stackTraceLimit = 0

let isStopped = false
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) {
  process.on(signal, () => {
    isStopped = true
  })
}
// By default this signal opens a debugger, through which any local program could change a verdict.
process.on("SIGUSR1", () => {})

const [file = "", idleMillis] = process.argv.slice(2)
Effect.runFork(serve(file, Number(idleMillis), () => isStopped)).addObserver((exit) =>
  process.exit(Exit.isSuccess(exit) ? 0 : 1),
)
