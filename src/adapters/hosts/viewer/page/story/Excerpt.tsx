import type { VNode } from "preact"
import { isWithheld, type Shown } from "../../../../../domain/story/Shown.ts"
import type { Source } from "../../../../../domain/story/Source.ts"
import { Hidden } from "../parts/Said.tsx"
import { visible } from "../parts/Text.tsx"

const Marked = ({ text, value }: { readonly text: string; readonly value: Shown<string> }): VNode => {
  const [line, part] = [visible(text), isWithheld(value) ? "" : visible(value)]
  const start = part === "" ? -1 : line.toLowerCase().indexOf(part.toLowerCase())
  // A value is normalised, so it may be spelt otherwise in its source.
  if (start === -1) return <mark>{line}</mark>
  return (
    <>
      {line.slice(0, start)}
      <mark>{line.slice(start, start + part.length)}</mark>
      {line.slice(start + part.length)}
    </>
  )
}

/** The lines around the one that a target was copied from. */
export const Excerpt = ({ lines, value }: Pick<Source, "lines"> & { readonly value: Shown<string> }): VNode =>
  isWithheld(lines) ? (
    <Hidden content={lines} />
  ) : (
    <ol class="lines">
      {lines.map(({ number, text, hit }) => (
        <li key={number} class={hit ? "hit" : "kept"} aria-current={hit}>
          <span class="margin">{number}</span>
          <pre>{hit ? <Marked text={text} value={value} /> : visible(text)}</pre>
        </li>
      ))}
    </ol>
  )
