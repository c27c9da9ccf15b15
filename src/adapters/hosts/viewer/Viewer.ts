import { createServer } from "node:http"
import type { FileSystem } from "@effect/platform/FileSystem"
import * as NodeHttpServer from "@effect/platform-node/NodeHttpServer"
import * as Effect from "effect/Effect"
import type * as Layer from "effect/Layer"
import * as Redacted from "effect/Redacted"
import type { Scope } from "effect/Scope"
import type { Sensitivity } from "../../../domain/kernel/Contract.ts"
import { messageOf, type StoreError } from "../../../domain/shared/Errors.ts"
import type { Home } from "../../../services/ledger/Home.ts"
import { Access } from "./Access.ts"
import { CannotServe } from "./CannotServe.ts"
import { whenThere } from "./Opening.ts"
import * as Page from "./Page.ts"
import * as Queries from "./Queries.ts"
import { app } from "./Routes.ts"

const HOST = "127.0.0.1"

/** The same each time, so that a copied link outlives the process. */
export const USUAL_PORT = 5633

export interface Options {
  readonly ceiling: Sensitivity
  /** By default the usual one, or any that is free if that is taken. */
  readonly port?: number | undefined
  readonly queries?: Layer.Layer<Queries.Queries, StoreError, Home> | undefined
}

const listen = Effect.fnUntraced(function* (port: number) {
  const node = createServer()
  const server = yield* Effect.mapError(
    NodeHttpServer.make(() => node, { host: HOST, port }),
    ({ cause }) => new CannotServe({ problem: `${messageOf(cause)}; choose another --port` }),
  )
  // A browser opens connections ahead of need, and the server would wait for them to close.
  yield* Effect.addFinalizer(() => Effect.sync(() => node.closeAllConnections()))
  return server
})

/** Serves until the scope closes. Gives the URL to open, which holds the token. */
export const serve = Effect.fnUntraced(function* (
  options: Options,
): Effect.fn.Return<Redacted.Redacted, CannotServe | StoreError, Access | FileSystem | Home | Scope> {
  const { ceiling, port } = options
  const access = yield* Access
  const page = yield* Page.load
  const queries = yield* whenThere(ceiling, options.queries ?? Queries.layer(ceiling))
  // A database that is there and cannot be used is reported in the terminal.
  yield* queries
  const { address, serve } = yield* port === undefined
    ? Effect.orElse(listen(USUAL_PORT), () => listen(0))
    : listen(port)
  yield* serve(app(page, access, queries))
  const bound = address._tag === "TcpAddress" ? address.port : port
  return Redacted.make(`http://${HOST}:${bound}/?token=${Redacted.value(access.token)}`)
})
