import type { VNode } from "preact"
import { useState } from "preact/hooks"
import { Icon } from "./Icon.tsx"

interface Props {
  readonly text: string
  readonly label: string
  readonly shortcut?: string
}

export const CopyButton = ({ text, label, shortcut }: Props): VNode => {
  const [result, setResult] = useState<"Copied" | "Not allowed">()
  const copy = async (): Promise<void> => {
    setResult(
      await navigator.clipboard.writeText(text).then(
        () => "Copied" as const,
        () => "Not allowed" as const,
      ),
    )
    setTimeout(() => setResult(undefined), 1500)
  }
  return (
    <button type="button" title={text} aria-keyshortcuts={shortcut} aria-live="polite" onClick={copy}>
      <Icon name={result === "Copied" ? "check" : "copy"} />
      {result ?? label}
    </button>
  )
}

/** Something to run in a terminal. The page itself changes nothing. */
export const Command = ({ text }: { readonly text: string }): VNode => (
  <div class="command">
    <code>{text}</code>
    <CopyButton text={text} label="Copy" />
  </div>
)
