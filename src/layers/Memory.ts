import * as Layer from "effect/Layer"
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
