import type { ComponentChildren, VNode } from "preact"
import { Icon, type IconName } from "./Icon.tsx"

interface Props {
  readonly icon: IconName
  readonly title: string
  /** What would fill it. */
  readonly children?: ComponentChildren
}

export const Empty = ({ icon, title, children }: Props): VNode => (
  <section class="empty">
    <Icon name={icon} />
    <h2>{title}</h2>
    {children}
  </section>
)
