import type { VNode } from "preact"
import type { Answers } from "../../Api.ts"
import { Awaited } from "../parts/Awaited.tsx"
import { Badge } from "../parts/Badge.tsx"
import { Empty } from "../parts/Empty.tsx"
import { Heading } from "../parts/Heading.tsx"
import { NothingYet } from "../parts/NothingYet.tsx"
import { Row } from "../parts/Row.tsx"
import { Search } from "../parts/Search.tsx"
import { counted, Line, number } from "../parts/Text.tsx"
import { Relative } from "../parts/Time.tsx"
import { useAnswer } from "../state/Live.ts"
import { type Params, refine, sessionLink, whyLink } from "../state/Route.ts"

const PER_PAGE = 100

const SessionRow = ({ session }: Pick<Answers, "session">): VNode => {
  const { id, project, calls, events, held, refused, outcome_unknown, last_at, pruned } = session
  return (
    <Row href={sessionLink(id)} class="session">
      <span class="name">
        <strong class="clipped">
          <Line text={id} />
        </strong>
        <span class="muted clipped">
          <Line text={project} />
        </span>
      </span>
      <span class="badges">
        {pruned && <Badge tone="plain">pruned</Badge>}
        {held > 0 && (
          <Badge tone="warn" icon="pause">
            {number(held)} held
          </Badge>
        )}
        {refused > 0 && (
          <Badge tone="bad" icon="ban">
            {number(refused)} refused
          </Badge>
        )}
        {outcome_unknown > 0 && (
          <Badge tone="warn" icon="question">
            {number(outcome_unknown)} with no result
          </Badge>
        )}
      </span>
      <span class="size muted">{calls === 0 ? counted(events, "event") : counted(calls, "call")}</span>
      <Relative at={last_at} />
    </Row>
  )
}

const Found = ({ sessions, params }: Pick<Answers, "sessions"> & { readonly params: Params }): VNode => {
  const search = params.search?.toLowerCase() ?? ""
  const limit = Number(params.limit) || PER_PAGE
  const found = sessions.filter(({ id, project }) => `${id}\n${project}`.toLowerCase().includes(search)).reverse()
  if (found.length === 0) {
    return (
      <Empty icon="search" title="No session or project has that name">
        {/^[0-9a-f]+$/.test(search) && (
          <a href={whyLink(search)} data-item>
            Open the action, request or belief {search}
          </a>
        )}
      </Empty>
    )
  }
  return (
    <>
      <ul class="list" aria-label="Sessions">
        {found.slice(0, limit).map((session) => (
          <SessionRow key={session.id} session={session} />
        ))}
      </ul>
      {found.length > limit && (
        <button type="button" class="more" onClick={() => refine({ limit: String(limit + PER_PAGE) })}>
          Show more
        </button>
      )}
    </>
  )
}

export const SessionsPage = ({ params }: { readonly params: Params }): VNode => (
  <Awaited loaded={useAnswer("sessions")}>
    {(sessions) =>
      sessions.length === 0 ? (
        <NothingYet />
      ) : (
        <>
          <Heading title="Sessions">{counted(sessions.length, "session")}, the latest first</Heading>
          <div class="filters">
            <Search
              label="Find a session or project, or paste an id"
              value={params.search}
              onSearch={(search) => refine({ search })}
            />
          </div>
          <Found sessions={sessions} params={params} />
        </>
      )
    }
  </Awaited>
)
