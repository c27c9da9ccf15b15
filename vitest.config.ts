import { availableParallelism } from "node:os"
import { defineConfig } from "vitest/config"
import { skips } from "./test/support/skips.ts"

// Probes and tests import the package by name, and must get the same copy of each module as a relative import does.
const conditions = ["lodestar-source", "node"]

// Tests spend part of their time waiting for processes and timers, so one more worker keeps the cores busy.
const workers = availableParallelism() + 1

export default defineConfig({
  resolve: { conditions },
  ssr: { resolve: { conditions } },
  test: {
    include: ["test/**/*.test.ts"],
    globalSetup: ["test/support/globalSetup.ts"],
    setupFiles: ["test/support/fileSetup.ts"],
    reporters: ["default", skips],
    // Loading the source takes seconds, so a worker does it once for all of its files.
    isolate: false,
    // Vitest can crash if it retires an idle worker just as the run ends, so their number is fixed.
    minWorkers: workers,
    maxWorkers: workers,
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
})
