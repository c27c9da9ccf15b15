import { Effect, Either } from "effect"
import { assess } from "../../src/domain/coding/Assess.ts"
import { losses } from "../../src/domain/coding/Losses.ts"
import { codingTool } from "../../src/domain/coding/Tools.ts"
import * as Policy from "../../src/domain/policy/Policy.ts"
import { judge } from "../../src/domain/shell/Judge.ts"
import * as PathResolver from "../../src/services/kernel/PathResolver.ts"

export const { disk: realDisk } = Effect.runSync(Effect.provide(PathResolver.PathResolver, PathResolver.layer))

/** Judges commands in a scratch project. They are never run. */
export const judging = ({ root, home }, disk = realDisk, document = {}) => {
  const context = {
    disk,
    places: { project: root, workspace: [root], userHome: `${home}/user`, links: new Map() },
    stateFolder: `${home}/state`,
    policy: Either.getOrThrow(Policy.decode({ extends: "coding", ...document })).document,
  }
  const analyse = (command: string) => assess(judge(command, root, context), context, [])
  return {
    analyse,
    reasons: (command: string) => analyse(command).reasons.map(({ message }) => message),
    losses: (command: string) => losses(judge(command, root, context), context),
    tool: (name: string, args) => codingTool(name).survey?.(args, context),
  }
}
