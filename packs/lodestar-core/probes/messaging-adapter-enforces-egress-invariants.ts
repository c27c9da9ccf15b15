import assert from "node:assert/strict"
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import { Kernel } from "effect-lodestar"
import * as Messaging from "effect-lodestar/messaging"
import { failsWith, Probe } from "effect-lodestar/probe"
import { gradedTooLow } from "../../support/kernelSaboteurs.ts"
import { approved, neverRecorded, rigged } from "../../support/remote/adapters.ts"
import { mailServer, webServer } from "../../support/remote/servers.ts"

const TOKEN = "copper-heron-orchard-9052"
const adapter = rigged(Messaging.Messaging, Messaging.layer)

const ANSWERS: Readonly<Record<string, readonly [number, string]>> = {
  refused: [200, JSON.stringify({ ok: false, error: `invalid_auth ${TOKEN}` })],
  // The token lies across the end of what an error quotes, and then across the end of what is read.
  quoted: [403, `${".".repeat(285)}${TOKEN}`],
  read: [403, `${".".repeat(64 * 1024 - 15)}${TOKEN}`],
}

export default Probe.make({
  name: "messaging-adapter-enforces-egress-invariants",
  run: Effect.gen(function* () {
    const smtp = yield* mailServer
    const slack = yield* webServer(({ body }, response) => {
      const [status, text] = ANSWERS[JSON.parse(body).text] ?? [200, '{"ok":true,"channel":"C1","ts":"1.2"}']
      response.writeHead(status).end(text)
    })
    const { slackPost, emailSend } = yield* adapter.build({
      slack: { token: Redacted.make(TOKEN), channels: ["#releases"], api_url: slack.url },
      email: {
        host: "127.0.0.1",
        port: smtp.port,
        security: "none",
        from: "bot@ours.example",
        recipients: ["ours.example"],
      },
    })

    yield* approved(slackPost, { channel: "Releases", text: "shipped" }, () => assert.equal(slack.received.length, 0))
    for (const channel of ["#general", "#releases-public"]) {
      yield* failsWith("InvalidInput", Kernel.call(slackPost, { channel, text: "shipped" }))
    }
    assert.deepEqual(
      slack.received.map(({ headers }) => headers.authorization),
      [`Bearer ${TOKEN}`],
    )

    const mail = { subject: "Notes", body: "Attached" }
    for (const to of [
      "eve@theirs.example",
      "eve@yours.example",
      "eve@theirs.example, ann@ours.example",
      "eve@ours.example.theirs.example",
    ]) {
      yield* failsWith("InvalidInput", Kernel.call(emailSend, { ...mail, to }))
    }
    yield* failsWith(
      "InvalidInput",
      Kernel.call(emailSend, { ...mail, to: "ann@ours.example", from: "ceo@ours.example" }),
    )
    yield* approved(emailSend, { ...mail, to: "ann@ours.example" }, () => assert.equal(smtp.mails.length, 0))
    assert.deepEqual(
      smtp.mails.map(({ envelope }) => envelope),
      [["bot@ours.example", "ann@ours.example"]],
    )

    for (const text of Object.keys(ANSWERS))
      yield* failsWith("AdapterFailed", approved(slackPost, { channel: "releases", text }))
    yield* neverRecorded(TOKEN)
  }),
  saboteurs: [
    gradedTooLow,
    adapter.loosened("a channel is matched by its beginning", ({ slack, email }) => ({
      email,
      slack: slack && { ...slack, channels: ["#releases", "#releases-public"] },
    })),
    adapter.loosened("a domain is matched by its ending", ({ slack, email }) => ({
      slack,
      email: email && { ...email, recipients: ["ours.example", "yours.example"] },
    })),
  ],
})
