/** Judges the clients in `ServiceTable`: a verb that only reads is quiet, and anything else is asked about. */

import type { Exemptions } from "../../kernel/Exemptions.ts"
import { looksRandom } from "../../shared/masking/Values.ts"
import { wildcard } from "../../shared/Text.ts"
import { saysIrreversible } from "../Destructive.ts"
import { each, type Invocation, type Printed, type Program, type Table } from "../Invocation.ts"
import { parse } from "../Options.ts"
import { isLiteral, list, NUMBER, shown } from "../Word.ts"
import { addressesIn, isKnownText } from "./Destinations.ts"
import { checkArguments } from "./Outward.ts"
import { runsOn } from "./RemoteCommand.ts"
import { SERVICES, type Service } from "./ServiceTable.ts"
import { formatter } from "./Toolchains.ts"
import { forces } from "./Unknown.ts"
import { asksForHelp, files } from "./Usage.ts"

/** A command line, split at the end of its verb. */
interface Request {
  /** Empty if an option that is not in the table may have taken the next word for its value. */
  readonly verb: string
  /** The options among the verb's words, with their values. */
  readonly before: ReadonlyArray<string>
  readonly after: ReadonlyArray<string>
}

const split = ({ groups = "", valued = "", flags = "" }: Service, args: ReadonlyArray<string>): Request => {
  const verb: Array<string> = []
  const before: Array<string> = []
  let at = 0
  while (at < args.length && verb.every((word) => list(groups).includes(word))) {
    const word = args[at++] ?? ""
    if (!word.startsWith("-")) verb.push(word)
    else if (list(valued).includes(word)) before.push(word, args[at++] ?? "")
    else if (word.includes("=") || list(flags).includes(word) || list(valued).includes(word.slice(0, 2)))
      before.push(word)
    else return { verb: "", before: [], after: args }
  }
  return { verb: verb.every((word) => /^[\w:-]+$/.test(word)) ? verb.join(" ") : "", before, after: args.slice(at) }
}

const verbsOf = (text = ""): RegExp => {
  const verbs = text.split(",").map((verb) => list(verb.replaceAll("*", ".*")).map((word) => `(?:${word})`))
  return new RegExp(`^(?=.)(?:${verbs.map((words) => words.join(" ")).join("|")})$`)
}

/** What may take the request to another server, or make it write or run something, as a message names it. */
const redirection = (it: Invocation, service: Service, args: ReadonlyArray<string>): string | undefined => {
  const unsafe = list(service.unsafe ?? "")
  // Each word is read alone, so that no option is missed for seeming to be the value of another.
  const option = args
    .filter((word) => word.startsWith("-"))
    .flatMap((word) => [word.replace(/=.*/s, ""), ...parse([word], service.valued).names])
    .find((name) => unsafe.some((pattern) => wildcard(pattern, name.replaceAll("_", "-"))))
  const url = args
    .flatMap((word) => /^(?:-[\w-]+=|-[a-zA-Z](?=[a-z]+:))?([a-z][\w+.-]*:\/\/.*)/is.exec(word)?.[1] ?? [])
    .find((word) => service.ownUrl?.test(word) !== true)
  const variable = service.variables && it.variableSet(service.variables)
  const unknown = args.every(isKnownText) ? undefined : "an argument that cannot be known before it runs"
  return option ?? url ?? (variable && `${variable} set`) ?? unknown
}

const API_FLAGS = "--paginate --slurp -i --include --silent"
const API_VALUED = "-X --method -H --header -f --raw-field -F --field -q --jq -t --template --cache -p --preview"

