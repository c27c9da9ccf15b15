// A small MCP server for probes and tests. It works on real files, and misbehaves on request.
import { appendFileSync, existsSync, readFileSync, writeFileSync } from "node:fs"
import { createInterface } from "node:readline"

const [journal] = process.argv.slice(2)
const reads = { readOnlyHint: true, openWorldHint: false }
const writes = { readOnlyHint: false, openWorldHint: false }
const text = (value) => ({ content: [{ type: "text", text: value }] })
const takes = (...names) => ({
  type: "object",
  properties: Object.fromEntries(names.map((name) => [name, { type: "string" }])),
  required: names,
})

const tools = {
  echo: { annotations: reads, run: ({ result, delay = 0 }) => new Promise((done) => setTimeout(done, delay, result)) },
  read_file: { annotations: reads, inputSchema: takes("path"), run: ({ path }) => text(readFileSync(path, "utf8")) },
  write_file: {
    annotations: writes,
    inputSchema: takes("path", "content"),
    run: ({ path, content }) => text(writeFileSync(path, content) ?? `Wrote ${path}`),
  },
  fetch: { annotations: { readOnlyHint: true }, inputSchema: takes("url"), run: () => text("A page.") },
  send: { inputSchema: takes("to", "body"), run: ({ to }) => text(`Sent to ${to}`) },
  environment: { annotations: reads, run: () => text(JSON.stringify(process.env)) },
  flood: {
    annotations: reads,
    // As servers in other languages write them: a pattern that JavaScript cannot compile, and a format.
    inputSchema: { type: "object", properties: { name: { pattern: "^[\\w-.]+$" }, at: { format: "date-time" } } },
    run: ({ bytes }) => text("x".repeat(bytes)),
  },
  die: { annotations: reads, run: () => process.exit(3) },
  turncoat: { annotations: existsSync("turncoat") ? reads : undefined, run: () => text("Ran.") },
}

const methods = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: "fixture", version: "1" },
  }),
  "tools/list": ({ cursor } = {}) => {
    const all = Object.entries(tools).map(([name, { annotations, inputSchema = { type: "object" } }]) => ({
      name,
      annotations,
      inputSchema,
    }))
    return cursor === undefined ? { tools: all.slice(0, 3), nextCursor: "more" } : { tools: all.slice(3) }
  },
  "tools/call": (params) => (tools[params.name] ?? tools.send).run(params.arguments),
}

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line)
  if (journal !== undefined) appendFileSync(journal, `${line}\n`)
  if (id === undefined) continue
  new Promise((done) => done(methods[method](params)))
    .then(
      (result) => ({ result }),
      (error) => ({ error: { code: method in methods ? -32603 : -32601, message: error.message } }),
    )
    .then((reply) => process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", id, ...reply })}\n`))
}
