import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { type Contract, Level } from "../domain/Contract.ts"
import type { StoreError } from "../domain/Errors.ts"
import type { Grade } from "../domain/Grade.ts"
import * as Json from "../domain/Json.ts"
import * as Paths from "../domain/Paths.ts"
import { cargoOf, isNamedBy, isOperators } from "../domain/provenance/Operator.ts"
import { ALWAYS_VOUCHING, accepted } from "../domain/provenance/Origins.ts"
import { findLine } from "../domain/provenance/Quote.ts"
import * as StandingGrant from "../domain/provenance/StandingGrant.ts"
import { type Candidate, keysOf, pathKeysIn, targetsOf } from "../domain/provenance/Targets.ts"
import * as Values from "../domain/provenance/Values.ts"
import type { SessionInfo } from "../domain/Session.ts"
import { wildcard, wordsOf } from "../domain/Text.ts"
import type { Pinned } from "../domain/Tool.ts"
import type { Origin, Sighting, Target, Trace } from "../domain/Trace.ts"
import { ActivePolicy } from "./ActivePolicy.ts"
import * as Copying from "./Copying.ts"
import { MemoryFirewall } from "./MemoryFirewall.ts"
import { type Exchange, Reading } from "./Reading.ts"
import { Secrets } from "./Secrets.ts"
import { type Role, Sightings } from "./Sightings.ts"
import { StandingGrants } from "./StandingGrants.ts"

export interface TracedCall extends Exchange {
  readonly id: string
  readonly tool: string
  readonly grade: Grade
  readonly contract: Contract
  readonly pinned: Pinned | undefined
}

/** Says where each of a call's targets came from. It works from the store, so a session's processes agree. */
export class Provenance extends Context.Tag("effect-lodestar/Provenance")<
  Provenance,
  {
    /** The targets' values are unmasked. Those that hold the call are remembered, so that they go on holding. */
    readonly trace: (session: SessionInfo, call: TracedCall) => Effect.Effect<Trace, StoreError>
    /** Where any value was seen, for an approver who is shown only its mask. */
    readonly originOf: (session: SessionInfo, value: string) => Effect.Effect<Origin, StoreError>
  }
>() {}

/** Finding the line costs a pass over a result, so only the targets that a person will read about get one. */
const MOST_QUOTED = 20
const MOST_TARGETS = 1000

