import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Record from "effect/Record"
import type * as Tool from "../../../domain/kernel/Tool.ts"
import { type GitEndpoint, GitSettings } from "../../../domain/policy/settings/Local.ts"
import type { OutcomeUnknown } from "../../../domain/shared/Errors.ts"
import type { Session } from "../../../services/kernel/Session.ts"
import { Home } from "../../../services/ledger/Home.ts"
import { placeOf } from "../filesystem/PathArgument.ts"
import { type AdapterError, decodeSettings, InvalidSettings } from "../shared/AdapterError.ts"
import { type CloneInput, type CloneResult, cloneTool } from "./Clone.ts"
import { type CommitInput, type CommitResult, commitTool } from "./Commit.ts"
import * as Endpoint from "./Endpoint.ts"
import { type PushInput, type PushResult, pushTool } from "./Push.ts"
import * as Runner from "./Runner.ts"
import { type StatusResult, statusTool } from "./Status.ts"

/** Git for one repository, which gets no say in what git runs or where it connects. */
export class Git extends Context.Tag("effect-lodestar/Git")<
  Git,
  {
    readonly status: Tool.Tool<"git.status", object, StatusResult, AdapterError>
    readonly commit: Tool.Tool<"git.commit", CommitInput, CommitResult, AdapterError | OutcomeUnknown>
    /** Refuses every call, and is not among `tools`, unless there are `remotes`. */
    readonly push: Tool.Tool<"git.push", PushInput, PushResult, AdapterError | OutcomeUnknown>
    /** Refuses every call, and is not among `tools`, unless `clone` is set. */
    readonly clone: Tool.Tool<"git.clone", CloneInput, CloneResult, AdapterError>
    readonly tools: ReadonlyArray<Tool.Any>
  }
>() {}

export type Options = typeof GitSettings.Encoded

export const make = Effect.fnUntraced(function* (settings: GitSettings) {
  const state = (yield* Home).path
  const worktree = yield* placeOf("git", "repository", settings.repository)
  const cloneRoot = yield* placeOf("git", "clone.root", settings.clone?.root ?? settings.repository)
  const git = yield* Runner.locate(settings, [worktree.project, worktree.real, cloneRoot.real])
  const pin = (key: string, endpoint: GitEndpoint) =>
    Endpoint.make(key, endpoint, worktree.project, settings.max_output_bytes)

  const remotes = yield* Effect.all(
    Record.map(settings.remotes, (remote, name) =>
      remote.url.endsWith("*")
        ? Effect.fail(
            new InvalidSettings({ adapter: "git", problem: `remotes.${name}: a remote is one URL, with no *` }),
          )
        : pin(`remotes.${name}`, remote),
    ),
  )
  const sources = yield* Effect.forEach(settings.clone?.sources ?? [], (it, index) => pin(`clone.sources.${index}`, it))

  const status = statusTool(git, worktree.real)
  const commit = commitTool(git, worktree.real, state)
  const push = pushTool(git, worktree.real, new Map(Object.entries(remotes)))
  const clone = cloneTool(git, cloneRoot, state, sources)
  const tools = [status, commit, ...(Record.isEmptyRecord(remotes) ? [] : [push]), ...(sources.length ? [clone] : [])]
  return Git.of({ status, commit, push, clone, tools })
})

export const layer = (options: Options = {}): Layer.Layer<Git, InvalidSettings, Home | Session> =>
  Layer.effect(Git, Effect.flatMap(decodeSettings("git", GitSettings, options), make))
