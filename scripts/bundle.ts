// Bundles the command into dist/bin. It starts several times faster from there than from node_modules.
import { chmodSync, rmSync } from "node:fs"
import { type BuildOptions, build } from "esbuild"

const common = { bundle: true, platform: "node", target: "node20" } satisfies BuildOptions

/** One script, as only a script can be loaded from V8's code cache on Node 20. See src/cli/Cached.ts. */
const cacheable = {
  ...common,
  format: "cjs",
  external: ["pg-native", "@parcel/watcher", "bufferutil", "utf-8-validate", "*.node"],
  alias: {
    // Its default entry loads its parts in a way that no bundler can follow.
    "jsonc-parser": "jsonc-parser/lib/esm/main.js",
    bindings: "./scripts/sqlite-binding.cjs",
  },
  supported: { "dynamic-import": false },
  define: { "import.meta.url": "lodestarUrl" },
  banner: {
    js: '(function (module, require, __filename) { "use strict"; const lodestarUrl = require("node:url").pathToFileURL(__filename).href;',
  },
  footer: { js: "})" },
} satisfies BuildOptions

rmSync("dist/bin", { recursive: true, force: true })
await Promise.all([
  // The entry point lists the subcommands, but only command.cjs loads them.
  build({
    ...common,
    entryPoints: ["src/cli/main.ts"],
    outfile: "dist/bin/lodestar.js",
    format: "esm",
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
])
chmodSync("dist/bin/lodestar.js", 0o755)
