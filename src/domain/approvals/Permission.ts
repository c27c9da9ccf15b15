/**
 * A permission is what one yes allows beyond the call that was asked about, such as reads from one host. A person
 * gives it for a session by answering a question, or for good by listing it under `permissions` in the policy. No kind
 * of permission covers force, deletion, publishing or secrets.
 */

import * as Record from "effect/Record"
import * as Schema from "effect/Schema"

/** How each kind reads after "Yes allows". */
const KINDS = {
  /** A program's name, with its subcommand where the shell judge knows that it has them. */
  run: (program: string) => `running ${program}`,
  /** A host in lower case, with its port unless that is the scheme's own. */
  read: (host: string) => `reads from ${host}`,
  /** A remote and a branch, as in `origin topic`. */
  push: (target: string) => `pushes to ${target}`,
  edit: (file: string) => `edits to ${file}`,
  /** A folder, and all below it. */
  work_in: (folder: string) => `work in ${folder}`,
  /** An ssh host, a container or a pod. */
  inspect: (machine: string) => `read-only commands on ${machine}`,
  install: (name: string) => `installing ${name}`,
  /** A tool that nobody has graded, and whose name says that it only reads. */
  call: (tool: string) => `calls of ${tool}`,
} as const

export type Kind = keyof typeof KINDS

export const Permission = Schema.Struct({ kind: Schema.Literal(...Record.keys(KINDS)), target: Schema.String })
export type Permission = typeof Permission.Type

/** The policy's `permissions`: the targets of each kind. */
export const PolicyPermissions = Schema.Struct(
  Record.map(KINDS, () => Schema.optional(Schema.Array(Schema.NonEmptyString))),
)
export type PolicyPermissions = typeof PolicyPermissions.Type

export const describe = ({ kind, target }: Permission): string => KINDS[kind](target)
