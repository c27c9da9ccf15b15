import * as Layer from "effect/Layer"
import * as Cognition from "../services/Cognition.ts"
import type { Add } from "./Override.ts"

/** The epistemic chain and the memory firewall. */
export const layer = (add: Add) => Layer.empty.pipe(add(Cognition.Cognition, Cognition.layer))
