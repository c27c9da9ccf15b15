import { homedir } from "node:os"
import * as Config from "effect/Config"
import * as Effect from "effect/Effect"

/** The user's home folder. It is read through Config, so that each hook event can bring its own environment. */
export const userHome: Effect.Effect<string> = Effect.orElseSucceed(Config.nonEmptyString("HOME"), () => homedir())
