import type { VNode } from "preact"
import { BrokenChain } from "../parts/Alarm.tsx"
import { Awaited } from "../parts/Awaited.tsx"
import { useAnswer } from "../state/Live.ts"
import type { Params } from "../state/Route.ts"
import { ActionView } from "../story/ActionView.tsx"
import { BeliefView } from "../story/BeliefView.tsx"

export const WhyPage = ({ params }: { readonly params: Params }): VNode => (
  <Awaited loaded={useAnswer("why", params)}>
    {(story) => (
      <>
        <BrokenChain check={story.check} />
        {story.kind === "action" ? <ActionView story={story} /> : <BeliefView story={story} />}
      </>
    )}
  </Awaited>
)
