import { Fragment, type VNode } from "preact"
import { useEffect } from "preact/hooks"
import type { Call } from "../../../../../domain/story/Call.ts"
import type { Timeline } from "../../Api.ts"
import { FILTERS, type Filter } from "../../Filters.ts"
import { Awaited } from "../parts/Awaited.tsx"
import { CallRow } from "../parts/CallRow.tsx"
import { Choice } from "../parts/Choice.tsx"
import { Empty } from "../parts/Empty.tsx"
import { Heading } from "../parts/Heading.tsx"
import { Search } from "../parts/Search.tsx"
import { counted, Line, number } from "../parts/Text.tsx"
import { dayOf, Relative } from "../parts/Time.tsx"
import { useAnswer } from "../state/Live.ts"
import { linkTo, type Params, refine, rememberTimeline } from "../state/Route.ts"

const LABELS: Readonly<Record<Filter, string>> = {
  all: "All",
  attention: "Needs attention",
  held: "Held",
  denied: "Denied",
  failed: "Failed",
  unknown: "No result",
}

interface Props {
  readonly timeline: Timeline
  readonly params: Params
}

const narrow = (changes: Params): void => refine({ ...changes, before: undefined })

const Filters = ({ timeline: { counts, tools }, params: { search, tool, show = "all" } }: Props): VNode => (
  <div class="filters">
    <Search label="Search the whole session" value={search} onSearch={(it) => narrow({ search: it })} />
    <Choice label="Tool" any="Any tool" options={tools} value={tool} onChoose={(it) => narrow({ tool: it })} />
    {FILTERS.map((filter) => (
      <button key={filter} type="button" aria-pressed={filter === show} onClick={() => narrow({ show: filter })}>
        {LABELS[filter]} <span class="muted">{number(counts[filter])}</span>
      </button>
    ))}
  </div>
)

const Calls = ({ calls }: { readonly calls: ReadonlyArray<Call> }): VNode => {
  const days = calls.map(({ at }) => dayOf(at))
  return (
    <ol class="list" aria-label="Calls, the latest first">
      {calls.map((call, index) => (
        <Fragment key={call.id}>
          {days[index] !== days[index - 1] && <li class="caption">{days[index]}</li>}
          <CallRow call={call} />
        </Fragment>
      ))}
    </ol>
  )
}

const NoCalls = ({ timeline, params }: Props): VNode =>
  timeline.searched === 0 ? (
    <Empty icon="clock" title="This session has made no calls">
      <p>Any that it makes will appear here. Work on memory and calibration is recorded in sessions without calls.</p>
    </Empty>
  ) : (
    <Empty icon="search" title="No call fits">
      <p>A search looks at each call's tool, key argument, reasons and id. It does not look at withheld content.</p>
      <a href={linkTo("session", { id: params.id })}>Show all calls</a>
    </Empty>
  )

const Pruned = (): VNode => (
  <Empty icon="cross" title="This session was pruned">
    <p>Its events were removed on purpose, and a signed tombstone stands in their place.</p>
  </Empty>
)

const Paging = ({ timeline: { next }, params }: Props): VNode => (
  <nav class="more" aria-label="Pages">
    {params.before && (
      <a class="button" href={linkTo("session", { ...params, before: undefined })}>
        Latest calls
      </a>
    )}
    {next !== undefined && (
      <a class="button" href={linkTo("session", { ...params, before: String(next) })} data-item>
        Earlier calls
      </a>
    )}
  </nav>
)

export const TimelinePage = ({ params }: { readonly params: Params }): VNode => {
  const loaded = useAnswer("calls", params, ({ complete }) => !complete)
  const session = useAnswer("session", { id: params.id }).data
  useEffect(() => rememberTimeline(params), [params])
  useEffect(() => void (params.before && scrollTo(0, 0)), [params.before])
  return (
    <>
      <Heading title={session?.id ?? params.id ?? ""} up={{ href: linkTo("sessions"), label: "Sessions" }}>
        {session && (
          <>
            <Line text={session.project} />
            <span>{counted(session.events, "event")}</span>
            <span>
              last active <Relative at={session.last_at} />
            </span>
          </>
        )}
      </Heading>
      <Awaited loaded={loaded}>
        {(timeline) => (
          <>
            <Filters timeline={timeline} params={params} />
            {!timeline.complete && (
              <p class="muted" role="status">
                Still reading: the counts and the search cover the latest {counted(timeline.searched, "call")} so far.
              </p>
            )}
            {timeline.calls.length > 0 && <Calls calls={timeline.calls} />}
            {timeline.calls.length === 0 &&
              timeline.complete &&
              (session?.pruned ? <Pruned /> : <NoCalls timeline={timeline} params={params} />)}
            <Paging timeline={timeline} params={params} />
          </>
        )}
      </Awaited>
    </>
  )
}
