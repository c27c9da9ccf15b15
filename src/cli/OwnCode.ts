import { createRequire } from "node:module"
import * as path from "node:path"
import { fileURLToPath } from "node:url"

/** However Lodestar was installed: the folder of the bundles, and the one package that they load. */
export const ownCode: ReadonlyArray<string> = [
  fileURLToPath(import.meta.url),
  createRequire(import.meta.url).resolve("better-sqlite3/package.json"),
].map(path.dirname)
