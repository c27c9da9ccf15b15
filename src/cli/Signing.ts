import * as path from "node:path"
import * as Options from "@effect/cli/Options"
import * as Prompt from "@effect/cli/Prompt"
import * as Config from "effect/Config"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import { NotAuthorized } from "../domain/Errors.ts"
import * as KeyFile from "../domain/KeyFile.ts"
import { Home } from "../services/Home.ts"
import { Keyring } from "../services/Keyring.ts"
import { optional } from "./Stack.ts"

export const keyOption = optional(
  Options.text("key"),
  "The name of the key to sign with. By default LODESTAR_KEY, else the first key.",
)

const fromEnvironment = (name: string): Effect.Effect<Option.Option<string>> =>
  Effect.option(Config.nonEmptyString(name))

/** From `LODESTAR_PASSPHRASE`, else asked at the terminal. `remedy` is for when there is neither. */
export const passphrase = Effect.fnUntraced(function* (message: string, remedy = "") {
  const given = yield* fromEnvironment("LODESTAR_PASSPHRASE")
  if (Option.isSome(given)) return Redacted.make(given.value)
  if (process.stdin.isTTY && process.stdout.isTTY) return yield* Prompt.hidden({ message })
  return yield* new NotAuthorized({
    problem: `A passphrase is needed: run this in a terminal, or set LODESTAR_PASSPHRASE${remedy}`,
  })
})

/** A person's key, unlocked. */
export const unlockKey = Effect.fnUntraced(function* (requested: string | undefined) {
  const home = yield* Home
  const held = (yield* home.list("keys")).map((file) => path.basename(file, ".json"))
  const firstPinned = (yield* (yield* Keyring).pinned).find(({ name }) => held.includes(name))?.name
  const name = requested ?? Option.getOrUndefined(yield* fromEnvironment("LODESTAR_KEY")) ?? firstPinned ?? held[0]
  const file = Schema.is(KeyFile.KeyName)(name)
    ? yield* home.read(KeyFile.fileName(name), KeyFile.KeyFile)
    : Option.none()
  if (Option.isNone(file)) {
    const which = name === undefined ? "no approver key yet" : `no key named ${name}`
    return yield* new NotAuthorized({ problem: `There is ${which}; make one with \`lodestar approve keygen\`` })
  }
  return yield* KeyFile.unlock(file.value, passphrase(`Passphrase for ${name}`))
})
