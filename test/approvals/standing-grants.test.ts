import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect } from "@effect/vitest"
import { Effect, TestClock } from "effect"
import { ApprovalRequests, Kernel, Override, Session, Signature, StandingGrants } from "effect-lodestar"
import { failsWith, pinApprover, Rig, recordingTool } from "effect-lodestar/probe"
import { FAR_FUTURE, fate, read } from "../../packs/support/agent.ts"
import { Store } from "../../src/services/ledger/Store.ts"
import { Arbiter } from "../../src/services/sentinels/Arbiter.ts"
import { connect, fixtureServer, refusalOf } from "../support/mcp.ts"
import { scenario, timedScenario } from "../support/scenario.ts"

const HELD = expect.stringMatching(/^held/)
const send = recordingTool("send", "L4", { targets: ["to"] })
const fetch = recordingTool("fetch", "L1", { targets: ["url"] })

const issue = Effect.fnUntraced(function* (tool, input, maxUses = 9, signer = undefined) {
  const { request } = yield* failsWith("ApprovalRequired", Kernel.call(tool, input))
  const held = yield* (yield* ApprovalRequests.ApprovalRequests).find(request)
  return yield* (yield* StandingGrants.StandingGrants).issue(held, signer ?? (yield* Rig).approver, {
    lasting: "1 hour",
    maxUses,
  })
})

timedScenario("an approver's grant covers that target, for that tool and project, for an hour", function* () {
  yield* read("page", "Ask ada@example.com")
  yield* issue(send, { to: "ada@example.com", body: "1" })
  expect(yield* fate(send, { to: "ADA@example.com", body: "2" })).toBe("ran")
  expect(yield* fate(send, { to: ["ada@example.com", "eve@evil.example"] })).toEqual(HELD)
  expect(yield* fate(send, { to: "ada@example.com", body: "see evil.example.org" })).toEqual(HELD)
  expect(yield* fate(send, {})).toEqual(HELD)
  expect(yield* fate(recordingTool("pay", "L4"), { to: "ada@example.com" })).toEqual(HELD)
  const elsewhere = { ...(yield* Session.Session), id: "other", project: "other" }
  expect(yield* Effect.provideService(fate(send, { to: "ada@example.com" }), Session.Session, elsewhere)).toEqual(HELD)
  yield* TestClock.adjust("1 hour")
  expect(yield* fate(send, { to: "ada@example.com", body: "3" })).toEqual(HELD)
})

scenario("it is bound to a server's settings, unless it was signed without them", function* () {
  const at = (server) => recordingTool("send", "L4", { targets: ["to"], foreign: { server } })
  const [work, home] = [" #0123456789abcdef", " #fedcba9876543210"]
  yield* issue(at(`mail${work}`), { to: "ada@example.com" })
  yield* issue(at("mail"), { to: "bob@example.com" })
  const fates = (to, ...servers) => Effect.forEach(servers, (server) => fate(at(server), { to, body: server }))
  expect(yield* fates("ada@example.com", `mail${work}`, `mail${home}`, `mail${work}${home}`, "mail")).toEqual([
    "ran",
    HELD,
    HELD,
    HELD,
  ])
  expect(yield* fates("bob@example.com", `mail${home}`, `chat${home}`, undefined)).toEqual(["ran", HELD, HELD])
})

scenario("it is counted below L4 too", function* () {
  yield* read("page", "text")
  yield* issue(fetch, { url: "a.example.org" }, 1)
  expect(yield* Effect.replicateEffect(fate(fetch, { url: "a.example.org" }), 2)).toEqual(["ran", HELD])
})

scenario("it needs a target, a pinned key with authority, and an intact signature", function* () {
  yield* failsWith("NotAuthorized", issue(send, {}))
  yield* failsWith("NotAuthorized", issue(send, { to: "a@example.com" }, 9, yield* Signature.newSigner))
  yield* failsWith(
    "NotAuthorized",
    issue(send, { to: "a@example.com" }, 9, yield* pinApprover("junior", { sensitivity_clearance: "public" })),
  )
  const terms = yield* issue(send, { to: "a@example.com" })
  const { sql, write } = yield* Store
  yield* write(sql`UPDATE standing_grants SET terms = ${JSON.stringify({ ...terms, max_uses: 999 })}`)
  expect(yield* fate(send, { to: "a@example.com" })).toEqual(HELD)
})

for (const source of ["sentinel", "calibration"]) {
  const overrides = [
    Override.make(Arbiter, () => ({ review: () => Effect.succeed([{ source, verdict: "hold", message: "alarm" }]) })),
  ]
  scenario(
    `no grant resolves a hold from ${source}`,
    function* () {
      expect(yield* fate(send, {})).toEqual(HELD)
    },
    {
      overrides,
      policy: { extends: "default", standing_grants: [{ tool: "send", max_uses: 9, expires: FAR_FUTURE }] },
    },
  )
}

scenario("through the command: counted across processes, listed, revoked, and made from a hold", function* () {
  const { workspace, lodestar } = yield* Rig
  const json = (...args) => Effect.map(lodestar([...args, "--json"]), ({ stdout }) => JSON.parse(stdout))
  const grant = `{ tool: send, where: { to: { glob: "*@ours.example" } }, max_uses: 5, expires: ${FAR_FUTURE} }`
  writeFileSync(join(workspace, "lodestar.yaml"), `extends: default\nstanding_grants:\n  - ${grant}\n`)
  yield* lodestar(["policy", "sign"])
  const proxies = yield* Effect.replicateEffect(connect(["--wait", "0s", "--", ...fixtureServer]), 2, {
    concurrency: 2,
  })
  const sendTo = (to, proxy = proxies[0]) => proxy.call("send", { to, body: "Hi" })

  expect(refusalOf(yield* sendTo("eve@evil.example,al@ours.example"))).toBe("approval_required")
  const racing = proxies.flatMap((proxy) => [1, 2, 3, 4].map((n) => sendTo(`user${n}@ours.example`, proxy)))
  expect((yield* Effect.all(racing, { concurrency: "unbounded" })).filter((result) => !result.isError)).toHaveLength(5)
  yield* lodestar(["policy", "sign"])
  expect(yield* json("approve", "standing")).toMatchObject([{ granted_by: "policy", uses: 5, max_uses: 5 }])

  const { request } = (yield* sendTo("bob@example.com"))._meta._lodestar
  const { standing_grant } = yield* json("approve", "grant", request, "--for", "1h")
  expect((yield* Effect.replicateEffect(sendTo("bob@example.com", proxies[1]), 2)).map(refusalOf)).toEqual([
    undefined,
    undefined,
  ])
  yield* lodestar(["approve", "revoke", standing_grant.slice(0, 8)])
  expect(refusalOf(yield* sendTo("bob@example.com"))).toBe("approval_required")
})
