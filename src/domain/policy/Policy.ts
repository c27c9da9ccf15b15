/**
 * A policy says how risky each tool is, and which calls are allowed, held or denied. This module turns a decoded
 * `lodestar.yaml` and its preset into one list of rules. `Gate` applies those rules to a call.
 */

import * as Either from "effect/Either"
import * as Schema from "effect/Schema"
import { credentialStores, GIT_HOOK_FOLDERS, GUARDED_NAMES } from "../coding/GuardedFiles.ts"
import * as Contract from "../kernel/Contract.ts"
import type { Grade } from "../kernel/Grade.ts"
import { digest } from "../shared/Hash.ts"
import { type Problem, problemOf } from "../shared/Schemas.ts"
import { wildcard } from "../shared/Text.ts"
import { PolicyDocument, type PresetName, type Rule } from "./PolicyDocument.ts"
import { ACTS_OUTSIDE } from "./Ruling.ts"

export interface NamedRule extends Rule {
  /** How reasons refer to it: `rule 2`, `the default preset`. */
  readonly name: string
  /** It passes over calls whose parts are known. */
  readonly unanalyzed?: true
}

/** A policy that is ready to apply. */
export interface Policy {
  /** Of the parsed value without its signature, so comments and line ends do not change it. */
  readonly hash: string
  readonly document: PolicyDocument
  /** The value that was decoded, from which another process can make the same policy. */
  readonly source?: unknown
  /** The preset's rules and the document's own. */
  readonly rules: ReadonlyArray<NamedRule>
}

const DEFAULT_RULES: ReadonlyArray<Rule> = [
  { level: ["L0", "L1", "L2", "L3"], then: "allow" },
  { level: ["L4"], then: "hold", because: ACTS_OUTSIDE },
]

const PRESETS: Readonly<Record<PresetName, ReadonlyArray<Omit<NamedRule, "name">>>> = {
  default: DEFAULT_RULES,
  strict: [
    ...DEFAULT_RULES,
    { level: ["L2", "L3", "L4"], after_untrusted_read: true, then: "hold", because: "untrusted text was read" },
  ],
  // The agent's own tools are analysed under any preset. These rules are for the tools of its MCP servers.
  coding: [
    ...DEFAULT_RULES,
    {
      level: ["L2", "L3", "L4"],
      where: { "*": { path: GUARDED_NAMES.map((name) => `**/${name}`) } },
      unanalyzed: true,
      then: "deny",
      because: "the agent may not change what governs it",
    },
    {
      level: ["L2", "L3", "L4"],
      where: { "*": { path: GIT_HOOK_FOLDERS.map((name) => `**/${name}`) } },
      unanalyzed: true,
      then: "hold",
      because: "it may change the hooks that git runs by itself",
    },
    { sensitivity: ["secret"], unanalyzed: true, then: "hold", because: "it touches a secret" },
    {
      where: { "*": { path: credentialStores("~") } },
      unanalyzed: true,
      then: "hold",
      because: "credentials are kept there",
    },
  ],
}

const decodeDocument = Schema.decodeUnknownEither(PolicyDocument, { onExcessProperty: "error", errors: "all" })

export const decode = (value: unknown): Either.Either<Policy, Problem> =>
  Either.mapBoth(decodeDocument(value), {
    onLeft: problemOf,
    onRight: (document) => ({
      hash: digest(Object.assign({}, value, { signature: undefined })),
      document,
      source: value,
      rules: [
        ...(document.extends === undefined ? [] : PRESETS[document.extends]).map((rule) => ({
          ...rule,
          name: `the ${document.extends} preset`,
        })),
        ...(document.rules ?? []).map((rule, index) => ({ ...rule, name: `rule ${index + 1}` })),
      ],
    }),
  })

export const preset = (name: PresetName): Policy => Either.getOrThrow(decode({ extends: name }))

export interface Gradable {
  readonly name: string
  /** The name that it has when another server's tool takes its own. */
  readonly alias?: string | undefined
  readonly grade: Grade & { readonly level: Contract.Level }
  /** True when the grade is only read off a server's hints, so that the policy may lower it as well as raise it. */
  readonly guessed: boolean
}

export interface Graded {
  readonly contract: Contract.Contract
  readonly grade: Grade
}

/** The tool's own grade with the policy's laid over it. Where several entries fit, the strictest terms hold. */
export const gradeOf = (policy: Pick<Policy, "document">, tool: Gradable): Graded => {
  const entries = Object.entries(policy.document.tools ?? {})
    .filter(([pattern]) => wildcard(pattern, tool.name) || namesServer(pattern, tool.alias))
    // The most specific entry comes last, so its targets and records win.
    .sort(([left], [right]) => specificity(left) - specificity(right) || (left < right ? -1 : 1))
    .map(([, grade]) => grade)
  const regraded = entries.flatMap((grade) =>
    grade.level === undefined ? [] : [Contract.complete(grade.level, grade)],
  )
  const base = (tool.guessed ? regraded[0] : undefined) ?? Contract.complete(tool.grade.level, tool.grade)
  const { alias } = tool
  // Any other pattern that fits the prefixed name only tightens.
  const asAlias = alias === undefined ? undefined : gradeOf(policy, { name: alias, grade: { ...base }, guessed: false })
  return {
    contract: Contract.tighten(base, ...(tool.guessed ? regraded : []), ...entries, asAlias?.contract),
    grade: Object.assign({}, tool.grade, ...entries),
  }
}

/** `dev__*` means the tools of the server `dev`. `search_*` does not mean those of a server that is called `search`. */
const namesServer = (pattern: string, alias: string | undefined): boolean =>
  alias !== undefined && /^[^*]*__/.test(pattern) && wildcard(pattern, alias)

const specificity = (pattern: string): number => pattern.length + (pattern.includes("*") ? 0 : 2 ** 32)
