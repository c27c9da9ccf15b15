// An agent in a process of its own, with tools whose effect is a line in a file. It takes commands over IPC.
import { appendFileSync, statSync, writeSync } from "node:fs"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Logger from "effect/Logger"
import * as ManagedRuntime from "effect/ManagedRuntime"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import * as ApprovalRequest from "../../src/domain/approvals/ApprovalRequest.ts"
import * as Tool from "../../src/domain/kernel/Tool.ts"
import * as Signature from "../../src/domain/shared/Signature.ts"
import * as Time from "../../src/domain/shared/Time.ts"
import { layerPostgres } from "../../src/layers/Database.ts"
import * as Lodestar from "../../src/layers/Lodestar.ts"
import * as Sqlite from "../../src/layers/Sqlite.ts"
import { ApprovalRequests } from "../../src/services/approvals/ApprovalRequests.ts"
import * as Kernel from "../../src/services/kernel/Kernel.ts"
import * as Session from "../../src/services/kernel/Session.ts"
import { Checkpoints } from "../../src/services/ledger/Checkpoints.ts"
import { SessionHistory } from "../../src/services/provenance/SessionHistory.ts"

const { folder, home, effects, policy, url, privateKey } = JSON.parse(process.argv[2])

/** At once, so that the last thing said is what a kill interrupted. */
const say = (line) => Effect.sync(() => writeSync(1, `${line}\n`))

const store = Layer.unwrapEffect(Effect.as(say("opening"), url ? layerPostgres(Redacted.make(url)) : Sqlite.layer))
const start = () =>
  ManagedRuntime.make(
    Lodestar.layer({ home, cwd: folder, policy, store: Layer.tap(store, () => say("opened")) }).pipe(
      Layer.provideMerge(Logger.remove(Logger.defaultLogger)),
    ),
  )
let runtime = start()

/** Lines are of one length, so the file's size counts them. */
const LINE = 64

const call = (name, token, { session = "agent", linger = Effect.void, wait = 0, padding = 0 } = {}) => {
  const tool = Tool.make({
    name,
    level: { read: "L0", write: "L3" }[name] ?? "L4",
    input: Schema.Struct({ token: Schema.String }),
    output: Schema.String,
    run: (_, { action }) =>
      Effect.sync(() => appendFileSync(effects, `${`${action} ${name} ${token}`.padEnd(LINE - 1)}\n`)).pipe(
        Effect.zipRight(linger),
        Effect.as(`Done with ${token}${` ${action}`.repeat(padding)}`),
      ),
  })
  return Session.named(session)(Kernel.call(tool, { token }, { wait }))
}

const grant = Effect.fnUntraced(function* (id) {
  const requests = yield* ApprovalRequests
  const request = yield* requests.find(id)
  const signer = Signature.signer(Redacted.make(privateKey))
  yield* requests.answer(request, ApprovalRequest.sign(signer, request, { kind: "granted" }, yield* Time.now))
})

const checkpoint = Effect.flatMap(Checkpoints, (checkpoints) => checkpoints.make)
const unlessHeld = Effect.catchTag("ApprovalRequired", () => Effect.void)

const commands = {
  open: () => Effect.void,
  call,
  grant,
  checkpoint: () => checkpoint,
  hasReadText: () => Effect.flatMap(SessionHistory, (reading) => reading.hasReadText({ id: "agent" })),

  /** Retries what an earlier life left, with no new grant, and then works until it is killed. */
  live: Effect.fnUntraced(function* (life, retries, stalls) {
    yield* say("calling")
    let made = 0
    const step = (name) =>
      Effect.suspend(() => {
        const token = `${life}-${made++}`
        const linger = stalls === name ? Effect.zipRight(say("stalled"), Effect.never) : Effect.sleep(made % 3)
        return Effect.catchTag(call(name, token, { linger }), "ApprovalRequired", ({ request }) =>
          Effect.all([say(`granting ${token}`), grant(request), call(name, token, { linger })]),
        )
      })
    const signing = Effect.all([say("signing"), checkpoint, say("calling"), Effect.sleep("40 millis")])
    const retrying = Effect.forEach(retries, (token) => unlessHeld(call("send", token)))
    const loops = [step("write"), step("send"), signing].map((it) => Effect.forever(it))
    yield* Effect.all([retrying, ...loops], { concurrency: "unbounded" })
  }),

  /** Calls back to back until all agents together have made `total`, and gives how long each call took. */
  rush: Effect.fnUntraced(function* (name, sessions, total) {
    const millis = []
    do {
      const [made, began] = [millis.length, performance.now()]
      yield* call(made % 4 === 0 ? "write" : "read", `${name}-${made}`, { session: sessions[made % sessions.length] })
      millis.push(performance.now() - began)
    } while (statSync(effects).size < total * LINE)
    return millis
  }),
}

process.on("disconnect", () => process.exit())
process.on("message", async ([command, ...args]) => {
  if (command === "close") {
    await runtime.dispose()
    runtime = start()
    return process.send({})
  }
  const answer = await Effect.runPromise(
    Effect.match(Effect.provide(commands[command](...args), runtime), {
      onSuccess: (value) => ({ value }),
      onFailure: (error) => ({ error: error._tag, message: error.message, request: error.request }),
    }),
  )
  process.send(answer)
})
