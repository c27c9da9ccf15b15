import type { VNode } from "preact"
import type { Call } from "../../../../../domain/story/Call.ts"
import { durationText, reasonText } from "../../../../../domain/story/Words.ts"
import { whyLink } from "../state/Route.ts"
import { Row } from "./Row.tsx"
import { Said } from "./Said.tsx"
import { Line } from "./Text.tsx"
import { Clock } from "./Time.tsx"
import { LookBadge, outcomeLook, verdictLook } from "./Verdict.tsx"

export const CallRow = ({ call }: { readonly call: Call }): VNode => {
  const verdict = verdictLook(call)
  const [outcome, tone] = outcomeLook(call)
  // That a level is held says less than any other reason does.
  const reason = call.reasons.find(({ source }) => source === "provenance") ?? call.reasons.at(-1)
  return (
    <Row href={whyLink(call.id)} class={`call ${verdict[1]}`}>
      <Clock at={call.at} />
      <LookBadge look={verdict} />
      <strong class="tool clipped">
        <Line text={call.tool} />
      </strong>
      <code class="key clipped">
        <Said text={call.key} />
      </code>
      <span class={`outcome ${tone}`}>
        {outcome}
        {call.status === "completed" && call.duration_ms !== undefined && ` in ${durationText(call.duration_ms)}`}
      </span>
      {call.verdict !== "allow" && reason !== undefined && (
        <span class="reason clipped">
          <Line text={reasonText(reason)} />
        </span>
      )}
    </Row>
  )
}
