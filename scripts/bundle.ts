import { chmodSync, rmSync } from "node:fs"
import { type BuildOptions, build } from "esbuild"

// Bundled, the command starts several times faster than it does from node_modules.
const common = {
  bundle: true,
  platform: "node",
  target: "node20",
  external: ["pg-native", "@parcel/watcher", "bufferutil", "utf-8-validate"],
  // Its default entry loads its parts in a way that no bundler can follow.
  alias: { "jsonc-parser": "jsonc-parser/lib/esm/main.js" },
} satisfies BuildOptions

rmSync("dist/bin", { recursive: true, force: true })
await Promise.all([
  build({
    ...common,
    entryPoints: { lodestar: "src/cli/main.ts" },
    outdir: "dist/bin",
    external: [...common.external, "better-sqlite3"],
    splitting: true,
    format: "esm",
    banner: {
      js: 'import { createRequire as lodestarRequire } from "node:module"; const require = lodestarRequire(import.meta.url);',
    },
  }),
  // One script, as only a script can be loaded from V8's code cache on Node 20. See src/cli/Cached.ts.
  build({
    ...common,
    entryPoints: ["src/cli/Hook.ts"],
    outfile: "dist/bin/hook.cjs",
    format: "cjs",
    minify: true,
    external: [...common.external, "*.node"],
    alias: { ...common.alias, bindings: "./scripts/sqlite-binding.cjs" },
    supported: { "dynamic-import": false },
    define: { "import.meta.url": "lodestarUrl" },
    banner: {
      js: '(function (module, require, __filename) { const lodestarUrl = require("node:url").pathToFileURL(__filename).href;',
    },
    footer: { js: "})" },
  }),
])
chmodSync("dist/bin/lodestar.js", 0o755)
