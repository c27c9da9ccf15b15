import * as Schema from "effect/Schema"
import { Sensitivity } from "../kernel/Contract.ts"
import { OneOrMore } from "../shared/Schemas.ts"
import { PublicKey } from "../shared/Signature.ts"

const Trust = Schema.Number.pipe(Schema.between(0, 1))

/** What an approver was pinned with. The scope `global` covers every other. */
export const Authority = Schema.Struct({
  trust_baseline: Trust,
  sensitivity_clearance: Sensitivity.schema,
  scopes: Schema.Array(Schema.NonEmptyString),
})
export type Authority = typeof Authority.Type

export const FULL: Authority = { trust_baseline: 1, sensitivity_clearance: "secret", scopes: ["global"] }

/** What a rule asks of whoever releases the call. */
export const Demand = Schema.Struct({
  min_trust_baseline: Schema.optional(Trust),
  sensitivity_clearance: Schema.optional(Sensitivity.schema),
  scope: Schema.optional(OneOrMore(Schema.NonEmptyString)),
})
export type Demand = typeof Demand.Type

export const Approver = Schema.Struct({ name: Schema.NonEmptyString, key: PublicKey, authority: Authority })
export type Approver = typeof Approver.Type

/** The least authority that meets every demand and may see data of this sensitivity. */
export const required = (sensitivity: Sensitivity, demands: ReadonlyArray<Demand>): Authority => ({
  trust_baseline: Math.max(0, ...demands.map((demand) => demand.min_trust_baseline ?? 0)),
  sensitivity_clearance: Sensitivity.max(sensitivity, ...demands.map((demand) => demand.sensitivity_clearance)),
  scopes: [...new Set(demands.flatMap((demand) => demand.scope ?? []))].sort(),
})

/** What `held` lacks of `needed`, in words. Empty when it suffices. */
export const shortfall = (held: Authority, needed: Authority): Array<string> => [
  ...(held.trust_baseline >= needed.trust_baseline ? [] : [`trust ${needed.trust_baseline}`]),
  ...(Sensitivity.atLeast(held.sensitivity_clearance, needed.sensitivity_clearance)
    ? []
    : [`clearance ${needed.sensitivity_clearance}`]),
  ...needed.scopes
    .filter((scope) => !held.scopes.includes(scope) && !held.scopes.includes("global"))
    .map((scope) => `scope ${scope}`),
]
