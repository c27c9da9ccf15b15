import { chmodSync, rmSync } from "node:fs"
import { build } from "esbuild"

// Bundled and split, the command starts several times faster than it does from node_modules.
rmSync("dist/bin", { recursive: true, force: true })
await build({
  entryPoints: { lodestar: "src/cli/main.ts" },
  outdir: "dist/bin",
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20",
  external: ["better-sqlite3", "pg-native", "@parcel/watcher", "bufferutil", "utf-8-validate"],
  banner: {
    js: 'import { createRequire as lodestarRequire } from "node:module"; const require = lodestarRequire(import.meta.url);',
  },
})
chmodSync("dist/bin/lodestar.js", 0o755)
