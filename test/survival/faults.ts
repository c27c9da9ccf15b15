import { Effect } from "effect"
import { Override, PolicyGate, StoreError } from "effect-lodestar"
import { Ledger } from "../../src/services/ledger/Ledger.ts"
import { Store } from "../../src/services/ledger/Store.ts"
import { Arbiter } from "../../src/services/sentinels/Arbiter.ts"
import { count } from "./support.ts"

const ODDS = 0.006

/** Services that stall and fail at random. Once `life.isOver`, nothing more commits, as after a crash. */
export const faultyServices = (random, life, figures) => {
  const stall = Effect.suspend(() => Effect.repeatN(Effect.yieldNow(), random.below(3)))
  const fault = (problem) =>
    Effect.suspend(() => {
      if (!life.isOver && !random.chance(ODDS)) return stall
      if (!life.isOver) count(figures, "faults")
      return new StoreError({ location: "the simulation", problem })
    })
  return [
    Override.make(Store, (real) => ({
      write: (effect, options) =>
        real
          .write(Effect.zipLeft(effect, fault("it was rolled back")), options)
          .pipe(Effect.zipLeft(fault("it committed, and the answer was lost"))),
    })),
    Override.make(Ledger, (real) => ({
      append: (...args) => Effect.zipRight(fault("the ledger failed"), real.append(...args)),
    })),
    Override.make(PolicyGate.PolicyGate, (real) => ({
      decide: (...args) => Effect.zipRight(Effect.orDie(fault("the gate threw")), real.decide(...args)),
    })),
    Override.make(Arbiter, (real) => ({
      review: (...args) => Effect.zipRight(fault("a sentinel failed"), real.review(...args)),
    })),
  ]
}
