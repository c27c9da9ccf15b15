import type { VNode } from "preact"
import { printable } from "../../../../../domain/shared/Text.ts"

interface Props {
  readonly label: string
  /** What choosing none is called. Without it, one must be chosen. */
  readonly any?: string
  readonly options: ReadonlyArray<string>
  readonly value: string | undefined
  readonly onChoose: (value: string) => void
}

export const Choice = ({ label, any, options, value = "", onChoose }: Props): VNode => (
  <select aria-label={label} value={value} onChange={(event) => onChoose(event.currentTarget.value)}>
    {any !== undefined && <option value="">{any}</option>}
    {options.map((option) => (
      <option key={option} value={option}>
        {printable(option)}
      </option>
    ))}
  </select>
)
