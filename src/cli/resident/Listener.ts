import { chmodSync, renameSync, rmSync, statSync } from "node:fs"
import { createServer, type Socket } from "node:net"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { startMarker } from "./Address.ts"
import { fromFolderOf } from "./Protocol.ts"

/** Any more hooks than this at one time do the work themselves. */
const MOST_CONNECTIONS = 256

/**
 * Listens at `file` until the scope closes, in place of any earlier process. It gives a test of whether the socket is
 * still there, which it is not once the state folder has gone or another process has taken over.
 */
export const listen = Effect.fnUntraced(function* (file: string, accept: (socket: Socket) => void) {
  const server = createServer((socket) => accept(socket.on("error", () => {})))
  server.maxConnections = MOST_CONNECTIONS
  const draft = `${file}.${process.pid}`
  yield* Effect.async<void>((resume) => {
    server.on("error", (error) => resume(Effect.die(error)))
    fromFolderOf(draft, (name) => server.listen(name, () => resume(Effect.void)))
  })
  chmodSync(draft, 0o600)
  const { ino } = statSync(draft)
  renameSync(draft, file)
  rmSync(startMarker(file), { force: true })
  const isInPlace = (): boolean => Either.getOrUndefined(Either.try(() => statSync(file).ino)) === ino
  yield* Effect.addFinalizer(() => Effect.ignore(Effect.try(() => isInPlace() && rmSync(file))))
  return isInPlace
})
