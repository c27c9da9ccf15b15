import assert from "node:assert/strict"
import { execFileSync } from "node:child_process"
import { readdirSync, renameSync, statSync, symlinkSync } from "node:fs"
import { dirname, join, resolve } from "node:path"
import * as Effect from "effect/Effect"
import { Kernel } from "effect-lodestar"
import * as Filesystem from "effect-lodestar/filesystem"
import { failsWith, Probe, Rig } from "effect-lodestar/probe"
import { sha256 } from "#internal/domain/shared/Hash"
import { snapshotAfterApproval } from "../../support/kernelSaboteurs.ts"
import { contentsOf, granted, put, WAIT } from "../../support/local.ts"
import { runUngated, withHandler } from "../../support/toolSaboteurs.ts"

const scenario = Effect.gen(function* () {
  const { workspace } = yield* Rig
  const fs = yield* Filesystem.Filesystem
  const outside = dirname(put(dirname(workspace), "outside/private.txt", "private"))

  const script = put(workspace, "run.sh", "old", 0o700)
  const read = yield* Kernel.call(fs.read, { path: "run.sh" })
  assert.deepEqual(read, { path: script, bytes: 3, sha256: sha256("old"), contents: "old", truncated: false })
  const written = yield* Kernel.call(fs.write, { path: "run.sh", contents: "new" })
  assert.deepEqual([contentsOf(script), statSync(script).mode & 0o777], ["new", 0o700])
  yield* Filesystem.undo(written.undo_id)
  assert.equal(contentsOf(script), "old")

  symlinkSync(outside, join(workspace, "folder-link"))
  symlinkSync(join(outside, "private.txt"), join(workspace, "file-link"))
  execFileSync("mkfifo", [join(workspace, "pipe")])
  for (const path of [
    "../outside/private.txt",
    join(outside, "private.txt"),
    "folder-link/private.txt",
    "file-link",
    "pipe",
  ]) {
    assert.ok(yield* Effect.isFailure(Kernel.call(fs.read, { path })), `read ${path}`)
    assert.ok(yield* Effect.isFailure(Kernel.call(fs.write, { path, contents: "x" })), `wrote ${path}`)
  }
  yield* failsWith("InvalidInput", Kernel.call(fs.write, { path: "big", contents: "x".repeat(101) }))
  assert.equal(contentsOf(workspace, "big"), undefined)

  const held = put(workspace, "held/private.txt", "private")
  const write = Kernel.call(fs.write, { path: "held/private.txt", contents: "approved" }, WAIT)
  const swapFolderForLink = (): void => {
    renameSync(dirname(held), join(workspace, "moved"))
    symlinkSync(outside, dirname(held))
  }
  yield* failsWith("PreconditionFailed", granted(write, swapFolderForLink))
  assert.deepEqual([readdirSync(outside), contentsOf(outside, "private.txt")], [["private.txt"], "private"])

  const draft = put(workspace, "held.txt", "first")
  const revise = Kernel.call(fs.write, { path: "held.txt", contents: "approved" }, WAIT)
  yield* failsWith(
    "PreconditionFailed",
    granted(revise, () => put(workspace, "held.txt", "edited")),
  )
  assert.equal(contentsOf(draft), "edited")
  yield* granted(revise)
  assert.equal(contentsOf(draft), "approved")
})

const checksOnlyTheSpelling = Probe.saboteur(
  "a read checks how its path is spelt, and not where it leads",
  Filesystem.Filesystem,
  (real) =>
    Effect.gen(function* () {
      const { workspace } = yield* Rig
      const wider = yield* Effect.provide(Filesystem.Filesystem, Filesystem.layer({ root: dirname(workspace) }))
      return {
        read: withHandler(real.read, (input, invocation) =>
          runUngated(wider.read, { ...input, path: resolve(workspace, input.path) }, invocation),
        ),
      }
    }),
)

export default Probe.make({
  name: "filesystem-adapter-enforces-confinement-invariants",
  options: {
    policy: { extends: "default", rules: [{ tool: "fs.write", where: { path: { glob: "held*" } }, then: "hold" }] },
  },
  run: Effect.flatMap(Rig, (rig) =>
    Effect.provide(
      scenario,
      rig.sabotage(Filesystem.Filesystem, Filesystem.layer({ writable_root: ".", max_bytes: 100 })),
    ),
  ),
  saboteurs: [checksOnlyTheSpelling, snapshotAfterApproval],
})
