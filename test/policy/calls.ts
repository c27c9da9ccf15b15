// Builds the inputs of the unit tests. It imports little, because `npm run mutate` loads it once for each mutant.
import { complete } from "../../src/domain/kernel/Contract.ts"

export const places = {
  project: "/work",
  workspace: ["/work"],
  userHome: "/home/u",
  links: new Map([
    ["alias", ["/work/.env"]],
    ["docs/out", ["/etc/passwd"]],
  ]),
}

export const callOf = ({ level = "L0", targets = [], untrusted_read = false, ...call } = {}) => ({
  tool: "send",
  arguments: {},
  contract: complete(level),
  places,
  trace: { untrusted_read, targets },
  ...call,
})

export const targetOf = (origin, more = {}) => ({
  argument: "to",
  kind: "address",
  value: "ada@example.com",
  digest: "ada",
  origin,
  ...more,
})
