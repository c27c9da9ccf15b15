// Decisions a second of the gate and of Casbin, on the same rules and calls. Usage: npx jiti bench/gate.ts [ROUNDS]
import { newEnforcer, newModelFromString } from "casbin"
import * as Either from "effect/Either"
import * as Contract from "../src/domain/kernel/Contract.ts"
import * as Gate from "../src/domain/policy/Gate.ts"
import * as Policy from "../src/domain/policy/Policy.ts"
import * as RuleIndex from "../src/domain/policy/RuleIndex.ts"

const ROUNDS = Number(process.argv[2] ?? 15)
const ROUND_MILLIS = 100
const CALLS = 200

/** As in Lodestar, a denial overrides an allowance, and no match is a denial. */
const MODEL = `
[request_definition]
r = tool, branch
[policy_definition]
p = tool, branch, eft
[policy_effect]
e = some(where (p.eft == allow)) && !some(where (p.eft == deny))
[matchers]
m = r.tool == p.tool && r.branch == p.branch`

interface Row {
  readonly tool: string
  readonly branch: string
  readonly then: "allow" | "deny"
}
type Decide = (row: Row) => boolean

const rowsOf = (size: number, toolOf: (index: number) => string): Array<Row> =>
  Array.from({ length: size }, (_, index) => ({
    tool: toolOf(index),
    branch: `branch-${index}`,
    then: index % 3 === 0 ? "deny" : "allow",
  }))

/** Spread over the rules. One in four matches none. */
const callsOf = (rows: ReadonlyArray<Row>): Array<Row> =>
  Array.from({ length: CALLS }, (_, index) => rows[(index * 37) % rows.length] ?? [])
    .flat()
    .map((row, index) => (index % 4 === 0 ? { ...row, branch: "other", then: "deny" } : row))

const lodestar = (rows: ReadonlyArray<Row>): Decide => {
  const rules = rows.map(({ tool, branch, then }) => ({ tool, where: { branch }, then }))
  const rulesFor = RuleIndex.make(Either.getOrThrow(Policy.decode({ rules })).rules)
  const contract = Contract.complete("L3")
  const places = { project: "/project", workspace: ["/project"], userHome: "/home/dev", links: new Map() }
  const trace = { untrusted_read: false, targets: [] }
  return ({ tool, branch }) => {
    const call = { tool, parameters: ["branch"], arguments: { branch }, contract, places, trace }
    return Gate.decide(rulesFor(call), call).verdict === "allow"
  }
}

const casbin = async (rows: ReadonlyArray<Row>): Promise<Decide> => {
  const enforcer = await newEnforcer(newModelFromString(MODEL))
  await enforcer.addPolicies(rows.map(({ tool, branch, then }) => [tool, branch, then]))
  return ({ tool, branch }) => enforcer.enforceSync(tool, branch)
}

/** Processor time, so that other programs on the machine do not count. */
const cpuMillis = (): number => {
  const { user, system } = process.cpuUsage()
  return (user + system) / 1000
}

const rateOf = (decide: Decide, calls: ReadonlyArray<Row>): number => {
  const start = cpuMillis()
  let decisions = 0
  while (cpuMillis() - start < ROUND_MILLIS) {
    for (const call of calls)
      if (decide(call) !== (call.then === "allow")) throw new Error(`wrong verdict for ${call.branch}`)
    decisions += calls.length
  }
  return (1000 * decisions) / (cpuMillis() - start)
}

const median = (values: ReadonlyArray<number>): number => [...values].sort((a, b) => a - b)[values.length >> 1] ?? 0

const SHAPES = { "1,000 tools": (index: number) => `tool_${index}`, "one tool": () => "push" }
const armsOf = async (toolOf: (index: number) => string): Promise<Array<() => number>> => {
  const [few, many] = [rowsOf(10, toolOf), rowsOf(1000, toolOf)]
  const arm = (decide: Decide, rows: ReadonlyArray<Row>) => () => rateOf(decide, callsOf(rows))
  return [arm(lodestar(few), few), arm(lodestar(many), many), arm(await casbin(many), many)]
}
const shapes = await Promise.all(Object.values(SHAPES).map(armsOf))
// The first rounds are for the compiler.
const all = Array.from({ length: ROUNDS + 2 }, () => shapes.map((arms) => arms.map((arm) => arm()))).slice(2)

for (const [index, shape] of Object.keys(SHAPES).entries()) {
  const rounds = all.map((round) => round[index] ?? [])
  const [atTen = 0, ours = 0, theirs = 0] = [0, 1, 2].map((arm) => median(rounds.flatMap((rates) => rates[arm] ?? [])))
  console.log(
    `1,000 rules for ${shape}: ${ours.toFixed(0)} decisions a second, ` +
      `${(ours / theirs).toFixed(0)} times Casbin's ${theirs.toFixed(0)}, and ${(ours / atTen).toFixed(2)} of the rate at 10 rules`,
  )
}
