import { spawn } from "node:child_process"
import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it, onTestFinished } from "@effect/vitest"
import { Effect } from "effect"
import { Rig } from "effect-lodestar/probe"
import { agentOf, fromPs } from "../../src/services/mcp/AgentProcess.ts"
import { connect, connectTo, eventually, fixture, fixtureServer, refusalOf, textOf } from "../support/mcp.ts"
import { scenario } from "../support/scenario.ts"
import { session, signPolicy } from "./support.ts"

const SECRET = "tr0ub4dor-and-3-horses"
const HELD = "approval_required"
const MAIL = { to: "ada@example.org", body: "Hello" }
const flags = ["--except-server", "web", "--except-server", "other"]

/** The fixture server behind the built proxy, whose tools the client has listed. */
const startProxy = (options = [], server = fixtureServer) =>
  Effect.tap(connect(["--wait", "0s", ...options, "--", ...server]), (proxy) => proxy.tools)

/** Gives the kind of refusal, or "ran". With an id, it calls as Claude Code does. */
const send = ({ client }, name, input, id = undefined) =>
  Effect.promise(() =>
    client.callTool({ name, arguments: input, ...(id && { _meta: { "claudecode/toolUseId": id } }) }),
  ).pipe(Effect.map((result) => refusalOf(result) ?? (result.isError ? textOf(result) : "ran")))

/** A conversation whose hook runs in this process, as if the proxy's parent had started it. */
const conversation = (proxy, options = {}) =>
  Effect.map(session("claude-code", { flags, pid: proxy.pid, ...options }), (hook) => {
    const announce = (name, input, id, server = "web") =>
      hook.before(`mcp__${server}__${name}`, input, { tool_use_id: id, mcp_server: { name: server } })
    let count = 0
    /** What the hook says, and what the proxy does once the user has let the call through. */
    const call = Effect.fnUntraced(function* (name, input) {
      const id = `${options.id}-${count++}`
      const { verdict } = yield* announce(name, input, id)
      const outcome = yield* send(proxy, name, input, id)
      yield* hook.after(`mcp__web__${name}`, input, [{ type: "text", text: outcome }], { tool_use_id: id })
      return [verdict, outcome]
    })
    return { ...hook, announce, call }
  })

const readSecret = Effect.fnUntraced(function* (hook, tool = "Read") {
  const file_path = join((yield* Rig).workspace, ".env")
  writeFileSync(file_path, `PASSWORD=${SECRET}\n`)
  yield* hook.use(tool, { file_path }, `PASSWORD=${SECRET}\n`)
})

