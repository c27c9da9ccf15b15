import { existsSync, readFileSync, rmSync, symlinkSync } from "node:fs"
import { join } from "node:path"
import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import { describe, expect } from "@effect/vitest"
import { Effect } from "effect"
import { Keyring, Signature } from "effect-lodestar"
import { Rig } from "effect-lodestar/probe"
import { contentsOf, put } from "../../packs/support/local.ts"
import * as Folder from "../../src/adapters/hosts/harness/Folder.ts"
import * as Pack from "../../src/adapters/hosts/harness/Pack.ts"
import { SIGNATURE_FILE } from "../../src/adapters/hosts/harness/PackSignature.ts"
import { scenario } from "../support/scenario.ts"
import { harness, MANIFEST, report, UNSIGNED, writePack } from "./support.ts"

const onDisk = Effect.provide(NodeFileSystem.layer)

const signedPack = Effect.gen(function* () {
  const author = yield* Signature.newSigner
  const folder = yield* writePack({ a: {} })
  put(folder, "lib/helper.ts", "export const n = 1")
  const packSignature = yield* onDisk(Effect.flatMap(Folder.find(folder), (it) => Pack.sign(it, author)))
  return { author, folder, packSignature, open: onDisk(Pack.open(folder, { author: author.key, allowUnsigned: true })) }
})

describe("a signed pack", () => {
  const reseal = (folder, packSignature) => put(folder, SIGNATURE_FILE, JSON.stringify(packSignature))
  const tamperings = {
    "lib/helper.ts was changed": ({ folder }) => put(folder, "lib/helper.ts", "export const n = 2"),
    "lib/helper.js was added": ({ folder }) => put(folder, "lib/helper.js", ""),
    "lib/helper.ts was removed": ({ folder }) => rmSync(join(folder, "lib/helper.ts")),
    [`${MANIFEST} was changed`]: ({ folder }) =>
      put(folder, MANIFEST, contentsOf(folder, MANIFEST).replace("1.0.0", "2.0.0")),
    "leads out of the pack": ({ folder }) => symlinkSync(put(folder, "../outside.ts", ""), join(folder, "link.ts")),
    "loop is not a regular file": ({ folder }) => symlinkSync(folder, join(folder, "loop")),
    [`it has no ${SIGNATURE_FILE}`]: ({ folder }) => rmSync(join(folder, SIGNATURE_FILE)),
    "but its pinned author is": ({ folder, packSignature }) =>
      reseal(folder, { ...packSignature, key: "a".repeat(64) }),
    "does not verify": ({ folder, packSignature }) =>
      reseal(folder, { ...packSignature, files: packSignature.files.slice(1) }),
  }
  for (const [problem, tamper] of Object.entries(tamperings)) {
    scenario(`is refused, whatever the flags, when: ${problem}`, function* () {
      const pack = yield* signedPack
      expect((yield* pack.open).trust).toBe("signed")
      tamper(pack)
      expect((yield* Effect.flip(pack.open)).message).toContain(problem)
    })
  }

  scenario("runs from a copy of what was verified, without what is not signed", function* () {
    const { folder, open } = yield* signedPack
    for (const name of ["node_modules/x/index.js", ".hidden.ts"]) put(folder, name, "")
    const { root } = yield* open
    put(folder, "lib/helper.ts", "export const n = 2")
    expect(["lib/helper.ts", "node_modules/x/index.js", ".hidden.ts"].map((name) => contentsOf(root, name))).toEqual([
      "export const n = 1",
      undefined,
      undefined,
    ])
  })

  scenario("has a signature that serves no other purpose", function* () {
    const { packSignature } = yield* signedPack
    const verifies = (purpose) =>
      Signature.verify(packSignature.key, purpose, { files: packSignature.files }, packSignature.signature)
    expect(["pack", "policy", "answer", "standing-grant", "approver"].filter(verifies)).toEqual(["pack"])
  })

  scenario("runs once its author is pinned, who is no approver for that", function* () {
    const { author } = yield* signedPack
    const { stderr } = yield* harness("run", "--pack", "./ours")
    expect(stderr).toContain(`lodestar harness trust ours ${author.key}`)
    yield* harness("trust", "ours", author.key)
    expect((yield* report(["--pack", "./ours", "--prove"])).json).toMatchObject({
      trust: "signed",
      probes: [{ proved: true }],
    })
    expect((yield* (yield* Keyring.Keyring).pinned).map(({ name }) => name)).toEqual(["tester"])

    // Neither a second pin nor one's own signature replaces the first.
    expect((yield* harness("trust", "ours", "a".repeat(64))).code).toBe(1)
    expect(JSON.parse((yield* harness("sign", "ours", "--json")).stdout).pinned).toBe(false)
    expect((yield* harness("run", ...UNSIGNED)).stderr).toContain("but its pinned author is")
    yield* harness("untrust", "ours")
    expect(JSON.parse((yield* harness("list", "--pack", "ours", "--json")).stdout).trust).toBe("unsigned")
  })
})

scenario("no code of a pack loads unless it is allowed, or is as its author signed it", function* () {
  const marker = join((yield* Rig).workspace, "loaded")
  const folder = yield* writePack({ a: { before: `fs.writeFileSync("${marker}", "")` } })
  expect((yield* harness("run", "--pack", "./ours")).stderr).toContain("--allow-unsigned")
  expect((yield* harness("list", "--pack", "./ours")).code).toBe(0)

  yield* harness("sign", "ours")
  const signed = readFileSync(join(folder, "probes/a.ts"), "utf8")
  put(folder, "probes/a.ts", `${signed} `)
  for (const verb of ["run", "list"])
    expect((yield* harness(verb, ...UNSIGNED)).stderr).toContain("probes/a.ts was changed")
  expect(existsSync(marker)).toBe(false)

  put(folder, "probes/a.ts", signed)
  expect([(yield* harness("run", "--pack", "./ours")).code, existsSync(marker)]).toEqual([0, true])
})
