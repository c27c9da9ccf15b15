#!/usr/bin/env node
// Loading Effect takes longer than starting Node, so this file imports none of it.
import { OVERVIEW } from "./Subcommands.ts"
import { VERSION } from "./Version.ts"

// A reader that has seen enough, such as `head`, closes the pipe. That is no failure.
process.stdout.on("error", () => {})

const [name = "--help"] = process.argv.slice(2)
if (name === "--version") console.log(VERSION)
else if (["--help", "-h", "--"].includes(name)) console.log(OVERVIEW)
else await import("./Run.ts")
