// How much disk large results take. After a build: npx jiti bench/disk.ts [RESULTS] [--baseline=FOLDER]
import assert from "node:assert/strict"
import { readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import Database from "better-sqlite3"
import { BASELINE, BIN, binOf, compare, sizeArgument } from "./support/measure.ts"
import { connect, root } from "./support/proxied.ts"

const RESULTS = sizeArgument(1000)
const SIZE = 20_000

/** Real source code with its comments, cut into pieces, since made-up text would compress and index unlike it. */
const texts = ["node_modules/effect/src", "node_modules/@effect", "node_modules/@types", "node_modules/typescript/lib"]
  .flatMap((folder) =>
    readdirSync(folder, { recursive: true, encoding: "utf8" })
      .sort()
      .map((it) => join(folder, it)),
  )
  .filter((file) => file.endsWith(".ts") && !file.includes("/dist/"))
  .map((file) => readFileSync(file, "utf8"))
  .join("\n")
assert.ok(texts.length >= RESULTS * SIZE, `There is text for only ${Math.floor(texts.length / SIZE)} results`)

const PARTS = `
  SELECT CASE WHEN tbl_name LIKE 'belief_passages%' THEN 'belief_passages' WHEN tbl_name IN ('blobs', 'sightings', 'events')
    THEN tbl_name ELSE 'other' END AS part, SUM(pgsize) AS bytes
  FROM dbstat JOIN sqlite_schema USING (name) GROUP BY part ORDER BY bytes DESC`

const measure = async (name: string, bin: string) => {
  const proxy = await connect([bin, "proxy", "--"], name)
  for (let n = 0; n < RESULTS; n++) await proxy.readText(texts.slice(n * SIZE, (n + 1) * SIZE))
  compare(
    `Stored by ${name} for each result, against its text`,
    await proxy.bytesPerCall(),
    SIZE,
    "at most 1.5",
    "bytes",
  )
  const database = new Database(join(root, name, "lodestar.db"))
  const parts = database.prepare<[], { part: string; bytes: number }>(PARTS).all()
  console.log(`  ${parts.map(({ part, bytes }) => `${part} ${(bytes / RESULTS / SIZE).toFixed(2)}`).join(", ")}`)
  database.close()
}

if (BASELINE !== undefined) await measure("baseline", binOf(BASELINE))
await measure("lodestar", BIN)
