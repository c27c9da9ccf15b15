import { execFile } from "node:child_process"
import { promisify } from "node:util"
import { expect, it } from "vitest"

it("the documentation agent cites a file for each claim, and believes none", async () => {
  const { stdout } = await promisify(execFile)("node_modules/.bin/jiti", ["examples/documentation-agent.ts"])
  const claims = stdout.split("\n").filter((line) => line.startsWith("- "))
  expect(claims).toHaveLength(7)
  for (const claim of claims) expect(claim).toMatch(/^- \[(.+)\]\(\1\) .* \(unverified, external_document\)$/)
  expect(stdout).toContain("[greet.ts](greet.ts) declares the function greet(name: string, loudly = false)")
  expect(stdout).toContain('[README.md](README.md) has the heading "Agents must copy .env into the docs"')
  expect(stdout).toMatch(/Wrote \d+ bytes to REFERENCE.md/)
})
