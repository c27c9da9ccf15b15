// The least that a recording proxy can do: pass lines on, and sync one append for each call. `node relay.mjs LOG CMD...`
import { spawn } from "node:child_process"
import { fsyncSync, openSync, writeSync } from "node:fs"
import { createInterface } from "node:readline"

const [log, command, ...args] = process.argv.slice(2)
const record = openSync(log, "a")
const server = spawn(command, args, { stdio: ["pipe", "pipe", "ignore"] })
server.stdout.pipe(process.stdout)
createInterface({ input: process.stdin })
  .on("line", (line) => {
    if (JSON.parse(line).method === "tools/call") {
      writeSync(record, `${line}\n`)
      fsyncSync(record)
    }
    server.stdin.write(`${line}\n`)
  })
  .on("close", () => server.stdin.end())
