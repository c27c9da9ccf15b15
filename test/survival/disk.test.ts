import { spawn, spawnSync } from "node:child_process"
import { once } from "node:events"
import { mkdirSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it, onTestFinished } from "vitest"
import { audit, lodestarAt, runAt } from "./audit.ts"
import { count, dice, effectsAt, newSite, PATIENCE, report, SEED, sized, startAgent } from "./support.ts"

const UNSHARE = ["--map-root-user", "--mount"]
const canMount = spawnSync("unshare", [...UNSHARE, "true"]).status === 0

/** A site whose state folder is on a small file system, which only its agents can see. */
const siteOnSmallDisk = async () => {
  const site = newSite()
  const disk = join(site.folder, "disk")
  mkdirSync(disk)
  const holder = spawn("unshare", [...UNSHARE, "sh", "-ec", 'mount -t tmpfs -o size=24m small "$0"; echo; cat', disk])
  onTestFinished(() => void holder.stdin.end())
  await once(holder.stdout, "data")
  const prefix = ["nsenter", `--target=${holder.pid}`, "--user", "--mount", "--preserve-credentials"]
  return { ...site, prefix, disk, home: join(disk, "home") }
}

const fill = (site, spare = 0) =>
  runAt(site, "sh", "-c", `head -c 25m /dev/zero > "$0"; truncate -s -${spare} "$0"`, join(site.disk, "filler"))
const free = (site) => runAt(site, "rm", join(site.disk, "filler"))

const failureOf = (run) => {
  try {
    return { status: 0, stderr: run() }
  } catch ({ status, stderr }) {
    return { status, stderr }
  }
}

const hook = (site) => {
  const call = { tool_name: "Bash", tool_input: { command: "ls" } }
  const event = JSON.stringify({ hook_event_name: "PreToolUse", session_id: "hooked", cwd: site.folder, ...call })
  const piped = { ...site, prefix: [...site.prefix, "sh", "-c", 'printf %s "$0" | "$@"', event] }
  return failureOf(() => lodestarAt(piped, "hook", "claude-code"))
}

const RAN = { value: expect.any(String) }
const refusal = (cause) => ({ error: "StoreError", message: expect.stringMatching(cause) })
const FULL = /^Cannot use \/.*: the disk is full(?:$|.*`lodestar log prune)/
const READ_ONLY = /^Cannot use \/.*: it is on a read-only file system$/

describe.skipIf(!canMount)("on a file system of its own", { timeout: PATIENCE }, () => {
  it("a full disk stops calls, and they resume in the same process once there is room", async () => {
    const [site, random, figures] = [await siteOnSmallDisk(), dice(SEED), {}]
    const agent = await startAgent(site)
    let made = 0
    for (let round = 0; round < sized(4, 40); round++) {
      // Closing empties SQLite's log, whose old pages would otherwise serve as room.
      await agent.ask("close")
      const { request } = await agent.ask("call", "send", `granted-${round}`)
      expect(await agent.ask("grant", request)).toEqual({})
      fill(site, 4096 * random.below(60))
      for (let failures = 0; failures < 3; ) {
        const token = `call-${made++}`
        const answer = await agent.ask("call", random.pick(["read", "write"]), token, { padding: random.below(400) })
        const ran = effectsAt(site).some((effect) => effect.token === token)
        count(figures, answer.error ?? "ran")
        if (answer.error === undefined) continue
        failures += 1
        if (ran) expect(answer).toEqual({ error: "OutcomeUnknown", message: expect.stringMatching(/disk is full/) })
        else expect(answer).toEqual(refusal(FULL))
      }
      await agent.ask("call", "send", `granted-${round}`)
      expect(await agent.ask("checkpoint")).toEqual(refusal(FULL))
      free(site)
      await agent.ask("call", "send", `granted-${round}`)
      expect(await agent.ask("call", "write", `after-${round}`)).toEqual(RAN)
    }
    await agent.ask("close")
    report("full disk", { ...figures, ...(await audit(site)) })
  })

  it("a process that starts on a full disk says so, with or without a store", async () => {
    const site = await siteOnSmallDisk()
    const agent = await startAgent(site)
    for (const token of ["first", "second"]) {
      fill(site)
      expect(await agent.ask("call", "write", token)).toEqual(refusal(FULL))
      expect(hook(site)).toEqual({ status: 2, stderr: expect.stringContaining("the disk is full") })
      free(site)
      await agent.ask("close")
      expect(await agent.ask("call", "write", token)).toEqual(RAN)
      await agent.ask("close")
    }
    expect(await audit(site)).toMatchObject({ effects: 2, unknown: 0 })
    expect(hook(site).status).toBe(0)
  })

  it("the command that the message names makes room on a full disk", async () => {
    const site = await siteOnSmallDisk()
    lodestarAt(site, "approve", "keygen", "--no-passphrase")
    expect(hook(site).status).toBe(0)
    fill(site)
    expect(hook(site).stderr).toContain("`lodestar log prune --older-than 30d`")
    expect(lodestarAt(site, "log", "prune", "--older-than", "0s", "--yes")).toContain("Pruned 1 session")
    expect(hook(site).status).toBe(0)
    expect(lodestarAt(site, "log", "verify")).toContain("The log verifies")
  })

  it("a process that starts on a read-only state folder says so, with or without a store", async () => {
    const site = await siteOnSmallDisk()
    const agent = await startAgent(site)
    for (const token of ["first", "second"]) {
      runAt(site, "mount", "--options-mode=ignore", "-o", "remount,bind,ro", site.disk)
      expect(await agent.ask("call", "write", token)).toEqual(refusal(READ_ONLY))
      expect(hook(site)).toEqual({ status: 2, stderr: expect.stringContaining("read-only file system") })
      runAt(site, "mount", "--options-mode=ignore", "-o", "remount,bind,rw", site.disk)
      await agent.ask("close")
      expect(await agent.ask("call", "write", token)).toEqual(RAN)
      await agent.ask("close")
    }
    expect(await audit(site)).toMatchObject({ effects: 2, unknown: 0 })
  })

  it("a folder that turns read-only stops what must be synced, and whoever starts then, until it is writable", async () => {
    const site = await siteOnSmallDisk()
    const [running, late] = [await startAgent(site), await startAgent(site)]
    expect(await running.ask("call", "write", "before")).toEqual(RAN)
    runAt(site, "mount", "--bind", "-o", "ro", site.home, site.home)
    expect(await running.ask("call", "write", "during")).toEqual(refusal(READ_ONLY))
    expect(await late.ask("call", "read", "late")).toEqual(refusal(READ_ONLY))
    await late.ask("close")
    runAt(site, "umount", site.home)
    expect(await running.ask("call", "write", "after")).toEqual(RAN)
    expect(await late.ask("call", "write", "late")).toEqual(RAN)
    expect(await audit(site)).toMatchObject({ effects: 3 })
  })
})
