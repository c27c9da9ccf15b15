import type { VNode } from "preact"
import { Command } from "./Copy.tsx"
import { Empty } from "./Empty.tsx"

export const NothingYet = (): VNode => (
  <Empty icon="star" title="Nothing has been recorded yet">
    <p>Put Lodestar between an agent and its tools. The first call will appear here by itself.</p>
    <Command text="lodestar init" />
    <p>
      If you expected calls, see that <code>LODESTAR_HOME</code> and <code>LODESTAR_DATABASE_URL</code> are the same for
      the agent as for this viewer.
    </p>
  </Empty>
)