/** `gh api` sends a POST once it has a field, unless it is told otherwise. A GraphQL query is a POST that only reads. */
const isApiRead = (args: ReadonlyArray<string>): boolean => {
  const { operands, names, exactValues } = parse(args, API_VALUED)
  const [methods, fields] = [exactValues("-X --method"), exactValues("-f --raw-field -F --field")]
  const isQuery =
    operands[0] === "graphql" && !fields.some((field) => /^query=.*\b(?:mutation|subscription)\b/s.test(field))
  const isGet = methods.every((method) => /^GET$/i.test(method)) && (methods.length > 0 || fields.length === 0)
  return (
    operands.length === 1 &&
    names.every((name) => list(`${API_FLAGS} ${API_VALUED}`).includes(name)) &&
    exactValues("-H --header").every((header) => /^(?:accept|x-github-api-version):/i.test(header)) &&
    !exactValues("-F --field").some((field) => /^[^=]*=@|^query=.*[{:]branch/s.test(field)) &&
    (/graphql/i.test(operands[0] ?? "") ? isQuery && methods.every((method) => /^(?:GET|POST)$/i.test(method)) : isGet)
  )
}

const EXEC_VALUED = "-u --user -w --workdir -e --env --index"
const EXEC_FLAGS = "-i -t -T --interactive --tty --no-TTY --no-tty --rm --no-deps"

const labelled = (name: string, options: ReadonlyArray<string>): string =>
  shown(options.length === 0 ? name : `${name} (${options.join(" ")})`)

const containerExec = (it: Invocation, service: Service, { verb, before, after }: Request): void => {
  const { operands, names, exactValues } = parse(
    after,
    `${EXEC_VALUED} --env-file -v --volume -p --name --entrypoint`,
    true,
  )
  const [container = "", ...command] = operands
  const own = [...before, ...after.slice(0, after.length - command.length)]
  const settings = exactValues("-e --env")
  const isPlain =
    /^[\w./]/.test(command[0] ?? "") &&
    names.every((name) => list(`${EXEC_VALUED} ${EXEC_FLAGS}`).includes(name)) &&
    settings.every((setting) => setting.includes("=")) &&
    redirection(it, service, own) === undefined
  // Where an option is not known, what seems to be the command may hold more options, such as a mount.
  if (!isPlain) checkArguments(verb.endsWith("run") ? it : { ...it, args: own })
  const isImage = /^(?:container )?run$/.test(verb) && !it.name.includes("compose")
  const name = labelled(`${isImage ? "a container of" : "container"} ${container}`, before)
  runsOn(it, verb, { name, isPlain, isProjects: true }, () =>
    it.inFolder(exactValues("-w --workdir"), () => {
      for (const setting of settings) it.setsVariable(setting)
      it.run(command)
    }),
  )
}

const podExec = (it: Invocation, service: Service, { verb, before, after }: Request): void => {
  const end = after.includes("--") ? after.indexOf("--") : after.length
  const own = [...before, ...after.slice(0, end)]
  const valued = "-n --namespace --context --cluster -c --container"
  const { operands, names, exactValues } = parse(own, valued)
  const isPlain =
    operands.length === 1 &&
    end < after.length &&
    names.every((name) => list(`${valued} -i -t -q --stdin --tty --quiet`).includes(name)) &&
    redirection(it, service, own) === undefined
  if (!isPlain) checkArguments({ ...it, args: own })
  const scope = ["--context", "--cluster", "-n --namespace"].flatMap((option) =>
    exactValues(option).map((value) => `${list(option).at(-1)?.slice(2)} ${value}`),
  )
  runsOn(it, verb, { name: labelled(`pod ${operands[0] ?? ""}`, scope), isPlain }, () => it.run(after.slice(end + 1)))
}

const foldersIn = (options: ReadonlyArray<string>): Array<string> =>
  options.flatMap((word) => /^--?chdir=(.*)$/s.exec(word)?.[1] ?? [])

/** Verbs that need more than the table can say, by the program's name and the verb. */
const SPECIAL: ReadonlyArray<readonly [RegExp, (it: Invocation, service: Service, request: Request) => Printed]> = [
  [/^(?:docker|podman|nerdctl)(?: container)? (?:exec|run)$|^\w+[ -]compose (?:exec|run)$/, containerExec],
  [/^(?:kubectl|oc) exec$/, podExec],
  [/^(?:terraform|tofu) fmt$/, (it, _, { after }) => formatter()({ ...it, args: after })],
]

/** `docker run alpine --help` would hand the option to the container. */
const showsHelp = ({ args }: Invocation): boolean =>
  /^(?:[a-z-]+ |(?!run|exec|create|debug|ssh|rsh)[a-z]+ [a-z-]+ )--help$/.test(args.join(" ")) &&
  args.at(-1) === "--help"

/** Whether it prints only the numbers of runs, issues or pull requests, which a later command may then take. */
const printsNumbers = ({ verb, after }: Request): boolean =>
  /^(?:run|pr|issue) (?:list|view)$/.test(verb) &&
  /^--json (?:databaseId|number) (?:-q|--jq) (?:\.\[\d*\])?\.(?:databaseId|number)$/.test(after.slice(-4).join(" "))

/** A yes for one cluster, repository or stack does not cover another. */
const SCOPES = "--context --kube-context --cluster --namespace -R --repo --stack"

const LONGEST_PLAIN_REQUEST = 80

/** Whether a read's arguments have room for more than a verb, a few options and a short path. */
const mayCarryData = (line: string): boolean =>
  line.length > LONGEST_PLAIN_REQUEST || line.split(/[\s/=]+/).some((word) => word.length > 24 || looksRandom(word))

const client = (service: Service): Program => {
  const [reads, askOnce] = [verbsOf(service.reads), verbsOf(service.askOnce)]
  const judge = (it: Invocation, request: Request): Printed => {
    const { verb, before, after } = request
    const special = SPECIAL.find(([name]) => name.test(`${it.name.toLowerCase()} ${verb}`))?.[1]
    if (special !== undefined) return special(it, service, request)
    const line = shown(
      [verb, ...after, ...(verb.includes("compose") || it.name.includes("compose") ? [] : before)].join(" "),
    )
    const hold = (problem: string, unless?: Exemptions): void => {
      it.raise("outward", `${verb} ${problem}`.trim(), unless)
      checkArguments(it)
    }
    if (service.secret?.test(line)) {
      it.raise("secret", `${verb} would print a secret`.trim())
      return hold("would print a secret")
    }
    if (service.maybeSecret?.test(line)) return hold("may show secrets")
    if (!reads.test(verb) && !askOnce.test(verb)) return hold(`would act on ${service.actsOn}`)
    const cause = redirection(it, service, it.args)
    if (cause !== undefined) return hold(`would run with ${cause}, so it may reach another server or do more than read`)
    if (service.elsewhere?.test(line)) return hold("would connect to another server")
    if (service.deletes?.test(line)) return hold("would delete stored data")
    if (verb === "api" && !isApiRead(after))
      return hold(`would send a request that may change something on ${service.actsOn}`)
    it.touch("write", files(parse(after, service.writes).exactValues(service.writes ?? "")), true)
    if (askOnce.test(verb)) {
      const isRepeatable = !after.some(saysIrreversible) && !forces(it) && addressesIn(it).length === 0
      const command = [it.name, ...it.args.slice(0, it.args.length - after.length)].join(" ")
      const target = shown(labelled(command, parse(after, SCOPES).exactValues(SCOPES)))
      return hold(
        `would act on ${service.actsOn}`,
        isRepeatable ? { permissions: [{ kind: "run", target }] } : undefined,
      )
    }
    // A file that it is given may be shown, in the output or in an error.
    const given = it.args
      .map((word) => word.replace(/^-[\w-]+=/, ""))
      .filter((word) => isLiteral(word) && /^[^-\s]\S*$/.test(word))
    it.touch(
      "read",
      given.filter((word) => it.kind(word) === "file"),
    )
    const places = [...new Set(service.place === undefined ? [] : line.match(service.place))]
    if (places.length > 0 && mayCarryData(places.reduce((rest, place) => rest.replace(place, ""), line))) {
      const permissions = places.map((place) => ({ kind: "read" as const, target: `${place} on ${service.actsOn}` }))
      return it.raise("outward", `${verb} would read from ${places.join(", ")} on ${service.actsOn}`, { permissions })
    }
    return printsNumbers(request) ? NUMBER : undefined
  }
  return (it) => {
    if (asksForHelp(it) || showsHelp(it) || /^(?:-[hv]|help)$/.test(it.args.join(" "))) return
    const request = split(service, it.args)
    const folders = foldersIn(request.before)
    it.touch("run", folders)
    return it.inFolder(folders, () => judge(it, request))
  }
}

export const SERVICE_CLIENTS: Table = SERVICES.flatMap((service) => each(service.names, client(service)))
