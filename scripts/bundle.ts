// Bundles the command into dist/bin. It starts several times faster from there than from node_modules.
import { createHash } from "node:crypto"
import { chmodSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { type BuildOptions, build } from "esbuild"

/** A hook uses only a resident process of its own build. Dependencies are pinned in package.json. */
const sources = readdirSync("src", { recursive: true, encoding: "utf8" }).filter((name) => name.endsWith(".ts"))
const buildId = ["package.json", "scripts/bundle.ts", ...sources.sort().map((name) => `src/${name}`)]
  .reduce((hash, file) => hash.update(readFileSync(file)), createHash("sha256"))
  .digest("hex")

const common = {
  bundle: true,
  platform: "node",
  target: "node20",
  format: "cjs",
  supported: { "dynamic-import": false },
  define: { "import.meta.url": "lodestarUrl", LODESTAR_BUILD: JSON.stringify(buildId) },
} satisfies BuildOptions

const PRELUDE = '"use strict"; const lodestarUrl = require("node:url").pathToFileURL(__filename).href;'

/** One script, as only a script can be loaded from V8's code cache on Node 20. See src/cli/Cached.ts. */
const cacheable = {
  ...common,
  external: ["pg-native", "@parcel/watcher", "bufferutil", "utf-8-validate", "*.node"],
  alias: {
    // Its default entry loads its parts in a way that no bundler can follow.
    "jsonc-parser": "jsonc-parser/lib/esm/main.js",
    bindings: "./scripts/sqlite-binding.cjs",
  },
  banner: { js: `(function (module, require, __filename) { ${PRELUDE}` },
  footer: { js: "})" },
} satisfies BuildOptions

rmSync("dist/bin", { recursive: true, force: true })
await Promise.all([
  // The entry point lists the subcommands, but only command.cjs loads them.
  build({
    ...common,
    entryPoints: ["src/cli/main.ts"],
    outfile: "dist/bin/lodestar.js",
    external: ["./commands/*"],
  }),
  // Names are kept, and lines are short, so that a crash can be read.
  build({
    ...cacheable,
    entryPoints: ["src/cli/Run.ts"],
    outfile: "dist/bin/command.cjs",
    minifyWhitespace: true,
    lineLimit: 200,
  }),
  build({ ...cacheable, entryPoints: ["src/cli/Hook.ts"], outfile: "dist/bin/hook.cjs", minify: true }),
  // It starts once, so it has no use for the code cache.
  build({
    ...cacheable,
    entryPoints: ["src/cli/resident/main.ts"],
    outfile: "dist/bin/resident.cjs",
    minify: true,
    banner: { js: PRELUDE },
    footer: {},
  }),
])
// Agents' settings name lodestar.js, and Node starts a CommonJS file faster than an ES module.
writeFileSync("dist/bin/package.json", '{ "type": "commonjs" }\n')
chmodSync("dist/bin/lodestar.js", 0o755)
