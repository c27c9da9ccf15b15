import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Stream from "effect/Stream"
import { Ledger } from "../services/ledger/Ledger.ts"
import * as Beliefs from "../services/memory/Beliefs.ts"
import * as Cognition from "../services/memory/Cognition.ts"
import * as Curation from "../services/memory/Curation.ts"
import * as Decisions from "../services/memory/Decisions.ts"
import * as Intake from "../services/memory/Intake.ts"
import { MemoryFirewall } from "../services/memory/MemoryFirewall.ts"
import * as MemoryFirewallLayer from "../services/memory/MemoryFirewallLayer.ts"
import * as Notes from "../services/memory/Notes.ts"
import type { Add } from "./Override.ts"

/** The epistemic chain and the memory firewall. */
export const layer = (add: Add) =>
  Layer.empty.pipe(
    add(Beliefs.Beliefs, Beliefs.layer),
    add(MemoryFirewall, MemoryFirewallLayer.layer),
    add(Decisions.Decisions, Decisions.layer),
    add(Intake.Intake, Intake.layer),
    add(Cognition.Cognition, Cognition.layer),
    add(Notes.Notes, Notes.layer),
    add(Curation.Curation, Curation.layer),
  )

/** The ledger as programs get it. Its reads catch up first, so each result is followed by the events of its beliefs. */
export const layerCurrentLedger: Layer.Layer<Ledger, never, Beliefs.Beliefs | Ledger> = Layer.effect(
  Ledger,
  Effect.zipWith(Ledger, Beliefs.Beliefs, (ledger, { catchUp }) =>
    Ledger.of({
      ...ledger,
      events: (...args) => Stream.unwrap(Effect.as(catchUp, ledger.events(...args))),
      next: (...args) => Effect.zipRight(catchUp, ledger.next(...args)),
      about: (...args) => Effect.zipRight(catchUp, ledger.about(...args)),
      heads: Effect.zipRight(catchUp, ledger.heads),
      sessions: Effect.zipRight(catchUp, ledger.sessions),
    }),
  ),
)
