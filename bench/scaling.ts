// How the time of each parser, and of a whole call, grows with ten times the input, and how long a refusal of input over
// its limit takes. Linear is a ratio of 10. Words after the file's name choose the cases whose names hold them.
import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { NodeFileSystem } from "@effect/platform-node"
import { Effect, Layer, ManagedRuntime, Record, Schema, Stream } from "effect"
import { agents, readEvent } from "../src/adapters/hosts/hooks/Events.ts"
import * as Transcripts from "../src/adapters/hosts/replay/Transcripts.ts"
import { codingTool } from "../src/domain/coding/Tools.ts"
import * as Tool from "../src/domain/kernel/Tool.ts"
import * as Condition from "../src/domain/policy/Condition.ts"
import * as PolicyText from "../src/domain/policy/PolicyText.ts"
import * as Values from "../src/domain/provenance/Values.ts"
import * as Json from "../src/domain/shared/Json.ts"
import { MOST_CHARACTERS } from "../src/domain/shell/Judge.ts"
import * as Lodestar from "../src/layers/Lodestar.ts"
import * as Kernel from "../src/services/kernel/Kernel.ts"
import { PathResolver } from "../src/services/kernel/PathResolver.ts"
import * as Session from "../src/services/kernel/Session.ts"
import { inTurns, millis, scratchFolder } from "./support/measure.ts"

const USUAL = 8000
const WORSE_THAN_LINEAR = 20

const folder = scratchFolder()
const lodestar = Lodestar.layerEphemeral({ home: join(folder, "home"), cwd: folder, policy: { extends: "coding" } })
const runtime = ManagedRuntime.make(Layer.merge(lodestar, NodeFileSystem.layer))
const resolver = await runtime.runPromise(PathResolver)
const placesOf = (value: Json.Json) => Effect.runSync(resolver.places({ project: folder, workspace: [folder] }, value))

type Shape = (size: number) => string

/** About `size` characters of one piece, over and over. `#` in it stands for a running number. */
const many =
  (piece: string, before = "", after = ""): Shape =>
  (size) =>
    before + Array.from({ length: size / piece.length }, (_, n) => piece.replaceAll("#", `${n}`)).join("") + after

const TEXTS: Record<string, Shape> = {
  prose: many("The build # passed, so write to ada#@example.com or see https://example.com/#. "),
  ...Object.fromEntries(
    ["a", " ", "\n", "1 ", "a.", "a/", "../", "a@", "%41", "<", "<a ", "[", '"', "http://", "token=", "e\u0301"].map(
      (piece) => [JSON.stringify(piece), many(piece, "x", "x")],
    ),
  ),
  "key headers": many("-----BEGIN PRIVATE KEY-----\n"),
  "open tags": many("<system-reminder>"),
}

/** Longer ones name no file. */
const PATHS = Record.map(TEXTS, (make) => (size: number) => make(size / 20))

const POLICIES: Record<string, Shape> = {
  rules: many('  - { tool: t#, where: { path: { path: "src/#/**" } }, then: deny }\n', "rules:\n"),
  tools: many("  t#: { level: L1 }\n", "tools:\n"),
  aliases: many("*a, ", "rules: [&a { then: deny }, ", "]"),
  brackets: many("[", "rules: "),
  mistakes: many("a: b: c\n"),
}

const COMMANDS: Record<string, Shape> = {
  list: many("cat src/file-#.ts | grep -n some-long-pattern; "),
  words: many("src/file-#.ts ", "ls "),
  heredoc: many("some text $(x)\n", "cat > a.txt <<'END'\n", "END"),
  variables: many("name_#=some-value; "),
  ...Object.fromEntries(
    ["a", "$(", "(", "{a,", "'", "\\", "*a", "[", "../", "${a:-"].map((it) => [it, many(it, "ls ")]),
  ),
}

let sessions = 0
const inNewSession = <A, E>(effect: Effect.Effect<A, E, Lodestar.Services>) =>
  runtime.runPromise(Session.named(`s${sessions++}`)(Effect.either(effect)))

const call = (level: "L0" | "L3", input: unknown, output: unknown) =>
  Kernel.call(
    Tool.make({ name: "t", level, input: Schema.Unknown, output: Schema.Unknown, run: () => Effect.succeed(output) }),
    input,
  )
const afterReading = (input: unknown) => inNewSession(Effect.zipRight(call("L0", {}, "text"), call("L3", input, 1)))

const condition = (matcher: Condition.Matcher) => (a: string) =>
  Condition.evaluate({ a: matcher }, { arguments: { a }, places: placesOf(a), expects: () => true }, "any")

