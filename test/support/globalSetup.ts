import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"

/** No test may reach the state of whoever runs the suite. */
export default function setup() {
  const home = mkdtempSync(join(tmpdir(), "lodestar-home-"))
  process.env.LODESTAR_HOME = home
  for (const name of ["LODESTAR_DATABASE_URL", "LODESTAR_PASSPHRASE", "LODESTAR_KEY"]) delete process.env[name]
  return () => rmSync(home, { recursive: true, force: true })
}
