import { lookup } from "node:dns/promises"
import { isIP, type LookupFunction } from "node:net"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Address from "../../../domain/shared/Address.ts"
import { messageOf } from "../../../domain/shared/Errors.ts"
import { AdapterFailed, AdapterRefused } from "./AdapterError.ts"

/** Turns a host's name into addresses. An adapter built without one asks the system. */
export class Resolver extends Context.Tag("effect-lodestar/Resolver")<
  Resolver,
  { readonly resolve: (host: string) => Effect.Effect<ReadonlyArray<string>, unknown> }
>() {}

const system: Resolver["Type"] = {
  resolve: (host) => Effect.tryPromise(async () => (await lookup(host, { all: true })).map(({ address }) => address)),
}

/** Resolves a host once, checks every address, and gives a `lookup` for the socket that knows only those addresses. */
export type Pin = (tool: string, host: string) => Effect.Effect<LookupFunction, AdapterRefused | AdapterFailed>

/** `opened` are the ranges that may be reached although they are not public. */
export const pinning = (opened: ReadonlyArray<string>): Effect.Effect<Pin> =>
  Effect.map(Effect.serviceOption(Resolver), (given) =>
    Effect.fnUntraced(function* (tool: string, host: string) {
      const resolver = Option.getOrElse(given, () => system)
      const found = isIP(host) === 0 ? yield* Effect.orElseSucceed(resolver.resolve(host), () => []) : [host]
      const addresses = found.filter((address) => Address.isAllowed(address, opened))
      const [first] = addresses
      if (first === undefined) {
        const [barred] = found
        if (barred === undefined) return yield* new AdapterFailed({ tool, problem: `no address was found for ${host}` })
        return yield* new AdapterRefused({
          tool,
          problem: `${host} is at ${barred} (${Address.classify(barred)}), which is not in the adapter's private_ranges`,
        })
      }
      const pinned: LookupFunction = (_host, options, done) => {
        const all = addresses.map((address) => ({ address, family: isIP(address) }))
        process.nextTick(() => (options.all ? done(null, all) : done(null, first, isIP(first))))
      }
      return pinned
    }),
  )

/** Node reports a failure at each of a host's addresses as one error with no message of its own. */
export const explain = (error: unknown): string =>
  error instanceof AggregateError ? error.errors.map(messageOf).join("; ") : messageOf(error)
