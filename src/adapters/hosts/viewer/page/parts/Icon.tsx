import type { VNode } from "preact"

const RING = "M8 1.75a6.25 6.25 0 1 0 0 12.5 6.25 6.25 0 0 0 0-12.5z"

const PATHS = {
  star: "M8 1l1.7 5.3L15 8l-5.3 1.7L8 15l-1.7-5.3L1 8l5.3-1.7z",
  check: "M3 8.5l3.2 3.2L13 4.8",
  pause: "M5.5 3.5v9M10.5 3.5v9",
  ban: `${RING}M3.6 3.6l8.8 8.8`,
  cross: "M4 4l8 8M12 4l-8 8",
  question: `${RING}M6.2 6.4a1.85 1.85 0 1 1 2.5 1.7c-.5.2-.7.5-.7 1M8 11.3v.1`,
  clock: `${RING}M8 4.8V8l2.2 1.4`,
  warning: "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.1",
  shield: "M8 1.5l5.5 2v4c0 3.3-2.2 5.8-5.5 7-3.3-1.2-5.5-3.7-5.5-7v-4zM5.6 8l1.7 1.7 3.2-3.4",
  lock: "M3.5 7h9v6.5h-9zM5.5 7V5a2.5 2.5 0 0 1 5 0v2",
  search: "M7 2a5 5 0 1 0 0 10A5 5 0 0 0 7 2zM10.7 10.7L14 14",
  copy: "M5.5 5.5h8v8h-8zM10.5 5.5v-3h-8v8h3",
  back: "M9.5 3.5L5 8l4.5 4.5",
  contrast: `${RING}M8 2v12M8 5h5M8 8h6M8 11h5`,
} as const

export type IconName = keyof typeof PATHS

export const Icon = ({ name }: { readonly name: IconName }): VNode => (
  <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
    <path d={PATHS[name]} />
  </svg>
)
