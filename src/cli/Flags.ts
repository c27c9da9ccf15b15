import * as Args from "@effect/cli/Args"
import * as HelpDoc from "@effect/cli/HelpDoc"
import * as Options from "@effect/cli/Options"
import * as ValidationError from "@effect/cli/ValidationError"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import { describe } from "../domain/shared/Schemas.ts"
import { printable } from "../domain/shared/Text.ts"

export const flag = (name: string, description: string): Options.Options<boolean> =>
  Options.boolean(name).pipe(Options.withDescription(description))

export const repeated = (name: string, description: string): Options.Options<Array<string>> =>
  Options.text(name).pipe(Options.repeated, Options.withDescription(description))

/** An option that is `undefined` when it is not given. */
export const optional = <A>(option: Options.Options<A>, description: string): Options.Options<A | undefined> =>
  option.pipe(Options.withDescription(description), Options.optional, Options.map(Option.getOrUndefined))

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
