import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"

/** No test may reach the state of whoever runs the suite. */
export default function setup() {
  const home = mkdtempSync(join(tmpdir(), "lodestar-home-"))
  process.env.LODESTAR_HOME = home
  for (const name of Object.keys(process.env)) {
    if (/^(?:OTEL_|LODESTAR_(?!TEST_|HOME$))/.test(name)) delete process.env[name]
  }
  // Only the tests of the resident process start one, and they stop it.
  process.env.LODESTAR_RESIDENT = "off"
  // Node reads these certificates at every start, which takes longer than the rest of its start-up.
  delete process.env.NODE_EXTRA_CA_CERTS
  return () => rmSync(home, { recursive: true, force: true })
}
