import type { VNode } from "preact"
import { SHORTCUTS } from "../state/Keys.ts"
import { Fact } from "./Fact.tsx"
import { Icon } from "./Icon.tsx"

export const Help = (): VNode => (
  <>
    <button
      type="button"
      class="quiet for-keyboards"
      popovertarget="help"
      aria-label="Keys"
      title="Keys"
      aria-keyshortcuts="?"
    >
      <Icon name="question" />
    </button>
    <section id="help" class="card" popover="auto" aria-label="Keys">
      <h2>Keys</h2>
      <dl class="facts">
        {SHORTCUTS.map(([keys, does]) => (
          <Fact key={does} name={keys.map((key) => <kbd key={key}>{key}</kbd>)}>
            {does}
          </Fact>
        ))}
      </dl>
    </section>
  </>
)
