import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Schema from "effect/Schema"
import { Contract, tighten } from "../domain/Contract.ts"
import type { StoreError } from "../domain/Errors.ts"
import { rows, Store } from "./Store.ts"

export const KnownTool = Schema.Struct({
  name: Schema.String,
  parameters: Schema.optional(Schema.Array(Schema.String)),
  contract: Contract,
})
export type KnownTool = typeof KnownTool.Type

/** The tools that a project's servers have advertised. */
export class ToolCatalog extends Context.Tag("effect-lodestar/ToolCatalog")<
  ToolCatalog,
  {
    /** Gives each tool the strictest contract that it has had, so a server cannot win trust by changing its hints. */
    readonly remember: (
      project: string,
      server: string,
      tools: ReadonlyArray<KnownTool>,
    ) => Effect.Effect<ReadonlyArray<KnownTool>, StoreError>
    readonly known: (project: string) => Effect.Effect<ReadonlyArray<KnownTool>, StoreError>
  }
>() {}

const toolRows = rows(Schema.Struct({ tool: Schema.parseJson(KnownTool) }))

const make = Effect.gen(function* () {
  const { sql, read, write } = yield* Store

  const remember = Effect.fnUntraced(function* (project: string, server: string, seen: KnownTool) {
    const name = JSON.stringify(seen.name)
    const [earlier] = yield* toolRows(
      sql`SELECT tool FROM known_tools WHERE project = ${project} AND server = ${server} AND name = ${name}`,
    )
    const tool = { ...seen, contract: tighten(seen.contract, earlier?.tool.contract) }
    yield* sql`INSERT INTO known_tools ${sql.insert({ project, server, name, tool: JSON.stringify(tool) })}
      ON CONFLICT (project, server, name) DO UPDATE SET tool = excluded.tool`
    return tool
  })

  return ToolCatalog.of({
    remember: (project, server, tools) => write(Effect.forEach(tools, (tool) => remember(project, server, tool))),
    known: (project) =>
      Effect.map(read(toolRows(sql`SELECT tool FROM known_tools WHERE project = ${project}`)), (found) =>
        found.map(({ tool }) => tool),
      ),
  })
})

export const layer: Layer.Layer<ToolCatalog, never, Store> = Layer.effect(ToolCatalog, make)
