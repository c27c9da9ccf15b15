#!/usr/bin/env node
// Loading Effect takes longer than starting Node, so this file imports none of it.
import * as path from "node:path"
import { loadCached } from "./Cached.ts"
import { failClosed, type Guard } from "./FailClosed.ts"
import * as Resident from "./resident/Client.ts"
import { isHelp, OVERVIEW } from "./Subcommands.ts"
import { VERSION } from "./Version.ts"

const loadBundle = (name: string): unknown => loadCached(path.join(__dirname, name))

const loadHook = (guard: Guard): typeof import("./Hook.ts") => {
  // The hook shows no stack trace, and Effect formats one as it loads.
  Error.stackTraceLimit = 0
  try {
    return loadBundle("hook.cjs") as typeof import("./Hook.ts")
  } catch (cause) {
    return guard.fail(`The hook could not start, so the call is blocked. Install Lodestar again. ${cause}`)
  }
}

const runHook = async (words: ReadonlyArray<string>, guard: Guard): Promise<void> => {
  const attempt = await Resident.ask(words)
  if (attempt.kind === "answered") return guard.finish(attempt.answer)
  if (attempt.kind === "lost") return loadHook(guard).lose(words, guard, attempt.event, attempt.problem)
  // By the time that this hook has answered, the state folder exists.
  if (attempt.isAbsent) process.once("exit", (code) => code === 0 && Resident.start())
  loadHook(guard).run(words, guard)
}

const [name = "--help", ...words] = process.argv.slice(2)
if (name === "hook" && !words.some(isHelp)) {
  const guard = failClosed()
  runHook(words, guard).catch(guard.fail)
} else {
  // A reader that has seen enough, such as `head`, closes the pipe. That is no failure.
  process.stdout.on("error", () => {})
  if (name === "--version") console.log(VERSION)
  else if (isHelp(name) || name === "--") console.log(OVERVIEW)
  else loadBundle("command.cjs")
}
