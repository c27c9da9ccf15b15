import * as path from "node:path"
import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import { PublicKey } from "../../../domain/shared/Signature.ts"
import * as Home from "../../../services/ledger/Home.ts"

// Authors are pinned apart from approvers, and each for one pack: the pin lets that pack run, and does nothing else.
const Pin = Schema.Struct({ key: PublicKey })
const fileName = (pack: string): string => `pack-authors/${pack}.json`

const atHome = Effect.provide(Home.layer())

/** The key that must have signed the pack of this name. */
export const pinned = Effect.fnUntraced(function* (pack: string) {
  return Option.getOrUndefined(yield* (yield* Home.Home).read(fileName(pack), Pin))?.key
}, atHome)

/** Pins the key unless the pack has an author already, and gives the key that is pinned now. */
export const pin = Effect.fnUntraced(function* (pack: string, key: string) {
  yield* (yield* Home.Home).create(fileName(pack), { key })
  return yield* pinned(pack)
}, atHome)

/** Gives whether there was a pin. */
export const unpin = Effect.fnUntraced(function* (pack: string) {
  const file = path.join((yield* Home.Home).path, fileName(pack))
  return yield* (yield* FileSystem).remove(file).pipe(Effect.as(true), Home.when("NotFound", false))
}, atHome)
