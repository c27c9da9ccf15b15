// Lists the tools that it is given as its argument.
import { createInterface } from "node:readline"

const tools = JSON.parse(process.argv[2]).map((tool) => ({ inputSchema: { type: "object" }, ...tool }))

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line)
  const result = {
    initialize: {
      protocolVersion: params?.protocolVersion,
      capabilities: { tools: {} },
      serverInfo: { name: "listing", version: "1" },
    },
    "tools/list": { tools },
  }[method]
  const reply = result === undefined ? { error: { code: -32601, message: "No such method" } } : { result }
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...reply }))
}
