import * as Arr from "effect/Array"
import type { Analysis, AnalysisContext } from "../kernel/Analysis.ts"
import type { Terms } from "../kernel/Contract.ts"
import type { Part } from "../policy/Gate.ts"
import type { Reason } from "../policy/Ruling.ts"
import { isOpenPath } from "../provenance/Operator.ts"
import type { Candidate } from "../provenance/Targets.ts"
import { printable, shorten, wildcard } from "../shared/Text.ts"
import { isUnknown, shown } from "../shell/Word.ts"
import { fileJudge, type Risk } from "./FileRisks.ts"
import { exposedSecrets } from "./GitSecrets.ts"
import { losses } from "./Losses.ts"
import type { Access, Concern, Operation } from "./Operation.ts"

const MOST_REASONS = 10
/** Open files vouch for themselves, so only the first few are put on record as targets. */
const MOST_OPEN_TARGETS = 10

/** A rule about one of these tools is a rule about that access, whichever tool makes it. */
const TOOLS: Readonly<Record<Access, ReadonlyArray<string>>> = {
  look: ["Glob", "LS"],
  read: ["Read", "Grep"],
  use: ["Read", "Grep"],
  run: ["Read"],
  write: ["Edit", "Write", "MultiEdit", "NotebookEdit"],
}

const lineOf = (words: ReadonlyArray<string>): string => shown(words.join(" "))

const isTrusted = ({ category, words }: Concern, patterns: ReadonlyArray<string> = []): boolean =>
  category === "outward" &&
  !words.some(isUnknown) &&
  patterns.some((pattern) => wildcard(pattern, lineOf(words)) || wildcard(pattern, `${lineOf(words)} `))

const distinct = <A>(items: ReadonlyArray<A>): Array<A> => [
  ...new Map(items.map((it) => [JSON.stringify(it), it])).values(),
]

const termsOf = (risks: ReadonlyArray<Risk>, reachesOut: boolean, changes: boolean): Terms => {
  if (risks.some(({ category }) => category !== "secret")) {
    return { level: "L4", blast_radius: "external", reversibility: "irreversible" }
  }
  if (!changes && !reachesOut) return {}
  return { level: "L3", blast_radius: reachesOut ? "external" : "project", reversibility: "compensable" }
}

const reasonsOf = (risks: ReadonlyArray<Risk>): Array<Reason> =>
  distinct(
    Arr.partition(risks, ({ category }) => category !== "forbidden")
      .flat()
      .map(
        ({ category, message }): Reason => ({
          source: "floor",
          verdict: category === "forbidden" ? "deny" : "hold",
          message: printable(message),
        }),
      ),
  ).slice(0, MOST_REASONS)

/** Each thing that holds the call is a target, so that a standing grant for one command covers nothing beside it. */
const heldTarget = (risk: Risk | Concern): Candidate =>
  "words" in risk && risk.category === "outward" && !risk.words.some(isUnknown)
    ? { argument: "command", kind: "id", value: lineOf(risk.words), held: true }
    : { argument: "effect", kind: "id", value: risk.message, held: true }

const linksIn = ({ words }: Concern): Array<Candidate> =>
  words
    .filter((word) => /^https?:\/\//i.test(word))
    .map((word) => ({ argument: "command", kind: "url", value: shorten(shown(word), 4096) }))

/** Turns what a call would do into what the kernel needs to rule on it. */
export const assess = (
  operations: ReadonlyArray<Operation>,
  context: AnalysisContext,
  guarded: ReadonlyArray<string>,
): Analysis => {
  const { policy, places, disk } = context
  const judge = fileJudge(context, guarded)
  const all = distinct([...operations, ...losses(operations, context), ...exposedSecrets(operations, context)])
  const runs = all.filter((operation) => operation.kind === "run")
  const concerns = all.filter((operation) => operation.kind === "concern")
  const files = all
    .filter((operation) => operation.kind === "file")
    .map((operation) => ({ ...operation, ...judge(operation) }))
  const [held, trusted] = Arr.partition(concerns, (concern) => isTrusted(concern, policy.trusted_commands))
  const risks: Array<Risk> = [...held, ...files.flatMap((file) => file.risks)]
  const written = [...new Set(files.flatMap(({ access, locations }) => (access === "write" ? locations : [])))]
  const [closed, open] = Arr.partition(written, (location) => isOpenPath(policy, location, places))
  // A program's argument may be any word, and the project that it runs in is no one file.
  const isFile = (access: Access, location: string): boolean =>
    (access !== "use" && access !== "run") || (disk.kind(location) !== "absent" && !places.workspace.includes(location))
  const secrets = risks.filter(({ category }) => category === "secret").map(({ secret }) => secret ?? "usual")
  return {
    terms: termsOf(risks, trusted.length > 0, written.length > 0 || runs.some((run) => run.changes)),
    reasons: reasonsOf(risks),
    parts: [
      ...runs.map(({ words }): Part => ({ command: lineOf(words), program: shown(words[0] ?? "") })),
      ...files.flatMap(({ access, locations }) =>
        locations
          .filter((file) => isFile(access, file))
          .map((file): Part => ({ file, tools: TOOLS[access], level: access === "write" ? "L3" : "L0" })),
      ),
    ],
    targets: distinct([
      ...risks.map(heldTarget),
      ...concerns.flatMap(linksIn),
      ...[...closed, ...open.slice(0, MOST_OPEN_TARGETS)].map(
        (value): Candidate => ({ argument: "file_path", kind: "path", value }),
      ),
    ]),
    secret: secrets.includes("marked") ? "marked" : secrets[0],
  }
}
