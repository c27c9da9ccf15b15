import type { VNode } from "preact"
import { checkText, timeText } from "../../../../../domain/story/Words.ts"
import type { Status } from "../../Api.ts"
import type { Loaded } from "../state/Live.ts"
import { linkTo } from "../state/Route.ts"
import { Alarm, BrokenChain } from "./Alarm.tsx"
import { Badge } from "./Badge.tsx"
import { Help } from "./Help.tsx"
import { Icon } from "./Icon.tsx"
import { ThemeButton } from "./ThemeButton.tsx"

const TABS = [
  ["sessions", "Sessions"],
  ["holds", "Holds"],
  ["beliefs", "Beliefs"],
  ["calibration", "Calibration"],
] as const

const Chain = ({ check }: Pick<Status, "check">): VNode =>
  check === undefined ? (
    <span class="standing plain">
      <Icon name="clock" />
      Verifying…
    </span>
  ) : (
    <span class={`standing ${check.ok ? "good" : "bad"}`} title={`As of ${timeText(check.at)}: ${checkText(check)}`}>
      <Icon name={check.ok ? "shield" : "warning"} />
      {check.ok ? "Record verifies" : "Record broken"}
    </span>
  )

export const TopBar = ({ page, status }: { readonly page: string; readonly status: Loaded<Status> }): VNode => {
  const { data, failure } = status
  return (
    <header class="top">
      <div class="bar">
        <span class="brand">
          <Icon name="star" />
          Lodestar
        </span>
        <nav class="tabs">
          {TABS.map(([name, label], index) => (
            <a
              key={name}
              href={linkTo(name)}
              aria-current={name === page || name === `${page}s` ? "page" : undefined}
              aria-keyshortcuts={String(index + 1)}
            >
              {label}
              {name === "holds" && data !== undefined && data.waiting > 0 && <Badge tone="warn">{data.waiting}</Badge>}
            </a>
          ))}
        </nav>
        <div class="tools">
          {data?.exists && failure === undefined && <Chain check={data.check} />}
          <ThemeButton />
          <Help />
        </div>
      </div>
      <BrokenChain check={data?.check} />
      {failure && <Alarm tone="warn" title="Not live." text={`${failure.problem}. Trying again…`} />}
    </header>
  )
}