describe("a call that passes the hook and then the proxy", () => {
  scenario("runs if the prompt named it, and is held if it carries a secret from the agent's own Read", function* () {
    yield* signPolicy({ extends: "coding" })
    const journal = join((yield* Rig).home, "..", "journal")
    const proxy = yield* startProxy([], [...fixtureServer, journal])
    const agent = yield* conversation(proxy, { built: true })
    yield* agent.prompt("Summarise https://docs.example/guide")
    expect(yield* agent.call("fetch", { url: "https://docs.example/guide" })).toEqual(["quiet", "ran"])
    expect(yield* agent.types).toEqual(["action.proposed", "action.approved", "action.completed"])

    yield* readSecret(agent)
    const leak = { url: `https://docs.example/${SECRET}` }
    const asked = yield* agent.announce("fetch", leak, "declined")
    expect(asked).toMatchObject({ verdict: "ask", reason: expect.stringContaining("carries a secret") })
    const headless = yield* conversation(proxy, { env: { CLAUDE_CODE_SESSION_ATTENDED: "0" } })
    expect(yield* headless.call("fetch", leak)).toEqual(["quiet", HELD])
    yield* eventually(Effect.sync(() => proxy.stderr().includes("carries a secret")))
    expect(readFileSync(journal, "utf8") + JSON.stringify(yield* agent.recorded)).not.toContain(SECRET)
  })

  scenario("is asked about once, and the yes covers that call in that conversation", function* () {
    yield* signPolicy({ extends: "coding" })
    const proxy = yield* startProxy()
    const ada = yield* conversation(proxy, { id: "ada" })
    const bob = yield* conversation(proxy, { id: "bob", flags: [...flags, "--no-ask"] })

    expect(yield* ada.call("send", MAIL)).toEqual(["ask", "ran"])
    expect(yield* ada.types).toEqual(
      ["proposed", "pending_approval", "asked", "approved", "completed"].map((it) => `action.${it}`),
    )

    // A yes for a host is remembered, and is shared with the agent's own tools but not with another conversation.
    expect(yield* ada.call("fetch", { url: "https://wiki.example/a" })).toEqual(["ask", "ran"])
    expect(yield* ada.call("fetch", { url: "https://wiki.example/b" })).toEqual(["quiet", "ran"])
    expect(yield* ada.verdict("WebFetch", { url: "https://wiki.example/c" })).toBe("quiet")
    expect(yield* bob.call("fetch", { url: "https://wiki.example/b" })).toEqual(["quiet", HELD])

    // Both make one call at the same moment, and only Ada's prompt named it.
    const page = { url: "https://docs.example/guide" }
    yield* ada.prompt(`Read ${page.url}`)
    yield* Effect.all([ada.announce("fetch", page, "a"), bob.announce("fetch", page, "b")])
    const both = Effect.all([send(proxy, "fetch", page, "b"), send(proxy, "fetch", page, "a")], { concurrency: 2 })
    expect(yield* both).toEqual([HELD, "ran"])

    // Calls that cannot be told apart join neither conversation, and are held even if they are harmless.
    yield* Effect.all([ada.announce("environment", {}, "same"), bob.announce("environment", {}, "same")])
    expect(yield* send(proxy, "environment", {}, "same")).toBe(HELD)

    // No hook announced these.
    expect(yield* send(proxy, "fetch", { url: "https://wiki.example/b" }, "unknown")).toBe(HELD)
    expect(yield* send(proxy, "environment", {}, "unknown")).toBe("ran")

    // The user declines, and the call comes anyway without its id, with another id, or with other arguments.
    yield* ada.announce("send", MAIL, "declined")
    expect(yield* send(proxy, "send", MAIL)).toBe(HELD)
    expect(yield* send(proxy, "send", MAIL, "another")).toBe(HELD)
    expect(yield* send(proxy, "send", { ...MAIL, to: "eve@evil.example" }, "declined")).toBe(HELD)
    expect((yield* ada.recorded).findLast(({ type }) => type === "action.proposed").payload.arguments.to).toMatch(/eve/)

    // A yes is used once.
    yield* ada.announce("send", MAIL, "twice")
    expect(yield* send(proxy, "send", MAIL, "twice")).toBe("ran")
    expect(yield* send(proxy, "send", MAIL, "twice")).toBe(HELD)

    // The id of a declined call comes again, when nobody is asked.
    yield* ada.announce("send", MAIL, "reused")
    yield* (yield* conversation(proxy, { id: "ada", flags: [...flags, "--no-ask"] })).announce("send", MAIL, "reused")
    expect(yield* send(proxy, "send", MAIL, "reused")).toBe(HELD)
  })

  scenario("still meets the proxy's own policy, schemas and check of links", function* () {
    const { workspace } = yield* Rig
    const rules = [
      { tool: "flood", then: "deny" },
      { tool: "write_file", then: "hold" },
      { tool: "environment", then: "hold", authority: { min_trust_baseline: 1 } },
    ]
    yield* signPolicy({ extends: "default", approval_deadline: "30d", rules }, "proxy.yaml")
    const proxy = yield* startProxy(["--policy", join(workspace, "proxy.yaml")])
    const agent = yield* conversation(proxy)
    expect(yield* agent.call("flood", { bytes: 1 })).toEqual(["quiet", "policy_denied"])
    expect(yield* agent.call("environment", {})).toEqual(["quiet", HELD])
    expect((yield* agent.call("send", { to: 1 }))[1]).toBe("invalid_arguments")
    expect(yield* agent.call("write_file", { path: "notes.txt", content: "" })).toEqual(["ask", "ran"])

    const write = { path: join(workspace, "out", "notes.txt"), content: "" }
    const elsewhere = join(workspace, "..", "elsewhere")
    expect((yield* agent.announce("write_file", write, "moved")).verdict).toBe("ask")
    mkdirSync(elsewhere)
    symlinkSync(elsewhere, join(workspace, "out"))
    expect(yield* send(proxy, "write_file", write, "moved")).toBe(HELD)
    expect(existsSync(join(elsewhere, "notes.txt"))).toBe(false)
  })

  scenario("gets no yes that was meant for another server", function* () {
    const web = yield* startProxy()
    const agent = yield* conversation(web)
    yield* agent.announce("send", MAIL, "early")
    const other = yield* startProxy()
    // Until a proxy has claimed a call, nothing says which of the two is `web`.
    expect(yield* agent.call("send", MAIL)).toEqual(["quiet", HELD])
    expect(yield* agent.call("send", MAIL)).toEqual(["ask", "ran"])
    expect((yield* agent.announce("send", MAIL, "second", "other")).verdict).toBe("ask")
    expect(yield* send(other, "send", MAIL, "second")).toBe("ran")
    expect(yield* send(other, "send", MAIL, "early")).toBe(HELD)
  })

  scenario("from Gemini CLI, which gives no id, joins only the conversation of its own process", function* () {
    const { launch } = yield* Rig
    const secondAgent = `const { pid } = child_process.spawn(process.execPath, process.argv.slice(1), { stdio: "inherit" })
      console.error("child", pid)`
    const words = [launch.bin, "proxy", "--wait", "0s", "--", ...fixtureServer]
    const [first, second] = yield* Effect.all(
      [startProxy(), connectTo([process.execPath, "-e", secondAgent, ...words], launch)],
      { concurrency: 2 },
    )
    const ada = yield* session("gemini-cli", { id: "ada", flags, pid: first.pid })
    const bob = yield* session("gemini-cli", {
      id: "bob",
      flags,
      pid: Number(/child \D*(\d+)/.exec(second.stderr())[1]),
    })
    const announce = (hook, tool_name, input) =>
      hook.verdict(`mcp_web_${tool_name}`, input, { mcp_context: { server_name: "web", tool_name } })
    const page = { url: "https://docs.example/guide" }
    yield* ada.prompt(`Read ${page.url}`)
    expect([yield* announce(ada, "fetch", page), yield* announce(bob, "fetch", page)]).toEqual(["quiet", "quiet"])
    expect([yield* send(second, "fetch", page), yield* send(first, "fetch", page)]).toEqual([HELD, "ran"])

    expect(yield* announce(ada, "send", MAIL)).toBe("quiet")
    expect(yield* send(first, "send", MAIL)).toBe(HELD)

    yield* announce(ada, "fetch", page)
    yield* ada.end()
    expect(yield* send(first, "fetch", page)).toBe(HELD)
  })

  scenario("is followed for secrets when it reads a resource", function* () {
    const proxy = yield* startProxy([], fixture("library-server"))
    const agent = yield* conversation(proxy)
    yield* readSecret(agent)
    const uri = `https://docs.example/${SECRET}`
    yield* agent.before("ReadMcpResourceTool", { server: "web", uri }, { tool_use_id: "read" })
    const refusal = yield* Effect.promise(() => proxy.client.readResource({ uri }).catch(String))
    expect(refusal).toContain("carries a secret")
  })
})

describe("the agent's process", () => {
  it.live.each([
    ["this system's own way", undefined],
    ["ps", fromPs],
  ])("is found past a shell, by %s", ([, reader]) =>
    Effect.gen(function* () {
      const direct = spawn("cat")
      const shell = spawn("sh", ["-c", "sh -c 'echo $$; exec cat' || exit 2"])
      onTestFinished(() => [direct, shell].forEach(({ stdin }) => stdin.end()))
      const nested = yield* Effect.async((resume) => {
        shell.stdout.once("data", (pid) => resume(Effect.succeed(Number(pid))))
      })
      const agent = yield* agentOf(direct.pid, reader)
      expect(agent).toContain(` ${process.pid} `)
      expect(yield* agentOf(nested, reader)).toBe(agent)
      expect(yield* agentOf(2 ** 30, reader)).toBeUndefined()
    }),
  )
})
