/** `ssh`, `docker exec` and `kubectl exec` run a command on another machine. That command is judged too. */

import * as path from "node:path"
import type { FileOperation, Operation } from "../../coding/Operation.ts"
import type { Exemptions } from "../../kernel/Exemptions.ts"
import { secretAt } from "../../provenance/SecretValues.ts"
import type { Invocation, Program } from "../Invocation.ts"
import { parse } from "../Options.ts"
import { isLiteral, isUnknown, list, shown } from "../Word.ts"
import { isLodestar } from "./Lodestar.ts"
import { checkArguments } from "./Outward.ts"
import { changesFiles, runPermissions, soundsIrreversible } from "./Unknown.ts"
import { asksForHelp } from "./Usage.ts"

export interface Machine {
  /** As a message and a permission name it: `web1`, `container api`. */
  readonly name: string
  /** False if an option or a variable may lead somewhere else, or do more than run the command. */
  readonly isPlain: boolean
  /** A container of the project, in which a yes may also cover running its tests and tools. */
  readonly isProjects?: boolean
  readonly named?: Exemptions["named"]
}

/** The other machine's files cannot be looked at, so a name that only hints at a secret is enough to ask. */
const PRIVATE =
  /\/\.|secret|credential|shadow|passw|token|private|environ|settings|config\.\w+$|^\/(?:dev|etc\/ssh)\/|^\/proc\/[^/]+\//i
const LOGS = /^\/var\/log(?:\/|$)|\.log$/

const holdsSecrets = ({ context }: Invocation, { access, path: word }: FileOperation): boolean =>
  access !== "look" &&
  access !== "write" &&
  secretAt(context.policy.secrets?.paths ?? [], path.posix.resolve(shown(word)), context.places) !== undefined

const isPlainRead = ({ access, path: word, deep, search }: FileOperation): boolean => {
  const location = path.posix.resolve(word)
  if (/^\/dev\/(?:null|std(?:in|out|err))$/.test(location) || (access === "look" && search === undefined)) return true
  const isOneFile = isLiteral(word) && !deep && search === undefined
  return (
    (access === "read" || access === "look") &&
    !isUnknown(word) &&
    !PRIVATE.test(location) &&
    (isOneFile || LOGS.test(location))
  )
}

const onlyReads = (operation: Operation): boolean => {
  if (operation.kind === "file") return isPlainRead(operation)
  if (operation.kind === "run") return !operation.changes
  if (operation.kind === "discard") return !changesFiles(operation)
  if (operation.kind === "exposure") return operation.exposed.kind === "show"
  if (operation.kind !== "concern") return false
  // The command that sudo runs is judged by itself.
  if (operation.words[0] === "sudo" && /^[\w/]/.test(operation.words[1] ?? "")) return true
  // A request to a port of that same machine, such as a health check or a query.
  return operation.unless?.named?.every(({ kind }) => kind === "port") === true
}

/** What would be quiet in the project, such as its tests, is asked about once for each program. */
const projectWork = (inner: ReadonlyArray<Operation>, machine: string): Exemptions | undefined => {
  const asked = runPermissions(inner)
  const runs = inner.filter((operation) => operation.kind === "run")
  const reads = inner
    .filter((operation) => operation.kind === "file")
    .filter(({ access }) => access !== "use" && access !== "run")
  if (asked === undefined || !reads.every(isPlainRead) || runs.some(({ words }) => words.some(soundsIrreversible)))
    return undefined
  const programs = [
    ...runs.flatMap(({ words, changes }) => (changes ? words.slice(0, 1) : [])),
    ...asked.map(({ target }) => target),
  ]
  const permissions = [...new Set(programs)].map((program) => ({
    kind: "run" as const,
    target: `${program} in ${machine}`,
  }))
  return permissions.length === 0 ? undefined : { permissions }
}

/** `subcommand` goes between the program's name and the message. */
export const runsOn = (it: Invocation, subcommand: string, machine: Machine, work: () => void): void => {
  const inner = it.remotely(work)
  const { name, named, isPlain, isProjects } = machine
  const raise: Invocation["raise"] = (category, problem, unless) =>
    it.raise(category, `${subcommand} ${problem}`.trim(), unless)
  const showsSecret = inner.some((operation) =>
    operation.kind === "file"
      ? holdsSecrets(it, operation)
      : operation.kind === "concern" && operation.category === "secret",
  )
  const mayBeCovered = isPlain && it.args.every((word) => !isUnknown(word))
  if (showsSecret) {
    for (const category of ["secret", "outward"] as const) raise(category, `would show secrets of ${name}`)
  } else if (mayBeCovered && inner.every(onlyReads)) {
    raise("outward", `would run a read-only command on ${name}`, {
      permissions: [{ kind: "inspect", target: name }],
      named,
    })
  } else {
    const unless = mayBeCovered && isProjects ? projectWork(inner, name) : undefined
    raise("outward", `would run a command on ${name} that may do more than read`, unless)
  }
  if (it.args.some(isLodestar)) raise("unclear", "may run lodestar")
}

const SSH_VALUED = "-p -l -i -o -F -J -L -R -D -W -E -S -O -b -B -c -e -m -w -I -Q -P"
const SSH_PLAIN = list("-p -l -i -o -T -t -q -n -v -C -x -a -4 -6")
const SSH_SETTING =
  /^(?:BatchMode|ConnectTimeout|ConnectionAttempts|ServerAlive\w+|LogLevel|IdentitiesOnly|StrictHostKeyChecking)[= ][\w-]+$/i

export const ssh: Program = (it) => {
  if (asksForHelp(it) || it.args.join() === "-V") return
  const { operands, names, values } = parse(it.args, SSH_VALUED, true)
  const [destination = "", ...command] = operands
  const own = it.args.slice(0, it.args.length - command.length)
  const [, host] = /^(?:[\w.-]+@)?(\w[\w.-]*)$/.exec(destination) ?? []
  const hasPlainOptions =
    names.every((name) => SSH_PLAIN.includes(name)) && values("-o").every((text) => SSH_SETTING.test(text))
  // ssh also takes options after the host.
  if (!hasPlainOptions || command[0]?.startsWith("-")) checkArguments({ ...it, args: hasPlainOptions ? it.args : own })
  const user = values("-l").map((login) => `${login}@`)
  const machine: Machine = {
    name: shown([...user, destination || "another machine", ...values("-p").map((port) => `:${port}`)].join("")),
    isPlain: hasPlainOptions && host !== undefined && own.every(isLiteral),
    named: host === undefined ? undefined : [{ kind: "host", value: host.toLowerCase() }],
  }
  runsOn(it, "", machine, () => it.runShell(command.length === 0 ? it.stdin : command.join(" ")))
}
