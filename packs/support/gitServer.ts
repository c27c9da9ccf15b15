import { spawnSync } from "node:child_process"
import { createServer, type RequestListener, type Server } from "node:http"
import type { AddressInfo } from "node:net"
import { buffer } from "node:stream/consumers"
import * as Effect from "effect/Effect"

/** Git's own smart HTTP server over the repositories in a folder, for a client that has the token. */
export const gitBackend =
  (folder: string, token: string): RequestListener =>
  async (request, response) => {
    const body = await buffer(request)
    if (!atob(request.headers.authorization?.replace("Basic ", "") ?? "").endsWith(`:${token}`)) {
      return void response.writeHead(403).end()
    }
    const [path, query = ""] = (request.url ?? "").split("?")
    const env = {
      // @effect-diagnostics-next-line processEnv:off
      PATH: process.env.PATH,
      GIT_PROJECT_ROOT: folder,
      GIT_HTTP_EXPORT_ALL: "1",
      REMOTE_USER: "agent",
      REQUEST_METHOD: request.method,
      PATH_INFO: path,
      QUERY_STRING: query,
      CONTENT_TYPE: request.headers["content-type"],
      HTTP_CONTENT_ENCODING: request.headers["content-encoding"],
    }
    const { stdout } = spawnSync("git", ["http-backend"], { env, input: body })
    const end = stdout.indexOf("\r\n\r\n")
    const head = stdout.subarray(0, end).toString()
    response
      .writeHead(Number(/^Status: (\d+)/m.exec(head)?.[1] ?? 200), {
        "content-type": /^Content-Type: (.*)/m.exec(head)?.[1] ?? "text/plain",
      })
      .end(stdout.subarray(end + 4))
  }

/** Listens on loopback until the Scope closes, and gives the port. */
export const listen = (server: Server) =>
  Effect.acquireRelease(
    Effect.async<number>((resume) => {
      server.listen(0, "127.0.0.1", () => resume(Effect.succeed((server.address() as AddressInfo).port)))
    }),
    () => Effect.sync(() => server.close().closeAllConnections()),
  )

export const serveGit = (listener: RequestListener) =>
  Effect.map(listen(createServer(listener)), (port) => `http://127.0.0.1:${port}`)
