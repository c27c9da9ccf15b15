import { homedir } from "node:os"
import * as path from "node:path"
import * as Config from "effect/Config"
import * as Effect from "effect/Effect"

/** The user's home folder. It is read through Config, so that each hook event can bring its own environment. */
export const userHome: Effect.Effect<string> = Effect.orElseSucceed(Config.nonEmptyString("HOME"), () => homedir())

/** Where the state folder is meant to be. It may not exist, or may be unusable. */
export const stateFolder: Effect.Effect<string> = Config.nonEmptyString("LODESTAR_HOME").pipe(
  Config.orElse(() => Config.map(Config.nonEmptyString("XDG_STATE_HOME"), (state) => path.join(state, "lodestar"))),
  Effect.orElse(() => Effect.map(userHome, (home) => path.join(home, ".local", "state", "lodestar"))),
)
