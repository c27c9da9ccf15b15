// The long versions of the tests in test/survival, one after another: all, or those named. See docs/survival.md.
// @effect-diagnostics processEnv:off
import { spawnSync } from "node:child_process"
import { randomInt } from "node:crypto"
import { readdirSync } from "node:fs"

const known = readdirSync("test/survival").flatMap((file) => /^(.*)\.test\.ts$/.exec(file)?.[1] ?? [])
const chosen = process.argv.length > 2 ? process.argv.slice(2) : known
const stranger = chosen.find((name) => !known.includes(name))
if (stranger !== undefined) {
  console.error(`There is no scenario "${stranger}". Choose from: ${known.join(", ")}`)
  process.exit(2)
}

const seed = process.env.LODESTAR_TEST_SEED ?? String(randomInt(2 ** 31))
console.log(`LODESTAR_TEST_SEED=${seed}`)
const { status } = spawnSync(
  "vitest",
  ["run", "--no-file-parallelism", ...chosen.map((name) => `test/survival/${name}.test.ts`)],
  { stdio: "inherit", env: { ...process.env, LODESTAR_TEST_SURVIVAL: "long", LODESTAR_TEST_SEED: seed } },
)
process.exitCode = status ?? 1
