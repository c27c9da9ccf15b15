import type { Heard } from "./Event.ts"

/**
 * Agents wrap what they add to the user's turn in tags such as `<task-notification>` and `<hook_context>`. The match
 * runs to the last closing tag, or to the end, so the text inside cannot close it early.
 */
const WRAPPED = /<(channel|[a-z]+(?:[-_][a-z]+){1,8})[\s>](?:.*<\/\1>|.*)/gs

export const fromUser = (prompt: string): Heard => ({
  typed: prompt.replace(WRAPPED, " ").trim(),
  foreign: (prompt.match(WRAPPED) ?? []).join("\n"),
})

export const fromElsewhere = (prompt: string): Heard => ({ typed: "", foreign: prompt })
