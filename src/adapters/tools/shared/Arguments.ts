import * as Schema from "effect/Schema"
import type { Pinned } from "../../../domain/kernel/Tool.ts"
import { shorten } from "../../../domain/shared/Text.ts"

// What is never allowed is refused here, so nobody is asked to approve it. `Tool.make` applies the same Schema again
// as the tool starts.

/** A tool's arguments. An unknown one is refused, as a call that lost its `bcc` or `from` is not the one meant. */
export const strict = <Fields extends Schema.Struct.Fields>(fields: Fields): Schema.Struct<Fields> =>
  Schema.Struct(fields).annotations({ parseOptions: { onExcessProperty: "error" } })

/** Text that passes a check, which gives the problem if there is one. */
export const checked = (description: string, problemOf: (text: string) => string | undefined): Schema.Schema<string> =>
  Schema.String.annotations({ description }).pipe(Schema.filter(problemOf))

export const text = (description: string, maxLength: number, minLength = 1): Schema.Schema<string> =>
  Schema.String.pipe(
    Schema.filter(
      ({ length }) =>
        (length >= minLength && length <= maxLength) ||
        `it has ${length} characters, and must have from ${minLength} to ${maxLength}`,
      { description, jsonSchema: { minLength, maxLength } },
    ),
  )

/** One of the operator's values. It is decoded to the operator's spelling, so no other spelling slips past a rule. */
export const oneOf = <Value extends string>(
  noun: string,
  pinned: ReadonlyArray<Value>,
  normalize: (text: string) => string = (value) => value,
): Schema.Schema<Value, string> =>
  Schema.transform(
    Schema.String.annotations({
      jsonSchema: {
        type: "string",
        ...(pinned.length === 0 ? { description: "Leave this out" } : { enum: [...pinned] }),
      },
    }),
    Schema.String.pipe(
      Schema.filter((value): value is Value => pinned.some((pin) => pin === value), {
        message: ({ actual }) =>
          `"${shorten(String(actual), 80)}" is not a pinned ${noun}; use ${pinned.join(", ") || "none"}`,
      }),
    ),
    {
      decode: (value) => pinned.find((pin) => normalize(pin) === normalize(value)) ?? value,
      encode: (value) => value,
    },
  )

/** For a tool's `pinned`. It goes by the argument too, as a link in a message is also a target. */
export const pins =
  (argument: string, values: ReadonlyArray<string>): Pinned =>
  (name, value) =>
    name === argument && values.includes(value)
