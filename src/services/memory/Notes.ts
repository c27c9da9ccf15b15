import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { Sensitivity } from "../../domain/kernel/Contract.ts"
import type { SessionInfo } from "../../domain/kernel/Session.ts"
import { type Belief, knownAt } from "../../domain/memory/Belief.ts"
import * as Capability from "../../domain/memory/Capability.ts"
import { cutoff } from "../../domain/memory/ContextPolicy.ts"
import { supporting } from "../../domain/memory/Evidence.ts"
import { marksIn, marksOf } from "../../domain/memory/Passages.ts"
import { topicOf } from "../../domain/memory/Topic.ts"
import type { StoreError } from "../../domain/shared/Errors.ts"
import * as Time from "../../domain/shared/Time.ts"
import { Secrets } from "../ledger/Secrets.ts"
import { Store } from "../ledger/Store.ts"
import { ActivePolicy } from "../policy/ActivePolicy.ts"
import { Beliefs } from "./Beliefs.ts"
import { MemoryFirewall } from "./MemoryFirewall.ts"

export interface Noted {
  readonly id: string
  readonly status: "noted" | "already_known" | "held_for_review"
}

/** What an agent writes down. A note is never more than the model's own inference, whatever it says of itself. */
export class Notes extends Context.Tag("effect-lodestar/Notes")<
  Notes,
  { readonly write: (session: SessionInfo, text: string) => Effect.Effect<Noted, StoreError> }
>() {}

export const TOOL = "remember"

const MAX_ORIGINS = 50

/** Whether all of its text is fit to come back to an agent: a note that was not held, or what a person has read whole. */
const isCleared = (belief: Belief): boolean =>
  belief.security_status === "clean" &&
  (belief.truth_status === "supported"
    ? belief.retrieval_status === "normal" && belief.excerpt !== true
    : belief.truth_status === "unverified" && belief.kind === "note" && belief.retrieval_status === "restricted")

const make = Effect.gen(function* () {
  const settings = (yield* ActivePolicy).document.memory ?? {}
  const beliefs = yield* Beliefs
  const firewall = yield* MemoryFirewall
  const secrets = yield* Secrets
  const store = yield* Store

  const write = Effect.fnUntraced(function* (session: SessionInfo, text: string) {
    const { project } = session
    const statement = secrets.maskText(text.trim())
    const sameWords = (yield* beliefs.onTopic(topicOf(project, { statement }), { project }, MAX_ORIGINS)).filter(
      ({ kind }) => kind !== "measurement",
    )
    const oldest = cutoff(settings, yield* Time.now)
    const hasLapsed = (belief: Belief): boolean => isCleared(belief) && knownAt(belief) < oldest
    const known = sameWords.find((it) => (it.kind === "note" || isCleared(it)) && !hasLapsed(it))
    if (known !== undefined)
      return { id: known.id, status: isCleared(known) ? "already_known" : "held_for_review" } as const

    const sharing = yield* beliefs.sharing(project, marksIn(project, statement), MAX_ORIGINS)
    const origins = [...new Map([...sameWords, ...sharing].map((it) => [it.id, it])).values()]
    const untrusted = origins.filter((origin) => !isCleared(origin))
    const note = yield* firewall.adopt(
      session,
      Capability.autoObservation,
      {
        kind: "note",
        statement,
        source: TOOL,
        tool: TOOL,
        authority: "inferred",
        retrieval_status: untrusted.length > 0 ? "hidden" : "restricted",
        sensitivity: Sensitivity.max("internal", session.sensitivity, ...origins.map((it) => it.sensitivity)),
        evidence: [
          supporting(untrusted.length > 0 ? "external_document" : "model_inference", untrusted[0]?.source ?? TOOL),
        ],
      },
      { passages: marksOf(project, statement) },
    )
    yield* beliefs.link([
      { belief: note.id, link: { role: "source", session: session.id, tool: TOOL, source: TOOL } },
      ...origins.map(({ id }) => ({ belief: id, link: { role: "note", id: note.id } as const })),
    ])
    return { id: note.id, status: untrusted.length > 0 ? "held_for_review" : "noted" } as const
  })

  return Notes.of({
    write: (session, text) =>
      Effect.catchTag(store.write(write(session, text)), "FirewallRefused", "NotAuthorized", Effect.die),
  })
})

export const layer: Layer.Layer<Notes, never, ActivePolicy | Beliefs | MemoryFirewall | Secrets | Store> = Layer.effect(
  Notes,
  make,
)