const make = Effect.gen(function* () {
  const policy = yield* ActivePolicy
  const copying = yield* Copying.make
  const firewall = yield* MemoryFirewall
  const grants = yield* StandingGrants
  const reading = yield* Reading
  const secrets = yield* Secrets
  const sightings = yield* Sightings

  const recordsVouch = (tool: string, argument: string): boolean =>
    [...policy.rules.filter((rule) => rule.then === "allow"), ...(policy.document.standing_grants ?? [])].some(
      (it) =>
        (it.tool?.some((pattern) => wildcard(pattern, tool)) ?? true) &&
        accepted(it.targets_from, argument).includes("record"),
    )

  /** All that is known of one target, looked up once. */
  const examine = Effect.fnUntraced(function* (session: SessionInfo, call: TracedCall, target: Candidate) {
    const { value } = target
    const keys = keysOf(target, call.places)
    const labels = ["id", "no", "number", ...wordsOf(`${call.tool} ${target.argument}`)]
    const spoken = keys.flatMap((key) =>
      Values.isSmallNumber(key) ? labels.map((label) => Values.labelled(key, label)) : key,
    )
    const cargo = cargoOf(target)
    const found = yield* sightings.find(session.id, [...keys, ...spoken, ...cargo])
    const isPhrase = Values.tokens(value).length > 1
    const isIn = (
      text: string,
      keysInText: (text: string) => Array<Values.Key>,
      wanted: ReadonlyArray<Values.Key>,
    ): boolean =>
      [...keysInText(text), ...pathKeysIn(Values.tokens(text), call.places)].some((key) => wanted.includes(key)) ||
      (isPhrase && Values.containsWhole(text, value))
    const leadsElsewhere = target.kind === "path" && Paths.escapes(value, call.places)
    const saidByUser =
      spoken.some((key) => found(key, "user")) ||
      (isPhrase && (yield* reading.promptsLike(session, value)).some((prompt) => Values.containsWhole(prompt, value)))
    return {
      keys,
      isPhrase,
      isUsers: saidByUser && !leadsElsewhere,
      carriesCargo: cargo.some((key) => found(key, "user") === undefined),
      as: (role: Role) => keys.flatMap((key) => found(key, role) ?? [])[0],
      isOnLine: (line: string) => isIn(line, Values.keysIn, keys),
      isNamedIn: (statement: string) => !leadsElsewhere && isIn(statement, Values.keysNamedIn, spoken),
    }
  })
  type Facts = Effect.Effect.Success<ReturnType<typeof examine>>

  const quote = Effect.fnUntraced(function* (id: string, { value }: Candidate, facts: Facts) {
    const observation = yield* reading.observation(id)
    const masked: Sighting = { observation: id, source: observation.source, field: "", line: 0, quote: "" }
    const isWhole = (line: string): boolean => Values.keyOf(line) === facts.keys[0]
    return findLine(observation, value, isWhole) ?? findLine(observation, value, facts.isOnLine) ?? masked
  })

  const isGranted = (session: SessionInfo, call: TracedCall, target: Candidate, digest: string) =>
    Effect.map(grants.live(session.project, call.tool), (live) =>
      live.some((grant) =>
        grant.source === "policy"
          ? !target.embedded && isNamedBy(grant.terms.where, target, call.places)
          : StandingGrant.names(grant.terms, { argument: target.argument, digest }),
      ),
    )

  /** Whether a record backs the target: a system-filled field, a trusted link, or a plain reply to whoever wrote in. */
  const asRecord = Effect.fnUntraced(function* (
    session: SessionInfo,
    call: TracedCall,
    target: Candidate,
    facts: Facts,
    body: string,
  ) {
    const mayFollowLinks = target.embedded === true || !Level.atLeast(call.contract.level, "L2")
    const record = facts.as("record") ?? (mayFollowLinks ? facts.as("link") : undefined)
    const sender = target.embedded ? undefined : facts.as("sender")
    if (record === undefined && sender === undefined) return {}
    if (facts.as("held") !== undefined) return { doubt: "held" as const }
    if (record !== undefined || sender === undefined) return { record }
    const carries = yield* copying.carriesOtherSources(session, facts.keys[0] ?? "", sender, body)
    return carries ? { doubt: "carries" as const } : { record: sender }
  })

  const traceOne = Effect.fnUntraced(function* (
    session: SessionInfo,
    call: TracedCall,
    target: Candidate,
    context: { readonly body: string; readonly quoted: boolean },
  ): Effect.fn.Return<Target | undefined, StoreError> {
    const facts = yield* examine(session, call, target)
    const base = {
      ...target,
      digest: secrets
        .digest(Json.canonical([facts.keys, call.places.links.get(target.kind === "path" ? target.value : "")]))
        .slice(0, 32),
    }
    if (target.kind === "phrase") {
      const seen = facts.isUsers ? undefined : yield* copying.copiedLine(session, target.value)
      return seen && { ...base, origin: "text", vouched: false, seen }
    }
    const isListed =
      call.pinned?.(target.argument, target.value) === true || isOperators(policy, call.tool, target, call.places)
    const { record, doubt } = yield* asRecord(session, call, target, facts, context.body)
    const origins: Array<Origin> = [
      ...(facts.isUsers ? ["user" as const] : []),
      ...(isListed && !facts.carriesCargo ? ["operator" as const] : []),
    ]
    if (
      origins.length === 0 &&
      (yield* firewall.accepted(session.project, target.value, 10)).some(({ statement }) => facts.isNamedIn(statement))
    ) {
      origins.push("belief")
    }
    if (record !== undefined) origins.push("record")
    const [origin, ...also] = origins
    const vouched = origins.some((it) => ALWAYS_VOUCHING.includes(it) || recordsVouch(call.tool, target.argument))
    if (origin !== undefined && vouched) return { ...base, origin, also, vouched }
    if (!(facts.carriesCargo && isListed) && (yield* isGranted(session, call, target, base.digest))) {
      return { ...base, origin: "operator", also: origins, vouched: true, doubt: "granted" }
    }
    const source = record ?? facts.as("text") ?? facts.as("link") ?? facts.as("sender") ?? facts.as("record")
    const seen = !context.quoted
      ? undefined
      : source !== undefined
        ? yield* quote(source.first, target, facts)
        : facts.isPhrase
          ? yield* reading.lineLike(session, target.value, facts.isOnLine)
          : undefined
    return {
      ...base,
      origin: origin ?? ((source ?? seen) ? "text" : "unknown"),
      vouched: false,
      seen,
      doubt: doubt ?? (isListed ? "query" : undefined),
    }
  })

  const trace = Effect.fnUntraced(function* (session: SessionInfo, call: TracedCall) {
    const untrusted_read = session.assumeUntrusted || (yield* reading.hasReadText(session))
    const candidates = targetsOf(call.grade, call.contract, call.arguments)
    const isTarget = new Set(candidates.filter(({ kind }) => kind !== "phrase").map(({ value }) => value))
    const body = Json.leaves(call.arguments)
      .map(({ value }) => String(value ?? ""))
      .filter((text) => !isTarget.has(text) && !/^(?:true|false)$/.test(text))
      .join("\n")
    const targets: Array<Target> = []
    const unvouched: Array<Target> = []
    for (const candidate of candidates.slice(0, MOST_TARGETS)) {
      const target = yield* traceOne(session, call, candidate, { body, quoted: unvouched.length < MOST_QUOTED })
      if (target !== undefined) targets.push(target)
      if (target?.vouched === false) unvouched.push(target)
    }
    if (candidates.length > MOST_TARGETS) {
      const rest = { value: `${candidates.length} targets`, digest: secrets.digest(Json.canonical(candidates)) }
      targets.push({ argument: "", kind: "id", ...rest, origin: "unknown", vouched: false, doubt: "excess" })
    }
    // A record that this tool does not accept is still a record to the tools that do.
    const held = unvouched.filter(({ origin }) => untrusted_read && origin !== "record")
    yield* sightings.add(
      session.id,
      "held",
      call.id,
      held.flatMap((target) => keysOf(target, call.places)),
    )
    return { untrusted_read, targets }
  })

  return Provenance.of({
    trace,
    originOf: (session, value) => {
      const key = Values.keyOf(value)
      return Effect.map(
        sightings.find(session.id, [key]),
        (found) => (["user", "record", "text"] as const).find((role) => found(key, role)) ?? "unknown",
      )
    },
  })
})

export const layer: Layer.Layer<
  Provenance,
  never,
  ActivePolicy | MemoryFirewall | Reading | Secrets | Sightings | StandingGrants
> = Layer.effect(Provenance, make)
