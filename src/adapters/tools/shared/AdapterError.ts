import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { describe } from "../../../domain/shared/Schemas.ts"

// None of these keeps a `cause`: a library's error can hold a URL, a header or a password.

/** The call asks for something that the operator has not allowed. */
export class AdapterRefused extends Schema.TaggedError<AdapterRefused>()("AdapterRefused", {
  tool: Schema.String,
  problem: Schema.String,
}) {
  override get message(): string {
    return `${this.tool} refused: ${this.problem}`
  }
}

/** The work was tried, and is known to have failed. Where an effect may have happened, use `OutcomeUnknown`. */
export class AdapterFailed extends Schema.TaggedError<AdapterFailed>()("AdapterFailed", {
  tool: Schema.String,
  problem: Schema.String,
}) {
  override get message(): string {
    return `${this.tool} failed: ${this.problem}`
  }
}

export class AdapterTimeout extends Schema.TaggedError<AdapterTimeout>()("AdapterTimeout", {
  tool: Schema.String,
  after_ms: Schema.Number,
}) {
  override get message(): string {
    return `${this.tool} was stopped after ${Duration.format(this.after_ms)}`
  }
}

/** An adapter's Layer cannot be built from these settings. */
export class InvalidSettings extends Schema.TaggedError<InvalidSettings>()("InvalidSettings", {
  adapter: Schema.String,
  problem: Schema.String,
}) {
  override get message(): string {
    return `The settings of the ${this.adapter} adapter are invalid: ${this.problem}`
  }
}

/** What a call of an adapter's tool can fail with, besides the kernel's errors. */
export type AdapterError = AdapterRefused | AdapterFailed | AdapterTimeout

/** Interrupts the work when its time is up. */
export const within =
  (tool: string, limit: Duration.Duration) =>
  <A, E, R>(work: Effect.Effect<A, E, R>): Effect.Effect<A, E | AdapterTimeout, R> =>
    Effect.timeoutFail(work, {
      duration: limit,
      onTimeout: () => new AdapterTimeout({ tool, after_ms: Duration.toMillis(limit) }),
    })

/** Decodes a Layer's options as strictly as a policy is decoded. */
export const decodeSettings = <A, I>(
  adapter: string,
  schema: Schema.Schema<A, I>,
  options: NoInfer<I>,
): Effect.Effect<A, InvalidSettings> =>
  Effect.mapError(
    Schema.decode(schema, { onExcessProperty: "error", errors: "all" })(options),
    (error) => new InvalidSettings({ adapter, problem: describe(error) }),
  )
