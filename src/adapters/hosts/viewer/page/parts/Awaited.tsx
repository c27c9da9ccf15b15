import type { ComponentChildren } from "preact"
import type { Loaded } from "../state/Live.ts"
import { Empty } from "./Empty.tsx"
import { Line } from "./Text.tsx"

interface Props<A> {
  readonly loaded: Loaded<A>
  readonly children: (data: A) => ComponentChildren
}

export const Awaited = <A,>({ loaded: { data, failure }, children }: Props<A>): ComponentChildren => {
  // The frame says so when the server has stopped, and what was loaded is still worth reading.
  if (failure !== undefined && (failure.status !== 0 || data === undefined)) {
    return (
      <Empty icon="warning" title={failure.status === 404 ? "Not found" : "This cannot be shown"}>
        <p>
          <Line text={failure.problem} />
        </p>
      </Empty>
    )
  }
  return data === undefined ? (
    <p class="loading" role="status">
      Reading the record…
    </p>
  ) : (
    children(data)
  )
}
