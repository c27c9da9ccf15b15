import { printable } from "../../../domain/shared/Text.ts"
import { caveatOf, faultsOf, type PackReport, type ProbeReport } from "./Report.ts"

/** XML cannot hold most control characters even as references, so they are spelt out. */
const escaped = (text: string): string =>
  text
    .split("\n")
    .map((line) => printable(line.replace(/[\uFFFE\uFFFF]/g, "\uFFFD")))
    .join("\n")
    .replace(/[&<>"\n]/g, (char) => `&#${char.charCodeAt(0)};`)

const element = (name: string, attributes: Readonly<Record<string, string | number>>, inner = ""): string => {
  const pairs = Object.entries(attributes).map(([key, value]) => ` ${key}="${escaped(String(value))}"`)
  return `<${name}${pairs.join("")}>${inner}</${name}>\n`
}

/** A JUnit XML report, with a suite for each pack. A probe that is not proved is a failure, as a forbidden skip is. */
export const render = (packs: ReadonlyArray<PackReport>, skips: "allowed" | "forbidden"): string => {
  const isExcused = (probe: ProbeReport): boolean => probe.status === "skipped" && skips === "allowed"
  const faults = (probe: ProbeReport): ReadonlyArray<string> =>
    probe.status === "skipped" && skips === "forbidden" ? [`it was skipped: ${probe.reason}`] : faultsOf(probe)

  const totals = (probes: ReadonlyArray<ProbeReport>): Record<string, number> => ({
    tests: probes.length,
    failures: probes.filter((probe) => faults(probe).length > 0).length,
    errors: 0,
    skipped: probes.filter(isExcused).length,
    time: probes.reduce((sum, probe) => sum + probe.duration_ms, 0) / 1000,
  })

  const verdict = (probe: ProbeReport): string => {
    if (isExcused(probe)) return element("skipped", { message: probe.reason ?? "" })
    const text = faults(probe).join("\n")
    if (text !== "") return element("failure", { message: text.split("\n")[0] ?? "" }, escaped(text))
    const caveat = caveatOf(probe)
    return caveat === undefined ? "" : element("system-out", {}, caveat)
  }

  const suites = packs.map(({ pack, probes }) => {
    const cases = probes.map((probe) =>
      element("testcase", { classname: pack, name: probe.name, time: probe.duration_ms / 1000 }, verdict(probe)),
    )
    return element("testsuite", { name: pack, ...totals(probes) }, `\n${cases.join("")}`)
  })
  const all = totals(packs.flatMap(({ probes }) => probes))
  return `<?xml version="1.0" encoding="UTF-8"?>\n${element("testsuites", all, `\n${suites.join("")}`)}`
}
