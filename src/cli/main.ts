#!/usr/bin/env node
// Loading Effect takes longer than starting Node, so this file imports none of it.
import { fileURLToPath } from "node:url"
import { loadCached } from "./Cached.ts"
import { isHelp, OVERVIEW } from "./Subcommands.ts"
import { VERSION } from "./Version.ts"

// A reader that has seen enough, such as `head`, closes the pipe. That is no failure.
process.stdout.on("error", () => {})

const loadBundle = (name: string): unknown => loadCached(fileURLToPath(new URL(name, import.meta.url)))

const runHook = (words: ReadonlyArray<string>): void => {
  // The hook shows no stack trace, and Effect formats one as it loads.
  Error.stackTraceLimit = 0
  try {
    const hook = loadBundle("hook.cjs") as typeof import("./Hook.ts")
    hook.run(words)
  } catch (cause) {
    // An agent lets the call run after any other exit code.
    console.error(`lodestar: The hook could not start, so the call is blocked. Install Lodestar again. ${cause}`)
    process.exit(2)
  }
}

const [name = "--help", ...words] = process.argv.slice(2)
if (name === "hook" && !words.some(isHelp)) runHook(words)
else if (name === "--version") console.log(VERSION)
else if (isHelp(name) || name === "--") console.log(OVERVIEW)
else loadBundle("command.cjs")
