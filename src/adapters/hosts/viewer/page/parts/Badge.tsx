import type { ComponentChildren, VNode } from "preact"
import { Icon, type IconName } from "./Icon.tsx"

/** `plain` is for what is routine, so that colour is left for what needs a look. */
export type Tone = "plain" | "good" | "warn" | "bad"

interface Props {
  readonly tone: Tone
  readonly icon?: IconName | undefined
  readonly children: ComponentChildren
}

export const Badge = ({ tone, icon, children }: Props): VNode => (
  <span class={`badge ${tone}`}>
    {icon && <Icon name={icon} />}
    {children}
  </span>
)
