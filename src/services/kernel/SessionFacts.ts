import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { covering, describe, isListed, isSame, type Permission } from "../../domain/approvals/Permission.ts"
import type { Action } from "../../domain/kernel/Action.ts"
import type { Exemptions, Name } from "../../domain/kernel/Exemptions.ts"
import type { SessionInfo } from "../../domain/kernel/Session.ts"
import { keysOfName } from "../../domain/provenance/Names.ts"
import type { StoreError } from "../../domain/shared/Errors.ts"
import { ancestors, type Places } from "../../domain/shared/Paths.ts"
import { Permissions } from "../approvals/Permissions.ts"
import { ActivePolicy } from "../policy/ActivePolicy.ts"
import { ValueIndex } from "../provenance/ValueIndex.ts"

/** What a session has been allowed, has been told and has created, as far as that makes a question needless. */
export class SessionFacts extends Context.Tag("effect-lodestar/SessionFacts")<
  SessionFacts,
  {
    /** Those of the exemptions that are met, each with the facts that meet it, in words for the record. */
    readonly met: (
      session: SessionInfo,
      places: Places,
      exemptions: ReadonlyArray<Exemptions>,
    ) => Effect.Effect<ReadonlyMap<Exemptions, ReadonlyArray<string>>, StoreError>
    /** Remembers a person's yes to a held call, and returns what it gave. Only what was offered can be given. */
    readonly noteYes: (
      session: SessionInfo,
      action: Action,
      answer?: { readonly approver: string; readonly permissions?: ReadonlyArray<Permission> },
    ) => Effect.Effect<ReadonlyArray<Permission> | undefined, StoreError>
    /** Remembers the files that a call has created. */
    readonly noteCreated: (session: SessionInfo, action: Action) => Effect.Effect<void, StoreError>
    /** Remembers where files are moved to. A folder that holds a moved file is no longer the session's own work. */
    readonly noteMoved: (
      session: SessionInfo,
      action: string,
      destinations: ReadonlyArray<string>,
    ) => Effect.Effect<void, StoreError>
  }
>() {}

type Fact = Effect.Effect<string | undefined, StoreError>

/** Any further exemptions of one call count as not met. */
const MOST_CHECKED = 1000

const make = Effect.gen(function* () {
  const { document } = yield* ActivePolicy
  const permissions = yield* Permissions
  const index = yield* ValueIndex
  const remembers = document.remember_answers !== false

  const permitted = Effect.fnUntraced(function* (session: SessionInfo, needed: Permission) {
    for (const permission of covering(needed)) {
      if (isListed(document.permissions, permission)) return `the policy allows ${describe(permission)}`
      const given = remembers ? yield* permissions.find(session, permission) : undefined
      if (given === undefined) continue
      const call = given.action.slice(0, 8)
      return `${given.approver ?? "the user"} allowed ${describe(permission)} for this session, at call ${call}`
    }
    return undefined
  })

  const named = (session: SessionInfo, name: Name, places: Places): Fact => {
    const keys = keysOfName(name, places)
    return Effect.map(index.find(session.id, keys), (found) =>
      keys.some((key) => found(key, "user")) ? `the user's prompt names ${name.value}` : undefined,
    )
  }

  const created = (session: SessionInfo, location: string): Fact => {
    const keys = ancestors(location).map((it) => `file:${it}`)
    const holder = `holds:${location}`
    return Effect.map(index.find(session.id, [...keys, holder]), (found) => {
      const isMoved = [...keys, holder].some((key) => found(key, "moved"))
      return !isMoved && keys.some((key) => found(key, "created")) ? `this session created ${location}` : undefined
    })
  }

  /** Gives every fact, or nothing if one of them is missing. An empty list establishes nothing. */
  const every = Effect.fnUntraced(function* <A>(items: ReadonlyArray<A> | undefined, check: (item: A) => Fact) {
    const facts: Array<string> = []
    for (const item of items ?? []) {
      const fact = yield* check(item)
      if (fact === undefined) return undefined
      facts.push(fact)
    }
    return facts.length === 0 ? undefined : facts
  })

  return SessionFacts.of({
    met: Effect.fnUntraced(function* (session, places, exemptions) {
      const met = new Map<Exemptions, ReadonlyArray<string>>()
      for (const it of exemptions.slice(0, MOST_CHECKED)) {
        const facts =
          (yield* every(it.permissions, (permission) => permitted(session, permission))) ??
          (yield* every(it.named, (name) => named(session, name, places))) ??
          (yield* every(it.created, (location) => created(session, location)))
        if (facts !== undefined) met.set(it, facts)
      }
      return met
    }),
    noteYes: Effect.fnUntraced(function* (session, { id, offer = [] }, answer) {
      const given = offer.filter(
        (it) => answer === undefined || answer.permissions?.some((chosen) => isSame(it, chosen)),
      )
      for (const it of given) yield* permissions.give(session, { ...it, action: id, approver: answer?.approver })
      return given.length > 0 ? given : undefined
    }),
    noteCreated: (session, { id, creates = [] }) =>
      index.add(
        session.id,
        "created",
        id,
        creates.map((it) => `file:${it}`),
      ),
    noteMoved: (session, action, destinations) =>
      index.add(
        session.id,
        "moved",
        action,
        destinations.flatMap((it) => [`file:${it}`, ...ancestors(it).map((folder) => `holds:${folder}`)]),
      ),
  })
})

export const layer: Layer.Layer<SessionFacts, never, ActivePolicy | Permissions | ValueIndex> = Layer.effect(
  SessionFacts,
  make,
)
