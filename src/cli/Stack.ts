import * as Args from "@effect/cli/Args"
import * as HelpDoc from "@effect/cli/HelpDoc"
import * as Options from "@effect/cli/Options"
import * as ValidationError from "@effect/cli/ValidationError"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import { describe } from "../domain/Schemas.ts"
import { printable } from "../domain/Text.ts"
import * as Lodestar from "../layers/Lodestar.ts"

/** An option that is `undefined` when it is not given. */
export const optional = <A>(option: Options.Options<A>, description: string): Options.Options<A | undefined> =>
  option.pipe(Options.withDescription(description), Options.optional, Options.map(Option.getOrUndefined))

export const policyOption = optional(
  Options.text("policy"),
  "A signed policy file. By default the project's lodestar.yaml.",
)

/** For commands that run no tool. They keep working while the project's policy is being edited. */
export const withoutPolicy = <A, E, R>(effect: Effect.Effect<A, E, R>) =>
  Effect.provide(effect, Lodestar.layer({ policy: {} }))

const check = <A, I>(schema: Schema.Schema<A, I>, value: I) =>
  Effect.mapError(Schema.decode(schema)(value), (error) => HelpDoc.p(printable(describe(error))))

/** Decodes an option's value. A bad one is reported in a line, where `Options.withSchema` prints a tree. */
export const optionAs =
  <A, I>(schema: Schema.Schema<A, I>) =>
  (option: Options.Options<I>): Options.Options<A> =>
    Options.mapEffect(option, (value) => Effect.mapError(check(schema, value), ValidationError.invalidValue))

export const argumentAs =
  <A, I>(schema: Schema.Schema<A, I>) =>
  (argument: Args.Args<I>): Args.Args<A> =>
    Args.mapEffect(argument, (value) => check(schema, value))
