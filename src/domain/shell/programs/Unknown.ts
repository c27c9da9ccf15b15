/** A program that Lodestar has no entry for. One yes covers later runs, unless their arguments say that they do more. */

import type { Permission } from "../../approvals/Permission.ts"
import type { Operation } from "../../coding/Operation.ts"
import type { Exemptions } from "../../kernel/Exemptions.ts"
import { wordsOf } from "../../shared/Text.ts"
import { saysIrreversible } from "../Destructive.ts"
import type { Invocation } from "../Invocation.ts"
import { isLiteral, isUnknown, list, shown } from "../Word.ts"
import { addressesIn, hostNameOf, plainUrl, webUrl } from "./Destinations.ts"

/** Names that are one word to `saysIrreversible`, such as `dropdb`. */
const DESTRUCTIVE_PROGRAM = /^(?:drop|mkfs|shred|srm|wipe|blkdiscard|[cgs]?fdisk|parted|diskutil|\w+(?:del|remove)$)/i

/** Verbs that are harmless as the name of a project's task, such as `clean`, but may mean anything to another program. */
const UNDOES = list("clean clear del down downgrade flush kill overwrite revoke rollback terminate uninstall unpublish")

/** Whether a word of a program that cannot be looked into says that it does what a remembered yes never covers. */
export const soundsIrreversible = (text: string): boolean =>
  saysIrreversible(text) ||
  wordsOf(text).some((word) => UNDOES.includes(word)) ||
  /\bupdate\s+\S+\s+set\b|\balter\s+table\b|^--full-refresh$/i.test(text)

/** A short `-f` is taken for force where no file follows it. */
export const forces = ({ args, kind }: Invocation): boolean =>
  args.some((word, at) => {
    const next = args[at + 1] ?? "-"
    return (
      /^-(?:rf|fr)$/i.test(word) ||
      (word === "-f" && (next.startsWith("-") || !(/[./]/.test(next) || kind(next) === "file")))
    )
  })

export const changesFiles = (operation: Operation): boolean =>
  operation.kind === "discard"
    ? operation.content.path !== "/dev/null"
    : operation.kind === "file" && operation.access === "write" && operation.path !== "/dev/null"

/** The `run` permissions that would cover these operations, or undefined if they write or do more than run programs. */
export const runPermissions = (operations: ReadonlyArray<Operation>): Array<Permission> | undefined => {
  const asked = operations.filter((operation) => operation.kind === "concern").map(({ unless }) => unless?.permissions)
  const writes = operations.some(changesFiles)
  return writes || asked.some((permissions) => permissions?.every(({ kind }) => kind === "run") !== true)
    ? undefined
    : asked.flatMap((permissions) => permissions ?? [])
}

/** Variables that choose the server or the environment that a program acts on. */
const CHOOSES_TARGET = /(?:^|_)(?:ENV|ENVIRONMENT|STAGE|PROFILE|TARGET|CONTEXT|UR[LI]|DSN)$|HOST$|_SETTINGS_MODULE$/
const LIVE_ENVIRONMENT = /(?:^|[=._-])(prod|production|staging)(?:$|[._-])/i

/** What a yes to this run would allow, under the name `allowed`. Undefined if it must be asked about each time. */
const permissionsFor = (it: Invocation, allowed: string): Array<Permission> | undefined => {
  const settings = it.valuesSet(CHOOSES_TARGET)
  const addresses = addressesIn({ ...it, args: [...settings, ...it.args] })
  const environments = [...settings, ...it.args].flatMap((word) => LIVE_ENVIRONMENT.exec(word)?.[1] ?? [])
  const said = [it.name, ...it.args, it.stdin]
  if (it.args.some(isUnknown) || said.some(soundsIrreversible) || DESTRUCTIVE_PROGRAM.test(it.name) || forces(it))
    return undefined
  if (addresses.some((word) => webUrl(word) !== undefined && plainUrl(word) === undefined)) return undefined
  // It may be a wrapper, and a yes to the wrapper must not cover whatever it is given to run.
  const start = it.args.findIndex((word) => it.isKnown(word.trim().split(/\s/, 1).join("")))
  const [first = "", ...rest] = start === -1 ? [] : it.args.slice(start)
  const inner = runPermissions(
    start === -1 ? [] : it.preview(() => (/\s/.test(first) ? it.runShell(first) : it.run([first, ...rest]))),
  )
  // A yes to reading from a host is not enough, as this program may send to it.
  const places = new Set([...addresses.map(hostNameOf), ...environments])
  const targets = [allowed, ...[...places].map((place) => `${allowed} with ${place}`)]
  return inner && [...targets.map((target): Permission => ({ kind: "run", target: shown(target) })), ...inner]
}

/** Words of a subcommand that manages an account or settings, or that takes its orders from its input. */
const NEVER_REMEMBERED =
  list(`access adduser auth config configure credentials deprecate key keys login logout owner password secret
  secrets set token yank c console dbconsole execute repl shell stdin`)

/** A yes to a known tool's unlisted subcommand, such as `rails db:migrate`, covers that very command again. */
export const sameCommandAgain = (it: Invocation): Exemptions | undefined => {
  const command = [it.name, ...it.args].join(" ")
  const mayRemember =
    isLiteral(command) &&
    !/ (?:-|db)$/.test(command) &&
    !wordsOf(command).some((word) => NEVER_REMEMBERED.includes(word))
  const permissions = mayRemember ? permissionsFor(it, command) : undefined
  return permissions && { permissions }
}

export const sameProgramAgain = (it: Invocation): Exemptions | undefined => {
  const permissions = permissionsFor(it, it.name)
  return permissions && { permissions }
}
