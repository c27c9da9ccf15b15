/**
 * A shape is the part of a tool's input or output schema that a policy can refer to: the names of its fields, and the
 * values of its enums. It lets a misspelt name be found, whether the schema is Effect's or a server's JSON Schema.
 */

import * as Schema from "effect/Schema"
import * as SchemaAST from "effect/SchemaAST"
import * as Json from "../shared/Json.ts"

/** A list has the shape of its items, as a dotted field passes through lists. */
export interface Shape {
  /** Empty for a scalar, and absent where there may be any field. */
  readonly fields?: { readonly [name: string]: Shape } | undefined
  /** Present where only these values are allowed. */
  readonly values?: ReadonlyArray<Json.Json> | undefined
}

export const Shape: Schema.Schema<Shape> = Schema.Struct({
  fields: Schema.optional(Schema.Record({ key: Schema.String, value: Schema.suspend(() => Shape) })),
  values: Schema.optional(Schema.Array(Json.Json)),
})

const ANYTHING: Shape = {}
const SCALAR: Shape = { fields: {} }
const NOTHING: Shape = { fields: {}, values: [] }
/** Below this depth, anything may be there. */
const MAX_DEPTH = 12

const union = (shapes: ReadonlyArray<Shape>): Shape => {
  const byName = new Map<string, Array<Shape>>()
  for (const [name, shape] of shapes.flatMap(({ fields = {} }) => Object.entries(fields))) {
    byName.set(name, [...(byName.get(name) ?? []), shape])
  }
  return {
    fields: shapes.every(({ fields }) => fields !== undefined)
      ? Object.fromEntries(Array.from(byName, ([name, members]) => [name, union(members)]))
      : undefined,
    values: shapes.every(({ values }) => values !== undefined)
      ? shapes.flatMap(({ values = [] }) => values)
      : undefined,
  }
}

const fromAst = (ast: SchemaAST.AST, depth: number): Shape => {
  if (depth > MAX_DEPTH) return ANYTHING
  const inner = (child: SchemaAST.AST): Shape => fromAst(child, depth + 1)
  switch (ast._tag) {
    case "TypeLiteral":
      // To Effect, a struct with no fields is any value.
      return ast.indexSignatures.length > 0 || ast.propertySignatures.length === 0
        ? ANYTHING
        : { fields: Object.fromEntries(ast.propertySignatures.map(({ name, type }) => [String(name), inner(type)])) }
    case "TupleType":
      return union([...ast.elements, ...ast.rest].map(({ type }) => inner(type)))
    case "Union":
      return union(ast.types.map(inner))
    case "Literal":
      return typeof ast.literal === "bigint" ? SCALAR : { ...SCALAR, values: [ast.literal] }
    case "Enums":
      return { ...SCALAR, values: ast.enums.map(([, value]) => value) }
    case "UndefinedKeyword":
    case "NeverKeyword":
      return NOTHING
    case "StringKeyword":
    case "TemplateLiteral":
    case "NumberKeyword":
    case "BooleanKeyword":
      return SCALAR
    default:
      return ANYTHING
  }
}

export const fromSchema = (schema: Schema.Schema.AnyNoContext): Shape => fromAst(SchemaAST.encodedAST(schema.ast), 0)

const SCALAR_TYPES: ReadonlyArray<Json.Json | undefined> = ["string", "number", "integer", "boolean"]

/** References are not followed, so anything may be behind one. */
export const fromJsonSchema = (schema: Json.Json | undefined, depth = 0): Shape => {
  if (!Json.isObject(schema) || depth > MAX_DEPTH) return ANYTHING
  const inner = (child: Json.Json | undefined): Shape => fromJsonSchema(child, depth + 1)
  const { type, properties, items, additionalProperties, patternProperties, allOf } = schema
  const branches = schema.anyOf ?? schema.oneOf
  if (Json.isList(schema.enum)) return { ...SCALAR, values: schema.enum }
  if (schema.const !== undefined) return { ...SCALAR, values: [schema.const] }
  if (Json.isList(branches)) return properties === undefined ? union(branches.map(inner)) : ANYTHING
  if (type === "array") return inner(items)
  if (type === "null") return NOTHING
  if (SCALAR_TYPES.includes(type)) return SCALAR
  if (!Json.isObject(properties) || additionalProperties || patternProperties || allOf) return ANYTHING
  return { fields: Object.fromEntries(Object.entries(properties).map(([name, child]) => [name, inner(child)])) }
}

/** What is known of a tool's arguments. Where its shape is open, the names that it lists are still the ones to use. */
export const ofArguments = (parameters: ReadonlyArray<string> | undefined, { fields }: Shape = ANYTHING): Shape => ({
  fields: fields ?? (parameters && Object.fromEntries(parameters.map((name) => [name, ANYTHING]))),
})

/** The shape of a dotted field, or undefined if there is surely no such field. Arguments match in any letter case. */
export const at = (shape: Shape, field: string, keys: "exact" | "any case" = "any case"): Shape | undefined => {
  const fold = (name: string): string => (keys === "exact" ? name : name.toUpperCase())
  return field.split(".").reduce<Shape | undefined>((parent, key) => {
    if (parent?.fields === undefined) return parent && ANYTHING
    return Object.entries(parent.fields).find(([name]) => fold(name) === fold(key))?.[1]
  }, shape)
}

/** Every dotted field. */
export const namesIn = ({ fields = {} }: Shape): Array<string> =>
  Object.entries(fields).flatMap(([name, child]) => [name, ...namesIn(child).map((rest) => `${name}.${rest}`)])

/** The shapes that an item of a result may have: the whole, and every part of it. */
export const itemsOf = (output: Shape): Array<Shape> => {
  const within = (shape: Shape): Array<Shape> => [shape, ...Object.values(shape.fields ?? {}).flatMap(within)]
  // A text may hold JSON of any shape, whether it is bare, in a wrapper, or in MCP's content blocks.
  const isText = /^(?:result|content|text|output)?$|(?:^| )content\.type(?: |$)/.test(namesIn(output).join(" "))
  return isText ? [ANYTHING] : within(output)
}
