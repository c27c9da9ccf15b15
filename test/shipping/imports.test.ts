import { existsSync, readdirSync } from "node:fs"
import { join } from "node:path"
import { expect, it } from "@effect/vitest"
import { build } from "esbuild"
import manifest from "../../package.json" with { type: "json" }

const filesIn = (folder, pattern) =>
  readdirSync(folder, { recursive: true })
    .map((name) => join(folder, name))
    .filter((file) => pattern.test(file))

it("every export is built, and is among the files that are packed", () => {
  const targets = Object.values(manifest.exports).flatMap((it) =>
    typeof it === "string" ? [] : [it.types, it.default],
  )
  for (const target of [...targets, `./${manifest.bin.lodestar}`]) {
    expect([existsSync(target), manifest.files.includes(target.split("/")[1])], target).toEqual([true, true])
  }
})

it("the library and the packs import only what an installation has", async () => {
  const { metafile } = await build({
    entryPoints: [...filesIn("dist", /^dist\/(?!bin|viewer).*\.js$/), ...filesIn("packs", /\.(ts|mjs)$/)],
    bundle: true,
    external: ["*"],
    format: "esm",
    platform: "node",
    outdir: "unused",
    write: false,
    metafile: true,
    logLevel: "silent",
  })
  const installed = [manifest.name, ...Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies })]
  const isAtHand = (path) =>
    /^(node:|\.|#|<runtime>)/.test(path) || installed.includes(/^(@[^/]+\/)?[^/]+/.exec(path)[0])
  const imports = Object.entries(metafile.inputs).flatMap(([file, it]) =>
    it.imports.map(({ path }) => ({ file, path })),
  )
  expect(imports.length).toBeGreaterThan(1000)
  expect(imports.filter(({ path }) => !isAtHand(path))).toEqual([])
})
