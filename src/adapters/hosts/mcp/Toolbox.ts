import * as Effect from "effect/Effect"
import * as FiberHandle from "effect/FiberHandle"
import type { Scope } from "effect/Scope"
import type { StoreError } from "../../../domain/Errors.ts"
import type * as Json from "../../../domain/Json.ts"
import * as Names from "../../../domain/mcp/Names.ts"
import { objectsAt } from "../../../domain/mcp/Revisions.ts"
import { lint } from "../../../domain/PolicyLint.ts"
import { shorten } from "../../../domain/Text.ts"
import type * as Tool from "../../../domain/Tool.ts"
import { ActivePolicy } from "../../../services/ActivePolicy.ts"
import { Session } from "../../../services/Session.ts"
import { Store } from "../../../services/Store.ts"
import { ToolCatalog } from "../../../services/ToolCatalog.ts"
import type { ToolPins } from "../../../services/ToolPins.ts"
import * as Advertised from "./Advertised.ts"
import type { Fleet } from "./Fleet.ts"
import * as JsonRpc from "./JsonRpc.ts"
import * as Shelf from "./Shelf.ts"
import { type ServerError, titleOf, type Upstream } from "./Upstream.ts"

type Params = Json.JsonObject | undefined
type Listed<A> = Effect.Effect<A, ServerError | StoreError, Session>

export interface Found extends Shelf.Stocked {
  readonly server: Upstream
  readonly isWithheld: boolean
}

/** The tools on offer, under the names that the client knows them by: the servers', and Lodestar's own. */
export interface Toolbox {
  readonly own: (name: string) => Tool.Any | undefined
  /** Lists a server's tools first if they may have changed, or if the name is not among them. */
  readonly find: (name: string, params: Params) => Listed<Found | undefined>
  readonly list: (request: JsonRpc.Request) => Listed<JsonRpc.Received>
  /** The server says that its tools have changed. */
  readonly doubt: (server: Upstream) => void
}

interface Placed extends Names.Named {
  readonly shelf?: Shelf.Shelf
}

