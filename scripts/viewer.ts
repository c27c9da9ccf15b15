import { build } from "esbuild"

const folder = "src/adapters/hosts/viewer/page"

await build({
  entryPoints: [
    { in: `${folder}/main.tsx`, out: "page" },
    { in: `${folder}/styles/index.css`, out: "page" },
  ],
  outdir: "dist/viewer",
  tsconfig: `${folder}/tsconfig.json`,
  bundle: true,
  minify: true,
  format: "esm",
  target: ["chrome123", "firefox120", "safari17.5"],
  banner: { js: "/*! Includes Preact, (c) Jason Miller, under the MIT licence: https://preactjs.com */" },
})
