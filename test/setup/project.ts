import { execFile } from "node:child_process"
import * as fs from "node:fs"
import { tmpdir } from "node:os"
import { dirname, join, relative, resolve } from "node:path"
import { onTestFinished } from "vitest"
import { fixtureServer } from "../support/mcp.ts"

export const BIN = resolve("dist/bin/lodestar.js")

/** An entry for the fixture server. Given a file, the server notes there each message that it gets. */
export const fixture = (...journal) => ({ command: fixtureServer[0], args: [fixtureServer[1], ...journal] })

/** A server that lists these tools, and does nothing else. */
export const listing = (...tools) => ({
  command: process.execPath,
  args: [resolve("test/setup/listing-server.mjs"), JSON.stringify(tools)],
})

const execute = (program, args, options, input = "") =>
  new Promise((done) => {
    const child = execFile(program, args, options, (error, stdout, stderr) =>
      done({ code: error?.code ?? 0, stdout, stderr }),
    )
    child.stdin.on("error", () => {}).end(input)
  })

/** A project with these files, a home folder, and a state folder. All three paths need quoting. */
export const project = (files = {}) => {
  const base = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "lodestar o'setup ")))
  onTestFinished(() => fs.rmSync(base, { recursive: true }))
  const [root, home, state] = ["project", "home", "state"].map((name) => join(base, name))
  for (const folder of [root, home]) fs.mkdirSync(folder)
  const env = { PATH: process.env.PATH, HOME: home, LODESTAR_HOME: state, LODESTAR_RESIDENT: "off" }
  const pathOf = (name) => (name.startsWith("~/") ? join(home, name.slice(2)) : resolve(root, name))
  const write = (name, content) => {
    fs.mkdirSync(dirname(pathOf(name)), { recursive: true })
    fs.writeFileSync(pathOf(name), typeof content === "string" ? content : `${JSON.stringify(content, null, 2)}\n`)
  }
  const read = (name) => fs.readFileSync(pathOf(name), "utf8")
  const json = (name) => JSON.parse(read(name))
  for (const [name, content] of Object.entries(files)) write(name, content)
  const run = (args, more = {}, cwd = root) =>
    execute(process.execPath, [BIN, ...args], { cwd, env: { ...env, ...more } })
  return {
    ...{ base, root, state, env, pathOf, write, read, json, run },
    has: (name) => fs.existsSync(pathOf(name)),
    update: (name, change) => {
      const value = json(name)
      change(value)
      write(name, value)
    },
    init: (...args) => run(["init", "--yes", ...args]),
    git: (...args) => execute("git", args, { cwd: root, env }),
    /** Runs a hook's line as an agent does, with none of the variables that init had. */
    shell: (line, event) =>
      execute("sh", ["-c", line], { cwd: root, env: { PATH: "/usr/bin:/bin", HOME: home } }, JSON.stringify(event)),
    doctor: async (...args) => {
      const { code, stdout } = await run(["doctor", "--json", ...args])
      const { findings } = JSON.parse(stdout)
      const lines = (status) =>
        findings.filter((it) => it.status === status).map((it) => `${it.message} ${it.mend ?? ""}`)
      return { code, faults: lines("fault"), warnings: lines("warning"), fine: lines("ok") }
    },
    /** Every file's text and every folder, by name. */
    snapshot: (folder = root) =>
      Object.fromEntries(
        fs.readdirSync(folder, { recursive: true, withFileTypes: true }).map((it) => {
          const file = join(it.parentPath, it.name)
          return [relative(folder, file), it.isFile() ? fs.readFileSync(file, "utf8") : "not a file"]
        }),
      ),
  }
}

export const gateOf = (settings, event = "PreToolUse") => settings.hooks[event].at(-1).hooks[0].command
