import type { VNode } from "preact"
import type { Diff } from "../../../../../domain/story/Diff.ts"
import { isWithheld } from "../../../../../domain/story/Shown.ts"
import type { ActionStory } from "../../../../../domain/story/Story.ts"
import { Fact } from "../parts/Fact.tsx"
import { Block, Hidden } from "../parts/Said.tsx"
import { counted, Line, visible } from "../parts/Text.tsx"

const SIGNS = { added: "+", removed: "−", kept: "", gap: "⋯" } as const

const Changes = ({ diff: { lines, left_out } }: { readonly diff: Diff }): VNode => (
  <>
    <ol class="lines" aria-label="Changes">
      {lines.map(({ change, text }, index) => (
        <li key={index} class={change}>
          <span class="margin">{SIGNS[change]}</span>
          <pre>{visible(text)}</pre>
        </li>
      ))}
    </ol>
    {left_out > 0 && <p class="muted">and {counted(left_out, "more line")}</p>}
  </>
)

const Values = ({ entries }: { readonly entries: ReadonlyArray<readonly [string, unknown]> }): VNode => (
  <dl class="facts">
    {entries.map(([name, value]) => (
      <Fact key={name} name={<Line text={name} />}>
        <Block text={typeof value === "string" ? value : JSON.stringify(value, null, 2)} />
      </Fact>
    ))}
  </dl>
)

export const Arguments = ({ story: { arguments: given, diff } }: { readonly story: ActionStory }): VNode => {
  if (isWithheld(given))
    return (
      <p>
        <Hidden content={given} />
      </p>
    )
  const { value } = given
  const entries = Object.entries(typeof value === "object" ? (value ?? {}) : { value })
  if (entries.length === 0) return <p class="muted">None are recorded.</p>
  if (diff === undefined) return <Values entries={entries} />
  return (
    <>
      <Values entries={entries.filter(([name]) => !diff.of.includes(name))} />
      <Changes diff={diff} />
      <details>
        <summary>As given, in full</summary>
        <Values entries={entries.filter(([name]) => diff.of.includes(name))} />
      </details>
    </>
  )
}
