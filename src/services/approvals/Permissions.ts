import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import { type Permission, SessionPermission } from "../../domain/approvals/Permission.ts"
import type { Author } from "../../domain/kernel/Session.ts"
import type { Event } from "../../domain/ledger/Event.ts"
import type { StoreError } from "../../domain/shared/Errors.ts"
import { Ledger, type Page } from "../ledger/Ledger.ts"
import { Secrets } from "../ledger/Secrets.ts"

export interface Remembered extends SessionPermission {
  readonly id: string
  readonly session: string
  readonly project: string
  readonly at: string
}

/** The permissions that people have given for one session. They are read from the ledger, and have no table. */
export class Permissions extends Context.Tag("effect-lodestar/Permissions")<
  Permissions,
  {
    readonly give: (session: Author, permission: SessionPermission) => Effect.Effect<void, StoreError>
    /** It is one index lookup, however long the session is. */
    readonly find: (session: Author, permission: Permission) => Effect.Effect<Remembered | undefined, StoreError>
    readonly list: (session: string) => Effect.Effect<ReadonlyArray<Remembered>, StoreError>
    /** It needs no key, because it only makes the gate stricter. */
    readonly withdraw: (permission: Remembered, actor: string) => Effect.Effect<void, StoreError>
  }
>() {}

const GRANTED = "permission.granted"
const WITHDRAWN = "permission.withdrawn"

const decode = Schema.decodeUnknownOption(SessionPermission)

/** A permission holds while the latest event about it is a grant that has not been erased. */
const heldAfter = (latest: Event | undefined): Remembered | undefined => {
  if (latest?.type !== GRANTED || latest.subject === null) return undefined
  const { subject: id, session, project, at } = latest
  return Option.getOrUndefined(Option.map(decode(latest.payload), (it) => ({ id, session, project, at, ...it })))
}

const make = Effect.gen(function* () {
  const ledger = yield* Ledger
  const secrets = yield* Secrets

  /** The project is part of it, because a path such as `./CLAUDE.md` is read from the project. */
  const idOf = ({ id, project }: Author, { kind, target }: Permission): string =>
    secrets.digest(JSON.stringify(["permission", id, project, kind, target])).slice(0, 20)

  return Permissions.of({
    give: (session, permission) =>
      Effect.asVoid(
        ledger.append(
          { ...session, actor: permission.approver ?? "user" },
          { type: GRANTED, subject: idOf(session, permission), payload: permission },
        ),
      ),
    find: (session, permission) =>
      Effect.map(ledger.about(idOf(session, permission), [GRANTED, WITHDRAWN]), (events) =>
        // By position and not by time, so that setting the clock back cannot undo a withdrawal.
        heldAfter(events.filter((it) => it.session === session.id).sort((left, right) => right.seq - left.seq)[0]),
      ),
    list: Effect.fnUntraced(function* (session) {
      const latest = new Map<string | null, Event>()
      for (let after: number | undefined = -1; after !== undefined; ) {
        const page: Page = yield* ledger.next(session, after, [GRANTED, WITHDRAWN])
        for (const event of page.events) latest.set(event.subject, event)
        after = page.isLast ? undefined : page.events.at(-1)?.seq
      }
      return [...latest.values()].flatMap((event) => heldAfter(event) ?? [])
    }),
    withdraw: ({ id, session, project, kind, target }, actor) =>
      Effect.asVoid(
        ledger.append({ id: session, project, actor }, { type: WITHDRAWN, subject: id, payload: { kind, target } }),
      ),
  })
})

export const layer: Layer.Layer<Permissions, never, Ledger | Secrets> = Layer.effect(Permissions, make)
