/**
 * An agent starts both its hooks and its MCP servers, so their ancestors tell which of them belong together. Unlike
 * anything in a message, that is not for the model or a server to choose.
 */

import { readFileSync } from "node:fs"
import { createRequire } from "node:module"
import { hostname } from "node:os"
import * as Effect from "effect/Effect"

export interface ProcessInfo {
  readonly parent: number
  readonly name: string
  /** Tells it from an earlier process with the same id. */
  readonly started: string
}

/** Throws if there is no such process. */
export type ProcessReader = (pid: number) => ProcessInfo

const fromProc: ProcessReader = (pid) => {
  const stat = readFileSync(`/proc/${pid}/stat`, "utf8")
  const nameEnd = stat.lastIndexOf(")")
  const fields = stat.slice(nameEnd + 2).split(" ")
  return { parent: Number(fields[1]), name: stat.slice(stat.indexOf("(") + 1, nameEnd), started: fields[19] ?? "" }
}

export const fromPs: ProcessReader = (pid) => {
  // It is slow to load, and Linux does not need it.
  const { execFileSync }: typeof import("node:child_process") = createRequire(import.meta.url)("node:child_process")
  const line = execFileSync("/bin/ps", ["-o", "ppid=", "-o", "lstart=", "-o", "comm=", "-p", String(pid)], {
    encoding: "utf8",
    stdio: "pipe",
    env: { LC_ALL: "C", TZ: "UTC" },
  })
  const [parent, ...words] = line.trim().split(/\s+/)
  return { parent: Number(parent), name: words.slice(5).join(" "), started: words.slice(0, 5).join(" ") }
}

/** Programs that stand between an agent and a command in its settings. `npx` calls itself `npm exec ...`. */
const LAUNCHER = /^(?:\S*\/)?(?:(?:a|ba|da|k|z|fi)?sh|env|npm|npx|pnpm|yarn|bunx|volta|mise)(?: |$)/

/** Names the nearest ancestor of `pid` that is not a shell or a launcher, or gives nothing if that cannot be read. */
export const agentOf = (
  pid: number,
  read: ProcessReader = process.platform === "linux" ? fromProc : fromPs,
): Effect.Effect<string | undefined> =>
  Effect.try(() => {
    for (let ancestor = read(pid).parent; ancestor > 0; ) {
      const { parent, name, started } = read(ancestor)
      if (!LAUNCHER.test(name)) return `${hostname()} ${ancestor} ${started}`
      ancestor = parent
    }
    return undefined
  }).pipe(Effect.orElseSucceed(() => undefined))

export const isRunning = (pid: number): Effect.Effect<boolean> =>
  Effect.isSuccess(Effect.try(() => process.kill(pid, 0)))
