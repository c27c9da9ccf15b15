import * as Layer from "effect/Layer"
import type { Sensitivity } from "../domain/Contract.ts"
import * as ActivePolicy from "../services/ActivePolicy.ts"
import * as Beliefs from "../services/Beliefs.ts"
import * as Checkpoints from "../services/Checkpoints.ts"
import * as Integrity from "../services/Integrity.ts"
import * as Ledger from "../services/Ledger.ts"
import * as Secrets from "../services/Secrets.ts"
import * as Stories from "../services/Stories.ts"

/** `Stories` and `Integrity` on a `Store` and a `Home`. It reads no policy and writes nothing, so the store may be read-only. */
export const layer = (ceiling: Sensitivity) =>
  Stories.layer(ceiling).pipe(
    Layer.provideMerge(Integrity.layer),
    Layer.provide([Checkpoints.layer, Beliefs.layer]),
    Layer.provide(Ledger.layer),
    Layer.provide(Secrets.layer()),
    Layer.provide(ActivePolicy.layer({})),
  )
