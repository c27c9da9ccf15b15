import { L4_FLOOR } from "../policy/Gate.ts"
import { ACTS_OUTSIDE } from "../policy/Policy.ts"
import { decisive, forPerson, type Reason, type Ruling } from "../policy/Ruling.ts"

const isOfLevel = ({ message }: Reason): boolean => message === L4_FLOOR || message.endsWith(ACTS_OUTSIDE)

/** What the agent's prompt says of a hold: its cause, and how to be asked less. The record keeps every reason. */
export const question = (tool: string, ruling: Ruling): string => {
  const reasons = decisive(ruling)
  const causes = reasons.filter((reason) => !isOfLevel(reason))
  const isFirstToQuote = (reason: Reason): boolean => causes.find(({ quote }) => quote === reason.quote) === reason
  const said = causes.map((reason) => (isFirstToQuote(reason) ? forPerson(reason) : reason.message))
  // A command or a file tool is L4 only for what it was found to do.
  if (causes.some(({ source }) => source === "floor")) return said.join("; ")
  if (causes.length < reasons.length) {
    return [...said, `${tool} is L4, so each call is held unless \`tools:\` in the policy grades it lower`].join("; ")
  }
  const isUnvouched = causes.some(({ source }) => source === "provenance")
  return [...said, ...(isUnvouched ? ["what you name in your prompt is vouched for"] : [])].join("; ")
}
