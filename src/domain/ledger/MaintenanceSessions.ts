import type { Author } from "../kernel/Session.ts"
import { digest, sha256 } from "../shared/Hash.ts"

/** Lodestar's own work of one kind goes into one session per project, apart from any agent's. */
export const passAuthor = (kind: "calibration" | "reflection" | "grants" | "recovery", project: string): Author => ({
  id: `${kind}-${sha256(project).slice(0, 12)}`,
  project,
  actor: `lodestar-${kind}`,
})

/** All that people do to a project's memory goes into one session of the record. */
export const curatorSession = (project: string): string => `memory-${digest(project).slice(0, 12)}`

/** Whether a session is one of those above, which pruning by age spares. */
export const isMaintenance = (session: string): boolean =>
  /^(?:memory|calibration|reflection|grants|recovery)-[0-9a-f]{12}$/.test(session)
