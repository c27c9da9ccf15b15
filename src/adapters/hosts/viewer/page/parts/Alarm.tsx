import type { VNode } from "preact"
import type { Check } from "../../../../../domain/story/Story.ts"
import { BROKEN_TITLE } from "../../../../../domain/story/Words.ts"
import { Icon } from "./Icon.tsx"
import { Line } from "./Text.tsx"

interface Props {
  readonly tone: "warn" | "bad"
  readonly title: string
  readonly text: string
}

export const Alarm = ({ tone, title, text }: Props): VNode => (
  <p class={`alarm ${tone}`} role="alert">
    <Icon name="warning" />
    <strong>{title}</strong> <Line text={text} />
  </p>
)

export const BrokenChain = ({ check }: { readonly check: Check | undefined }): VNode | null =>
  check === undefined || check.ok ? null : <Alarm tone="bad" title={BROKEN_TITLE} text={check.problem} />
