import { execFileSync } from "node:child_process"
import { readFileSync } from "node:fs"
import { join } from "node:path"
import { text } from "node:stream/consumers"
import { expect, it } from "@effect/vitest"
import { Context, Effect, Layer, Schedule } from "effect"
import { ApprovalResolver, Kernel } from "effect-lodestar"
import { failsWith, Rig } from "effect-lodestar/probe"
import { SMTPServer } from "smtp-server"
import { world } from "./world.ts"

export const resolver = ApprovalResolver.layer({ name: "tester", resolve: () => Effect.succeed({ kind: "granted" }) })

/** A test in a Lodestar of its own, where every hold is granted. */
export const scenario = (name, body, layer = world) =>
  it.live(name, () => Effect.provide(Effect.scoped(Effect.gen(body)), layer({ resolver })))

export const build = (tag, layer) => Effect.map(Layer.build(layer), (context) => Context.get(context, tag))

/** Gives the error, which must have this tag and a message that holds this text. */
export const expectFailure = (tag, text, effect) =>
  Effect.tap(failsWith(tag, effect), (error) => expect(error.message).toContain(text))

export const callFails = (tag, text, tool, input) => expectFailure(tag, text, Kernel.call(tool, input))

export const badSettings = (text, layer) => expectFailure("InvalidSettings", text, Layer.build(layer))

export const until = (check) =>
  Effect.suspend(() => {
    const result = check()
    return Effect.isEffect(result) ? result : Effect.succeed(result)
  }).pipe(Effect.filterOrFail(Boolean), Effect.retry(Schedule.spaced("20 millis").pipe(Schedule.upTo("10 seconds"))))

/** A self-signed certificate for 127.0.0.1, which a process trusts only if it is given `file`. */
export const certificate = Effect.map(Rig, ({ home }) => {
  const [keyFile, file] = ["key.pem", "cert.pem"].map((name) => join(home, "..", name))
  const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=test".split(" ")
  execFileSync("openssl", [...request, "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", keyFile, "-out", file], {
    stdio: "ignore",
  })
  return { file, tls: { key: readFileSync(keyFile), cert: readFileSync(file) } }
})

/** The smtp-server package on loopback, listing its logins and mails. It offers TLS if `behaviour` has a key. */
export const smtpServer = Effect.fnUntraced(function* (behaviour = {}) {
  const mails = []
  const logins = []
  const server = new SMTPServer({
    allowInsecureAuth: true,
    disabledCommands: behaviour.key ? [] : ["STARTTLS"],
    disableReverseLookup: true,
    closeTimeout: 10,
    onAuth: ({ username, password }, _, done) => done(null, { user: logins.push([username, password]) }),
    onData: async (stream, { envelope }, done) => {
      const to = envelope.rcptTo.map(({ address }) => address)
      mails.push({ from: envelope.mailFrom.address, to, content: await text(stream) })
      done()
    },
    ...behaviour,
  }).on("error", () => {})
  // It closes its own connections: destroying a socket under a TLS handshake crashes Node 20.
  yield* Effect.acquireRelease(
    Effect.async((resume) => void server.listen(0, "127.0.0.1", () => resume(Effect.void))),
    () => Effect.sync(() => server.close()),
  )
  return { port: server.server.address().port, mails, logins }
})
