import * as Schema from "effect/Schema"

export class CannotServe extends Schema.TaggedError<CannotServe>()("CannotServe", { problem: Schema.String }) {
  override get message(): string {
    return `Cannot start the viewer: ${this.problem}`
  }
}