const judge = (command: string) =>
  codingTool("Bash").survey?.(
    { command },
    { places: placesOf(null), disk: resolver.disk, stateFolder: "/s", policy: {} },
  )

const hookEvent = (prompt: string) =>
  Object.values(agents).flatMap((agent) =>
    ["UserPromptSubmit", "BeforeAgent"].map((hook_event_name) =>
      readEvent(agent, JSON.stringify({ hook_event_name, session_id: "s", cwd: "/p", prompt }), {}),
    ),
  )

const transcript = (content: string) => {
  const file = join(folder, "transcript.jsonl")
  const entries = [{ type: "user", message: { content } }, { messages: [{ role: "user", content }] }]
  writeFileSync(file, entries.map((entry) => JSON.stringify(entry)).join("\n"))
  return runtime.runPromise(Stream.runDrain(Transcripts.read(file)))
}

const LISTS = { values: many("value-#,") }
const policy = (text: string) => PolicyText.parse("lodestar.yaml", text)

const SUBJECTS: Record<string, readonly [Record<string, Shape>, (input: string) => unknown]> = {
  policy: [POLICIES, policy],
  shell: [COMMANDS, judge],
  "path (a twentieth of each size)": [PATHS, condition({ path: ["**/*.pem", "*a*b", "src/**/keys/**"] })],
  "overlong path": [TEXTS, condition({ path: ["**/*.pem"] })],
  URL: [TEXTS, (text) => [condition({ host: ["*.example.com"] })(text), Values.keyOf(text), Values.linksIn(text)]],
  transcript: [TEXTS, transcript],
  "hook event": [TEXTS, hookEvent],
  prompt: [TEXTS, (text) => inNewSession(Kernel.hear(text))],
  "call's argument": [TEXTS, (text) => afterReading({ to: text, body: text })],
  "call's result": [TEXTS, (text) => inNewSession(call("L0", {}, text))],
  "call's list of arguments": [LISTS, (text) => afterReading({ to: text.split(",") })],
  "call's list of results": [
    LISTS,
    (text) =>
      inNewSession(
        call(
          "L0",
          {},
          text.split(",").map((id) => ({ id })),
        ),
      ),
  ],
}

const isChosen = (name: string): boolean => process.argv.slice(2).every((word) => name.includes(word))

for (const [subject, [shapes, use]] of Object.entries(SUBJECTS)) {
  const found = []
  for (const [shape, make] of Object.entries(shapes).filter(([shape]) => isChosen(`${subject} ${shape}`))) {
    const arms = [make(USUAL), make(10 * USUAL)].map((input) => () => millis(() => use(input)))
    const [usual = 0, large = 0] = await inTurns(3, ...arms)
    found.push({ shape, large, ratio: large / usual })
  }
  const [worst, ...others] = found.sort((left, right) => right.ratio - left.ratio)
  if (worst === undefined) continue
  const listed = [worst, ...others.filter(({ ratio }) => ratio > WORSE_THAN_LINEAR)]
  const ratios = listed.map(({ shape, large, ratio }) => `${ratio.toFixed(1)} for ${shape} (${large.toFixed(1)} ms)`)
  console.log(`${subject}, ${10 * USUAL} against ${USUAL} characters, worst of ${found.length}: ${ratios.join(", ")}`)
}

const nested = (depth: number): unknown => JSON.parse("[".repeat(depth) + "]".repeat(depth))
const over = (limit: number): string => "a ".repeat(limit / 2 + 1)
const REFUSALS: Record<string, readonly [() => unknown, () => unknown]> = {
  "policy's size": [() => policy(over(PolicyText.MAX_POLICY_BYTES)), () => policy(over(USUAL))],
  "command's length": [() => judge(over(MOST_CHARACTERS)), () => judge(over(USUAL))],
  "arguments' size": [() => afterReading({ body: over(Json.MAX_BYTES) }), () => afterReading({ body: over(USUAL) })],
  "arguments' depth": [() => afterReading(nested(100_000)), () => afterReading(nested(10))],
  "result's size": [
    () => inNewSession(call("L0", {}, over(Json.MAX_BYTES))),
    () => inNewSession(call("L0", {}, over(USUAL))),
  ],
}
for (const [limit, arms] of Object.entries(REFUSALS).filter(([limit]) => isChosen(`limit ${limit}`))) {
  const [refused = 0, usual = 0] = await inTurns(3, ...arms.map((arm) => () => millis(arm)))
  console.log(
    `Over the limit of the ${limit}: ${refused.toFixed(1)} ms, against ${usual.toFixed(1)} ms for usual input`,
  )
}
await runtime.dispose()
