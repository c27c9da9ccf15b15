import type { Reporter } from "vitest/node"

const banner = (...lines) => {
  const rule = "!".repeat(100)
  console.error(["", rule, ...lines.map((line) => `!! ${line}`), rule, ""].join("\n"))
}

/** A skipped test proves nothing, so it is said loudly, and under `LODESTAR_TEST_NO_SKIPS` it fails the run. */
export const skips: Reporter = {
  onTestRunEnd(modules) {
    const skipped = modules.flatMap((module) => [...module.children.allTests("skipped")])
    const required = skipped.filter(
      (test) => /postgres/i.test(test.fullName) || /probes\.test/.test(test.module.moduleId),
    )
    if (required.length === 0) return
    if (process.env.LODESTAR_TEST_NO_SKIPS) {
      banner("These database tests and probes must run, and were skipped:", ...required.map((test) => test.fullName))
      process.exitCode = 1
    } else if (!process.env.LODESTAR_TEST_DATABASE_URL) {
      banner(
        `POSTGRES WAS NOT TESTED: ${required.length} database tests and probes were skipped.`,
        "Set LODESTAR_TEST_DATABASE_URL to a server with pgvector, or run .ci/run, which starts one.",
      )
    }
  },
}
