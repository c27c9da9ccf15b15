import type { Reporter } from "vitest/node"

const banner = (...lines) => {
  const rule = "!".repeat(100)
  console.error(["", rule, ...lines.map((line) => `!! ${line}`), rule, ""].join("\n"))
}

/** A skipped test proves nothing, so it is said loudly, and under `LODESTAR_TEST_NO_SKIPS` it fails the run. */
export const skips: Reporter = {
  onTestRunEnd(modules) {
    const skipped = modules.flatMap((module) => [...module.children.allTests("skipped")])
    const named = (pattern) => skipped.filter((test) => pattern.test(test.fullName))
    const [database, browser] = [named(/postgres/i), named(/Chromium/)]
    const probes = skipped.filter((test) => /probes\.test/.test(test.module.moduleId))
    const local = named(/file system of its own|work in (?:bash|zsh|fish)|^stored as/)
    if (local.length > 0)
      banner("These were skipped; docs/development.md says what they need:", ...local.map((test) => test.fullName))
    if (process.env.LODESTAR_TEST_NO_SKIPS) {
      const required = [...new Set([...database, ...probes, ...browser])]
      if (required.length === 0) return
      banner("These tests and probes must run, and were skipped:", ...required.map((test) => test.fullName))
      process.exitCode = 1
      return
    }
    const stored = new Set([...database, ...probes]).size
    if (stored > 0 && !process.env.LODESTAR_TEST_DATABASE_URL) {
      banner(
        `POSTGRES WAS NOT TESTED: ${stored} database tests and probes were skipped.`,
        "Set LODESTAR_TEST_DATABASE_URL to a server with pgvector, or run .ci/run, which starts one.",
      )
    }
    if (browser.length > 0) {
      banner(
        `THE VIEWER WAS NOT TESTED IN A BROWSER: ${browser.length} tests were skipped.`,
        "Put chromium on PATH, or run .ci/run, which installs it.",
      )
    }
  },
}