/** `onChange` tells the client to list the tools again. */
export const make = Effect.fnUntraced(function* (
  fleet: Fleet,
  ownTools: ReadonlyArray<Tool.Any>,
  onChange: Effect.Effect<void>,
): Effect.fn.Return<Toolbox, never, ActivePolicy | Scope | Session | Store | ToolCatalog | ToolPins> {
  const catalog = yield* ToolCatalog
  const store = yield* Store
  const { document } = yield* ActivePolicy
  const { project, enforce } = yield* Session
  const shelves = yield* Effect.forEach(fleet.servers, (server) => Shelf.make(server, fleet.names))
  const only = shelves.length === 1 ? shelves[0] : undefined
  const listing = yield* Effect.makeSemaphore(1)
  const watcher = yield* FiberHandle.make()
  const warned = new Set<string>()
  const own = new Map(ownTools.map((tool) => [tool.definition.name, tool]))
  const isSeveral = shelves.length > 1

  const place = (): Map<string, Placed> => {
    const all: Array<Placed> = [
      ...Array.from(own.keys(), (name) => ({ owner: undefined, name })),
      ...shelves.flatMap((shelf) => shelf.tools().map(({ name }) => ({ owner: titleOf(shelf.server), name, shelf }))),
    ]
    return isSeveral ? Names.assign(all, fleet.names) : new Map(all.toReversed().map((it) => [it.name, it]))
  }
  let places = place()

  const isWithheld = ({ isChanged }: Shelf.Stocked): boolean => isChanged && enforce
  const changed = () =>
    shelves.flatMap((shelf) => shelf.tools().flatMap((it) => (it.isChanged ? [{ shelf, ...it }] : [])))

  /** Until a person has accepted one of them. */
  const watchChanged = Effect.gen(function* () {
    const announcement = yield* store.watch
    const countOpen = Effect.map(
      catalog.withheld(project),
      (open) =>
        open.filter((it) => changed().some(({ shelf, name }) => it.key === shelf.key && it.name === name)).length,
    )
    const atFirst = yield* countOpen
    if (atFirst === 0) return
    while ((yield* countOpen) >= atFirst) yield* Effect.all([announcement, Effect.sleep("400 millis")])
    yield* onChange
  }).pipe(Effect.scoped, Effect.ignore)

  const warnings = Effect.fnUntraced(function* (isComplete: boolean) {
    const known = [...(yield* catalog.known(project)), ...ownTools.map(({ definition }) => definition)]
    const fate = enforce ? "Withheld" : "NOT ENFORCED: would have withheld"
    return [
      ...(isComplete ? lint(document, known).map(({ message }) => `In the policy, ${message}`) : []),
      ...(only?.tools() ?? []).flatMap(({ name }) => (own.has(name) ? `Lodestar's ${name} hides the server's` : [])),
      ...changed().map(
        ({ name, digest }) =>
          `${fate} ${shorten(name, 200)}: its definition has changed (now ${digest.slice(0, 8)}). To review it: lodestar tools`,
      ),
    ]
  })

  /** After any listing. The policy's names are checked only against a complete one. */
  const takeNote = Effect.fnUntraced(function* (isComplete: boolean) {
    places = place()
    for (const warning of yield* warnings(isComplete)) {
      if (!warned.has(warning)) yield* Effect.logWarning(warning)
      warned.add(warning)
    }
    yield* changed().length > 0 ? FiberHandle.run(watcher, watchChanged) : FiberHandle.clear(watcher)
  })

  /** One server's failure does not keep the others' tools from the client. Gives the shelves that were refreshed. */
  const refreshAll = (params: Params): Listed<ReadonlyArray<Shelf.Shelf>> =>
    Effect.filter(
      shelves.filter(({ server }) => fleet.offers(server, "tools")),
      (shelf) =>
        Effect.catchTag(Effect.as(shelf.refresh(params), true), "ServerError", (error) =>
          Effect.as(Effect.logWarning(`${titleOf(shelf.server)}: ${error.message}`), false),
        ),
      { concurrency: "unbounded" },
    )

  const found = ({ server }: Shelf.Shelf, it: Shelf.Stocked | undefined): Found | undefined =>
    it && { ...it, server, isWithheld: isWithheld(it) }

  const trusted = (name: string): Found | undefined => {
    const placed = places.get(name)
    return placed?.shelf && found(placed.shelf, placed.shelf.trusted(placed.name))
  }

  const lookUp = Effect.fnUntraced(function* (name: string, params: Params) {
    if (trusted(name) !== undefined) return trusted(name)
    const before = changed().length
    yield* (only ?? places.get(name)?.shelf)?.refresh(params) ?? refreshAll(params)
    yield* takeNote(true)
    if (changed().length > before) yield* onChange
    const placed = places.get(name)
    return (
      placed?.shelf &&
      found(
        placed.shelf,
        placed.shelf.tools().find((it) => it.name === placed.name),
      )
    )
  }, listing.withPermits(1))

  /** One server's page as it came. What is checked against the pins is the very text that the client is shown. */
  const relayPage = Effect.fnUntraced(function* (shelf: Shelf.Shelf, request: JsonRpc.Request) {
    const response = yield* shelf.server.request(request)
    const { result, error } = response.message
    if (result === undefined && (own.size === 0 || error?.code !== JsonRpc.CODES.noMethod)) return response
    const page = objectsAt(result, "tools")
    const stocked = yield* shelf.stock(page)
    yield* takeNote(!result?.nextCursor)
    const theirs = stocked.filter((it) => !isWithheld(it) && !own.has(it.name)).map(({ definition }) => definition)
    const ours = request.params?.cursor === undefined ? ownTools.map(Advertised.advertise) : []
    if (theirs.length === page.length && own.size === 0) return response
    const uncached = result?.ttlMs === undefined ? {} : { ttlMs: 0 }
    return JsonRpc.answer(request, { ...result, ...uncached, tools: [...theirs, ...ours] })
  })

  const merge = Effect.fnUntraced(function* (request: JsonRpc.Request) {
    const answering = yield* refreshAll(request.params)
    yield* takeNote(true)
    const tools = [...places].flatMap(([name, placed]): Array<Json.JsonObject> => {
      const mine = placed.shelf === undefined ? own.get(placed.name) : undefined
      if (mine !== undefined) return [{ ...Advertised.advertise(mine), name }]
      const stocked = answering
        .find((it) => it === placed.shelf)
        ?.tools()
        .find((it) => it.name === placed.name)
      return stocked === undefined || isWithheld(stocked) ? [] : [{ ...stocked.definition, name }]
    })
    return JsonRpc.answer(request, { tools: isSeveral ? tools : tools.toReversed() })
  }, listing.withPermits(1))

  return {
    own: (name) => {
      const placed = places.get(name)
      return placed === undefined || placed.shelf !== undefined ? undefined : own.get(placed.name)
    },
    find: (name, params) =>
      Effect.suspend(() => {
        const known = trusted(name)
        return known === undefined ? lookUp(name, params) : Effect.succeed(known)
      }),
    list: (request) => (only === undefined ? merge(request) : relayPage(only, request)),
    doubt: (server) => shelves.find((shelf) => shelf.server === server)?.doubt(),
  }
})
