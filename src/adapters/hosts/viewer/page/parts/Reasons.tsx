import type { VNode } from "preact"
import type { Ground } from "../../../../../domain/story/Call.ts"
import { reasonText } from "../../../../../domain/story/Words.ts"
import { Fact } from "./Fact.tsx"
import { Said } from "./Said.tsx"
import { spaced } from "./Text.tsx"

export const Reasons = ({ reasons }: { readonly reasons: ReadonlyArray<Ground> }): VNode => (
  <dl class="facts reasons">
    {reasons.map(({ source, message, quote }, index) => (
      <Fact key={index} name={spaced(source)}>
        {typeof message !== "string" && `${reasonText({ source, message })} `}
        <Said text={message} />
        {quote !== undefined && (
          <blockquote>
            <Said text={quote} />
          </blockquote>
        )}
      </Fact>
    ))}
  </dl>
)
