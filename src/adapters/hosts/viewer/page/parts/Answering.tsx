import type { VNode } from "preact"
import { Command } from "./Copy.tsx"

/** The id is put into a shell, and an edited record could hold anything there. */
export const Answering = ({ request }: { readonly request: string }): VNode | null =>
  /^[0-9a-f]+$/.test(request) ? (
    <div class="answers">
      <Command text={`lodestar approve grant ${request}`} />
      <Command text={`lodestar approve deny ${request}`} />
    </div>
  ) : null
