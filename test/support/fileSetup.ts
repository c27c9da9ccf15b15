// Runs before each test file. A worker runs many files, and what one leaves behind would reach the next.
import { rmSync } from "node:fs"
import { afterAll, vi } from "vitest"
import { scratchFolders } from "./cleanup.ts"

afterAll(() => {
  vi.unstubAllEnvs()
  vi.unstubAllGlobals()
  vi.useRealTimers()
  for (const folder of scratchFolders.splice(0)) rmSync(folder, { recursive: true, force: true })
})
