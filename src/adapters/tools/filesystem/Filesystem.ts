import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Schedule from "effect/Schedule"
import type * as Tool from "../../../domain/kernel/Tool.ts"
import { FilesystemSettings } from "../../../domain/policy/settings/Local.ts"
import type { OutcomeUnknown, StoreError } from "../../../domain/shared/Errors.ts"
import type { Session } from "../../../services/kernel/Session.ts"
import { Home } from "../../../services/ledger/Home.ts"
import type { Store } from "../../../services/ledger/Store.ts"
import { type AdapterError, decodeSettings, type InvalidSettings } from "../shared/AdapterError.ts"
import * as Backups from "./Backups.ts"
import { placeOf } from "./PathArgument.ts"
import { type DocumentResult, documentTool, fileTool, type ReadInput, type ReadResult } from "./Read.ts"
import { type WriteInput, type WriteResult, writeTool } from "./Write.ts"

/** Reads and writes that cannot leave the folders that the operator chose. */
export class Filesystem extends Context.Tag("effect-lodestar/Filesystem")<
  Filesystem,
  {
    readonly read: Tool.Tool<"fs.read", ReadInput, ReadResult, AdapterError>
    readonly readDocument: Tool.Tool<"doc.read", ReadInput, DocumentResult, AdapterError>
    /** Refuses every call, and is not among `tools`, unless there is a `writable_root`. */
    readonly write: Tool.Tool<"fs.write", WriteInput, WriteResult, AdapterError | OutcomeUnknown | StoreError>
    readonly tools: ReadonlyArray<Tool.Any>
  }
>() {}

export type Options = typeof FilesystemSettings.Encoded

export const make = Effect.fnUntraced(function* (settings: FilesystemSettings) {
  const home = yield* Home
  const readable = yield* placeOf("filesystem", "root", settings.root)
  const writable = yield* placeOf("filesystem", "writable_root", settings.writable_root ?? settings.root)
  const read = fileTool(readable, home.path, settings)
  const readDocument = documentTool(readable, home.path, settings)
  const write = yield* writeTool(writable, settings)

  const expire = Effect.ignoreLogged(Backups.expire(home))
  yield* expire
  yield* Effect.forkScoped(Effect.interruptible(Effect.schedule(expire, Schedule.spaced("1 hour"))))

  const tools = settings.writable_root === undefined ? [read, readDocument] : [read, readDocument, write]
  return Filesystem.of({ read, readDocument, write, tools })
})

export const layer = (options: Options = {}): Layer.Layer<Filesystem, InvalidSettings, Home | Session | Store> =>
  Layer.scoped(Filesystem, Effect.flatMap(decodeSettings("filesystem", FilesystemSettings, options), make))
