import { Tinypool } from "tinypool"
import { defineConfig } from "vitest/config"

// Vitest replaces its worker after every run, and has no option to keep it. Loading Effect again for each mutant would
// take far longer than the tests, so the worker is kept, and the setup file resets what a mutant leaves behind.
Tinypool.prototype.recycleWorkers = async () => {}

export default defineConfig({
  test: { include: ["test/**/*.unit.test.ts"], setupFiles: ["test/support/mutantSetup.ts"], isolate: false },
})
