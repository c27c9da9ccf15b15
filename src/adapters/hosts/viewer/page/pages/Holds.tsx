import type { VNode } from "preact"
import type { Call } from "../../../../../domain/story/Call.ts"
import { Answering } from "../parts/Answering.tsx"
import { Awaited } from "../parts/Awaited.tsx"
import { Empty } from "../parts/Empty.tsx"
import { Heading } from "../parts/Heading.tsx"
import { Reasons } from "../parts/Reasons.tsx"
import { Said } from "../parts/Said.tsx"
import { Line } from "../parts/Text.tsx"
import { Relative } from "../parts/Time.tsx"
import { LookBadge, openRequest, verdictLook } from "../parts/Verdict.tsx"
import { useAnswer } from "../state/Live.ts"
import { sessionLink, whyLink } from "../state/Route.ts"

const Hold = ({ call }: { readonly call: Call }): VNode => {
  const request = openRequest(call)
  return (
    <li class="card hold">
      <header>
        <LookBadge look={verdictLook(call)} />
        <h2>
          <Line text={call.tool} />
        </h2>
        <code>
          <Said text={call.key} />
        </code>
        <a class="button" href={whyLink(call.id)} data-item>
          See why
        </a>
      </header>
      <p class="details">
        <a href={sessionLink(call.session)}>
          <Line text={call.session} />
        </a>
        <span>
          asked <Relative at={call.at} />
        </span>
        {request?.deadline && (
          <span>
            expires <Relative at={request.deadline} />
          </span>
        )}
      </p>
      <Reasons reasons={call.reasons} />
      {request && <Answering request={request.request} />}
    </li>
  )
}

export const HoldsPage = (): VNode => (
  <>
    <Heading title="Holds">Calls that wait for a person. An answer takes a key, so it is given in a terminal.</Heading>
    <Awaited loaded={useAnswer("holds")}>
      {(holds) =>
        holds.length === 0 ? (
          <Empty icon="check" title="Nothing is waiting">
            <p>A held call will appear here, with its reasons and the command that grants it.</p>
          </Empty>
        ) : (
          <ul class="stack">
            {holds.map((call) => (
              <Hold key={call.id} call={call} />
            ))}
          </ul>
        )
      }
    </Awaited>
  </>
)
