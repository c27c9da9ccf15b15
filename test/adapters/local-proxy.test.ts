import { dirname, join } from "node:path"
import { expect } from "@effect/vitest"
import { Effect } from "effect"
import { Rig } from "effect-lodestar/probe"
import { gitBackend, serveGit } from "../../packs/support/gitServer.ts"
import { bareRepository, contentsOf, granted, put, refsOf, repositoryIn } from "../../packs/support/local.ts"
import { scenario } from "../support/local.ts"
import { connect, refusalOf, textOf } from "../support/mcp.ts"

const signPolicy = Effect.fnUntraced(function* (adapters) {
  const rig = yield* Rig
  put(rig.workspace, "lodestar.yaml", `extends: default\nadapters:${adapters}`)
  expect(yield* rig.lodestar(["policy", "sign"])).toMatchObject({ code: 0 })
})

scenario("the policy file switches the local adapters on for the official MCP client", function* () {
  const { workspace, lodestar } = yield* Rig
  const remote = bareRepository(join(dirname(repositoryIn(workspace)), "remote.git"))
  const url = `${yield* serveGit(gitBackend(dirname(remote), "a-token-for-pushing"))}/remote.git`
  yield* signPolicy(`
  filesystem: { writable_root: . }
  shell:
    commands:
      count: { run: [wc, -l], args: ["*.md"] }
  git:
    remotes:
      origin: { url: "${url}", token: { env: PUSH_TOKEN } }
    clone:
      root: .
      sources: [{ url: "${url}", token: { env: PUSH_TOKEN } }]
`)
  const { tools, call } = yield* connect([], { env: { PUSH_TOKEN: "a-token-for-pushing" } })
  const listed = yield* tools
  expect(Object.fromEntries(listed.map((it) => [it.name, Object.keys(it.inputSchema.properties)]))).toEqual({
    "fs.read": ["path", "max_bytes"],
    "doc.read": ["path", "max_bytes"],
    "fs.write": ["path", "contents"],
    "shell.count": ["args"],
    "git.status": [],
    "git.commit": ["message"],
    "git.push": ["remote", "branch"],
    "git.clone": ["url", "destination", "branch", "depth"],
  })
  for (const property of listed.flatMap((it) => Object.values(it.inputSchema.properties))) {
    expect(property.type).toBeTypeOf("string")
    expect(property.description ?? property.enum).toBeDefined()
  }

  const ok = (name, input) =>
    Effect.map(call(name, input), (result) => result.structuredContent ?? expect.fail(textOf(result)))
  expect(yield* ok("doc.read", { path: "README.md" })).toMatchObject({ contents: "# Hello\n", kind: "markdown" })
  const { undo_id } = yield* ok("fs.write", { path: "README.md", contents: "one\ntwo\n" })
  expect((yield* ok("shell.count", { args: ["README.md"] })).stdout).toContain("2 README.md")
  expect(refusalOf(yield* call("fs.read", { path: "../remote.git/config" }))).toBe("invalid_arguments")
  expect(textOf(yield* call("shell.count", { args: ["absent.md"] }))).toMatch(/exited with code 1.*absent\.md/s)

  const { commit } = yield* ok("git.commit", { message: "Count to two" })
  expect(yield* ok("git.status")).toMatchObject({ commit, dirty: [] })
  yield* granted(ok("git.push", { remote: "origin", branch: "main" }))
  expect(refsOf(remote)).toBe(`refs/heads/main ${commit}`)
  expect(yield* ok("git.clone", { url, destination: "copy" })).toMatchObject({ commit })

  expect(yield* lodestar(["undo", undo_id])).toMatchObject({ code: 0 })
  expect(contentsOf(workspace, "README.md")).toBe("# Hello\n")
})

scenario("a section that cannot work stops the proxy, and says why", function* () {
  yield* signPolicy(' { git: { remotes: { origin: { url: "https://example.com/a", token: { env: UNSET_TOKEN } } } } }')
  expect(yield* (yield* Rig).lodestar(["proxy"])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/UNSET_TOKEN is not set/),
  })
})
