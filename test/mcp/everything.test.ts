import { expect } from "@effect/vitest"
import * as V2 from "@modelcontextprotocol/client"
import { StdioClientTransport as V2Stdio } from "@modelcontextprotocol/client/stdio"
import { Client as V1Client } from "@modelcontextprotocol/sdk/client/index.js"
import { StdioClientTransport as V1Stdio } from "@modelcontextprotocol/sdk/client/stdio.js"
import { StreamableHTTPClientTransport as V1Http } from "@modelcontextprotocol/sdk/client/streamableHttp.js"
import { ResultSchema } from "@modelcontextprotocol/sdk/types.js"
import { Effect } from "effect"
import { events, Rig } from "effect-lodestar/probe"
import { vi } from "vitest"
import { everythingServer, fixture, httpProxy, listening, signPolicy } from "../support/mcp.ts"
import { scenario } from "../support/scenario.ts"

const capabilities = { sampling: {}, elicitation: { form: {}, url: {} }, roots: { listChanged: true } }
const info = { name: "comparer", version: "1" }

const CLIENTS = {
  1: { make: () => new V1Client(info, { capabilities }), Stdio: V1Stdio, Http: V1Http },
  2: {
    make: () => new V2.Client(info, { capabilities, versionNegotiation: { mode: "auto" } }),
    Stdio: V2Stdio,
    Http: V2.StreamableHTTPClientTransport,
  },
}

const REPLIES = {
  "sampling/createMessage": { role: "assistant", model: "scripted", content: { type: "text", text: "A sample" } },
  "elicitation/create": { action: "accept", content: { name: "Ada" } },
  "roots/list": { roots: [{ uri: "file:///srv/project", name: "project" }] },
}

const CALLS = {
  echo: { message: "héllo \u0000 😀" },
  "get-annotated-message": { messageType: "error", includeImage: true },
  "get-env": {},
  "get-resource-links": { count: 4 },
  "get-resource-reference": { resourceId: 3 },
  "get-structured-content": { location: "Chicago" },
  "get-sum": { a: 1.5, b: -2 },
  "get-tiny-image": {},
  "gzip-file-as-resource": { name: "a.gz", data: "data:text/plain,hello" },
  "get-roots-list": {},
  "trigger-elicitation-request": {},
  "trigger-url-elicitation": { url: "http://127.0.0.1:1/never-opened", elicitationId: "e1" },
  "trigger-sampling-request": { prompt: "Say something" },
  "trigger-long-running-operation": { duration: 0.3, steps: 3 },
  "simulate-research-query": { topic: "only runs as a task" },
}
const TOGGLES = ["toggle-simulated-logging", "toggle-subscriber-updates"]

/** Clocks and random ids, which differ between any two runs. */
const steady = (value) =>
  JSON.parse(
    JSON.stringify(value ?? null)
      .replace(/"blob":"(UmVzb3VyY2U[^"]+)"/g, (_, blob) => `"blob":${JSON.stringify(atob(blob))}`)
      .replace(/\d{4}-\d\d-\d\dT[\d:.]+Z|\d\d?:\d\d:\d\d/g, "TIME")
      .replace(/\b[0-9a-f]{32}\b|[0-9a-f-]{36}|(?<=session )undefined/g, "ID"),
  )

