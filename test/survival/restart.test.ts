import { execFile, execFileSync } from "node:child_process"
import { randomUUID } from "node:crypto"
import { once } from "node:events"
import { chownSync, writeFileSync } from "node:fs"
import { createServer } from "node:net"
import { join } from "node:path"
import { promisify } from "node:util"
import { describe, expect, it, onTestFinished } from "vitest"
import { audit } from "./audit.ts"
import { count, dice, effectsAt, newSite, PATIENCE, report, SEED, scratchFolder, sized, startAgent } from "./support.ts"

const BIN = process.env.LODESTAR_TEST_POSTGRES_BIN

/** A server that this test alone uses, since it stops it. */
const ownServer = async () => {
  const cwd = scratchFolder()
  const password = randomUUID()
  writeFileSync(join(cwd, "password"), password)
  // Postgres refuses to run as root.
  const owner = process.getuid() === 0 ? { uid: 65534, gid: 65534 } : {}
  if (owner.uid) chownSync(cwd, owner.uid, owner.gid)
  const options = { cwd, env: {}, ...owner }
  const setup = "-D data -U lodestar -A scram-sha-256 --pwfile=password -E UTF8 --locale=C --no-sync"
  execFileSync(join(BIN, "initdb"), setup.split(" "), options)
  const probe = createServer().listen(0, "127.0.0.1")
  await once(probe, "listening")
  const { port } = probe.address()
  await once(probe.close(), "close")

  const control = (...words) => promisify(execFile)(join(BIN, "pg_ctl"), ["-D", "data", "-w", ...words], options)
  // With a slow writer of the log, a crash loses all that was not committed as durable.
  const start = () => control("-l", "log", "-o", `-h 127.0.0.1 -p ${port} -k '' -F -c wal_writer_delay=10s`, "start")
  const stop = (mode) => control("-m", mode, "stop")
  onTestFinished(() => stop("immediate").catch(() => {}))
  await start()
  return { url: `postgres://lodestar:${password}@127.0.0.1:${port}/postgres`, start, stop }
}

const AWAY = /Cannot use postgres:\/\/127\.0\.0\.1:\d+\/postgres: the server (?:is not running|closed the connection)/

describe.skipIf(!BIN)("a Postgres server of its own (LODESTAR_TEST_POSTGRES_BIN)", { timeout: PATIENCE }, () => {
  it("calls fail closed while it restarts or crashes, and resume in the same processes", async () => {
    const [server, random, figures] = [await ownServer(), dice(SEED), {}]
    const site = newSite({ url: server.url })
    const agents = [await startAgent(site), await startAgent(site)]
    const waiter = await startAgent(site)
    let made = 0
    const callUntil = async (agent, isEnough) => {
      for (let calls = 1; ; calls++) {
        const token = `call-${made++}`
        const answer = await agent.ask("call", made % 3 ? "write" : "read", token, { session: `s${made % 2}` })
        count(figures, answer.error ?? "ran")
        if (answer.error !== undefined) {
          const ran = effectsAt(site).some((effect) => effect.token === token)
          expect(answer).toEqual({ error: ran ? "OutcomeUnknown" : "StoreError", message: expect.stringMatching(AWAY) })
        }
        if (isEnough(answer, calls)) return
      }
    }
    for (let round = 0; round < sized(2, 20); round++) {
      const token = `granted-${round}`
      const { request } = await waiter.ask("call", "send", token)
      expect(await waiter.ask("grant", request)).toEqual({})
      const waiting = waiter.ask("call", "send", `waiting-${round}`, { wait: 600_000 })
      const warmUp = 1 + random.below(15)
      await Promise.all(agents.map((agent) => callUntil(agent, (_, calls) => calls === warmUp)))
      await Promise.all([
        server.stop(round % 2 === 0 ? "fast" : "immediate"),
        ...agents.map((agent) => callUntil(agent, ({ error }) => error === "StoreError")),
      ])
      expect(await waiting).toEqual({ error: "StoreError", message: expect.stringMatching(AWAY) })
      await server.start()
      count(figures, "restarts")
      for (const agent of agents) expect(await agent.ask("call", "write", `call-${made++}`)).toHaveProperty("value")
      expect(await waiter.ask("call", "send", token)).toHaveProperty("value")
      expect(await waiter.ask("checkpoint")).toHaveProperty("value")
    }
    report("Postgres restarted", { ...figures, ...(await audit(site)) })
  })

  it("a crash does not make a session forget that it has read untrusted text", async () => {
    const server = await ownServer()
    const site = newSite({ url: server.url })
    const agent = await startAgent(site)
    await agent.ask("checkpoint")
    expect(await agent.ask("call", "read", "page")).toHaveProperty("value")
    await server.stop("immediate")
    await server.start()
    expect(await agent.ask("hasReadText")).toEqual({ value: true })
  })
})
