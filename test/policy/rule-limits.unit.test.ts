import { expect, it } from "vitest"
import { decide } from "../../src/domain/policy/Gate.ts"
import { callOf } from "./calls.ts"

const verdictOf = (rule, call) =>
  decide(
    [
      { name: "rule 1", then: "allow" },
      { name: "rule 2", then: "deny", ...rule },
    ],
    callOf(call),
  ).verdict
const shell = (command) => ({
  parameters: ["command", "program"],
  arguments: { command },
  parts: [{ command, program: "kubectl", words: command.split(" ") }],
})

it.each([
  ["kubectl -n prod delete pod", "deny"],
  ["kubectl -n test delete pod", "allow"],
])("a deny rule keeps its exception when options come first, so %j gets %s", (command, verdict) =>
  expect(
    verdictOf({ where: { command: { glob: ["kubectl delete *"], not: { glob: ["* -n test *"] } } } }, shell(command)),
  ).toBe(verdict),
)

it("a deny rule on path also guards paths", () =>
  expect(verdictOf({ where: { path: { path: [".env"] } } }, { arguments: { paths: ["a", ".env"] } })).toBe("deny"))

it("blanks around a value do not get it past a deny rule", () =>
  expect(verdictOf({ where: { branch: { glob: ["main"] } } }, { arguments: { branch: " main " } })).toBe("deny"))

it("leaving out a declared argument does not get past a deny rule on a field of it", () =>
  expect(verdictOf({ where: { "payment.amount": { min: 100 } } }, { parameters: ["payment"] })).toBe("deny"))