/** Every method, with all that the server answered, asked and announced. */
const tour = async (version, target) => {
  const { make, Stdio, Http } = CLIENTS[version]
  const client = make()
  const seen = {}
  const heard = []
  const transport = target.url ? new Http(new URL(target.url)) : new Stdio({ ...target, stderr: "ignore" })
  client.fallbackRequestHandler = async ({ method }) => REPLIES[method]
  await client.connect(transport)
  // Below the client, which drops a progress report that arrives together with its result.
  const { onmessage } = transport
  transport.onmessage = (message, extra) => {
    if (message.method !== undefined) heard.push({ method: message.method, params: message.params })
    onmessage(message, extra)
  }
  const heardOf = (method) => heard.filter((it) => it.method === method).map(({ params }) => params)
  const hear = (method) => vi.waitUntil(() => heardOf(method).length, 30_000)
  const ask = async (method, params = undefined, options = undefined) => {
    const answer = await client
      .request({ method, params }, ResultSchema, options)
      .catch(({ code, message, data }) => ({ code, message, data }))
    seen[`${Object.keys(seen).length} ${method} ${params?.name ?? ""}`] = steady(answer)
    return answer
  }
  try {
    seen.greeting = [client.getServerVersion(), client.getServerCapabilities(), client.getInstructions()]
    await ask("ping")
    const { tools } = await ask("tools/list")
    expect(tools.map(({ name }) => name).sort()).toEqual([...Object.keys(CALLS), ...TOGGLES].sort())
    await hear("notifications/message")
    for (const [name, input] of Object.entries(CALLS)) {
      const answer = await ask("tools/call", { name, arguments: input, _meta: { progressToken: name } })
      expect(JSON.stringify(answer), name).not.toContain("_lodestar")
      if (name === "get-env") seen[Object.keys(seen).at(-1)] = JSON.parse(answer.content[0].text).MARK
    }
    await ask("tools/call", {
      name: "trigger-url-elicitation",
      arguments: { ...CALLS["trigger-url-elicitation"], errorPath: true },
    })

    const { resources } = await ask("resources/list")
    await ask("resources/templates/list")
    const dynamic = ["text/1", "blob/2", "text/none"].map((it) => `demo://resource/dynamic/${it}`)
    for (const uri of [...resources.map((it) => it.uri), ...dynamic, "demo://absent"])
      await ask("resources/read", { uri })
    await ask("prompts/list")
    await ask("prompts/get", { name: "simple-prompt" })
    await ask("prompts/get", { name: "args-prompt", arguments: { city: "Oslo" } })
    await ask("prompts/get", { name: "resource-prompt", arguments: { resourceType: "Text", resourceId: "1" } })
    await ask("prompts/get", { name: "absent" })
    const completing = (ref, name, value) => ask("completion/complete", { ref, argument: { name, value } })
    await completing({ type: "ref/prompt", name: "completable-prompt" }, "department", "E")
    await completing({ type: "ref/resource", uri: "demo://resource/dynamic/text/{resourceId}" }, "resourceId", "1")
    await ask("vendor/unknown")

    const { task } = await ask("tools/call", {
      name: "simulate-research-query",
      arguments: { topic: "tides" },
      task: {},
    })
    await ask("tasks/result", { taskId: task.taskId })
    await ask("tasks/get", { taskId: task.taskId })
    await ask("tasks/list")
    await ask("tasks/cancel", { taskId: task.taskId })

    const asked = heardOf("roots/list").length
    await client.notification({ method: "notifications/roots/list_changed" })
    await vi.waitUntil(() => heardOf("roots/list").length > asked, 30_000)
    await ask("logging/setLevel", { level: "debug" })
    await ask("resources/subscribe", { uri: dynamic[0] })
    for (const name of TOGGLES) await ask("tools/call", { name, arguments: {} })
    await hear("notifications/resources/updated")
    for (const name of TOGGLES) await ask("tools/call", { name, arguments: {} })
    await ask("resources/unsubscribe", { uri: dynamic[0] })

    const abort = new AbortController()
    const slow = { name: "trigger-long-running-operation", arguments: { duration: 60, steps: 600 } }
    await ask("tools/call", slow, { signal: abort.signal, onprogress: () => abort.abort("enough") })
    await ask("ping")

    seen.progress = heardOf("notifications/progress").filter(({ total }) => total === 3)
    seen.questions = steady([heardOf("sampling/createMessage"), heardOf("elicitation/create")])
    seen.updated = heardOf("notifications/resources/updated")[0]
    seen.logged = heardOf("notifications/message")[0]
    seen.announced = [...new Set(heard.map(({ method }) => method))].filter((it) => !it.includes("tools/")).sort()
    return seen
  } finally {
    await client.close()
  }
}

const env = { MARK: "passed on" }

for (const version of [1, 2]) {
  for (const [front, back] of [
    ["stdio", "stdio"],
    ["http", "http"],
    version === 1 ? ["http", "stdio"] : ["stdio", "http"],
  ]) {
    scenario(
      `server-everything on ${back} is the same through the proxy on ${front}, to client ${version}`,
      function* () {
        const { launch } = yield* Rig
        yield* signPolicy('extends: default\ntools: { "*": { level: L0 } }\n')
        const [command, ...args] = everythingServer
        // One process each: its sessions share the resources that a tool makes, and remove each other's.
        const remote = listening(fixture("everything-http"), { env })
        const direct = back === "http" ? yield* remote : { command, args, env }
        const naming = back === "http" ? ["--url", (yield* remote).url] : ["--", ...everythingServer]
        const proxied =
          front === "http"
            ? yield* httpProxy(naming, env)
            : { command, args: [launch.bin, "proxy", ...naming], cwd: launch.cwd, env: { ...launch.env, ...env } }
        const [expected, actual] = yield* Effect.promise(() =>
          Promise.all([direct, proxied].map((it) => tour(version, it))),
        )
        expect(actual).toEqual(expected)
        expect([expected.progress.length, expected.questions.flat().length]).toEqual([3, 3])
        expect(JSON.stringify(yield* events("observation.recorded"))).toContain("Research Report: tides")
      },
    )
  }
}
