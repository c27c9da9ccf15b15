import type { RefusalFields } from "../PlainTool.ts"

/** A call did not run. The message says why, and is safe to show the model. */
export class Refused extends Error {
  override readonly name = "Refused"
  readonly refusal: RefusalFields["refusal"]
  /** For `ApprovalRequired`, the request that a person can still grant. */
  readonly request: string | undefined

  constructor({ refusal, message, request }: RefusalFields) {
    super(message)
    this.refusal = refusal
    this.request = request
  }
}
