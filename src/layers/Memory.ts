import * as Layer from "effect/Layer"
import * as Beliefs from "../services/Beliefs.ts"
import * as Cognition from "../services/Cognition.ts"
import * as Curation from "../services/Curation.ts"
import * as Decisions from "../services/Decisions.ts"
import * as Intake from "../services/Intake.ts"
import * as MemoryFirewall from "../services/MemoryFirewall.ts"
import * as Notes from "../services/Notes.ts"
import type { Add } from "./Override.ts"

/** The epistemic chain and the memory firewall. */
export const layer = (add: Add) =>
  Layer.empty.pipe(
    add(Beliefs.Beliefs, Beliefs.layer),
    add(MemoryFirewall.MemoryFirewall, MemoryFirewall.layer),
    add(Decisions.Decisions, Decisions.layer),
    add(Intake.Intake, Intake.layer),
    add(Cognition.Cognition, Cognition.layer),
    add(Notes.Notes, Notes.layer),
    add(Curation.Curation, Curation.layer),
  )
