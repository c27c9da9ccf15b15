import { readFileSync } from "node:fs"
import { describe, expect, it } from "vitest"
import { lostNames, namesOf } from "../../scripts/api-names.ts"

const REPORT = `# pkg
Action: Schema
Action: type
Action#id: string
Action#intent?: string | undefined
layer: typeof make

# pkg/probe
Rig: class
Rig#home: string
`

describe("the check of released names", () => {
  const lostBy = (before, after) => lostNames(namesOf(REPORT).join("\n"), REPORT.replace(before, after))

  it.each([
    ["a removed function", "layer: typeof make\n", "", ["pkg layer"]],
    ["a renamed member", "Action#id", "Action#key", ["pkg Action#id"]],
    ["a removed optional member", "Action#intent?: string | undefined\n", "", ["pkg Action#intent"]],
    ["a value of which only the type is left", "Action: Schema\n", "", ["pkg Action"]],
    ["a type of which only the value is left", "Action: type\n", "", ["pkg type Action"]],
    ["a class that became an interface", "Rig: class", "Rig: type", ["pkg/probe Rig"]],
    [
      "a name that moved to another module",
      "layer: typeof make\n\n# pkg/probe",
      "# pkg/probe\nlayer: typeof make",
      ["pkg layer"],
    ],
  ])("reports %s", (_, before, after, lost) => expect(lostBy(before, after)).toEqual(lost))

  it.each([
    ["a new name", "Rig: class", "Added: number\nRig: class"],
    ["a member that became optional", "Action#id:", "Action#id?:"],
    ["a wider type", "Rig#home: string", "Rig#home: string | URL"],
    ["CRLF line ends", /\n/g, "\r\n"],
  ])("accepts %s", (_, before, after) => expect(lostBy(before, after)).toEqual([]))
})

it("api.txt has every name that was released", () => {
  const released = readFileSync("api-released.txt", "utf8")
  expect(released).toContain("effect-lodestar Kernel.call\n")
  expect(lostNames(released, readFileSync("api.txt", "utf8"))).toEqual([])
})
