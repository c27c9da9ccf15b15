import type { ComponentChildren, VNode } from "preact"
import { useEffect } from "preact/hooks"
import { printable } from "../../../../../domain/shared/Text.ts"
import { Icon } from "./Icon.tsx"
import { Line } from "./Text.tsx"

interface Props {
  /** Also names the browser's tab. */
  readonly title: string
  readonly beside?: ComponentChildren
  readonly up?: { readonly href: string; readonly label: string }
  readonly actions?: ComponentChildren
  readonly children?: ComponentChildren
}

export const Heading = ({ title, beside, up, actions, children }: Props): VNode => {
  useEffect(() => {
    document.title = `${printable(title)} · Lodestar`
  }, [title])
  return (
    <header class="heading">
      {up && (
        <a class="up" href={up.href} aria-keyshortcuts="u">
          <Icon name="back" />
          <Line text={up.label} />
        </a>
      )}
      <div class="title">
        <h1>
          <Line text={title} />
        </h1>
        {beside}
        {actions && <div class="actions">{actions}</div>}
      </div>
      <p class="details">{children}</p>
    </header>
  )
}
