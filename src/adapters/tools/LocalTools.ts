import * as Effect from "effect/Effect"
import { ActivePolicy } from "../../services/policy/ActivePolicy.ts"
import type { ServedTools } from "./ServedTools.ts"
import { serve } from "./shared/Serve.ts"

/** The filesystem, shell and git tools that the policy switches on. */
export const localTools: ServedTools = Effect.gen(function* () {
  const { adapters = {} } = (yield* ActivePolicy).document
  return [
    ...(yield* serve(adapters.filesystem, () => import("./filesystem/Filesystem.ts"))),
    ...(yield* serve(adapters.shell, () => import("./shell/Shell.ts"))),
    ...(yield* serve(adapters.git, () => import("./git/Git.ts"))),
  ]
})
