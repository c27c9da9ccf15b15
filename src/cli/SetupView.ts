import { structuredPatch } from "diff"
import { type Covered, subjectOf } from "../domain/setup/Coverage.ts"
import type { Finding } from "../domain/setup/Findings.ts"
import { oneLine } from "../domain/setup/JsonText.ts"
import type { Change } from "../domain/setup/ProjectSettings.ts"
import { launchOf, type Server } from "../domain/setup/Servers.ts"
import { sha256 } from "../domain/shared/Hash.ts"
import { maskText } from "../domain/shared/Mask.ts"
import { table } from "./Output.ts"

/** What is printed may end up in a CI log. */
const MASKING = { configured: [], fingerprint: (secret: string): string => sha256(secret).slice(0, 2) }

/** In a list of arguments, a credential is the word after its flag. One that could be a command stays in view. */
const FLAG_VALUE = /(?<="--?[\w-]{0,40}(?:key|token|secret|password)",\s{0,200}")[\w.+/=:@-]+(?=")/gi

export const masked = (text: string): string => maskText(text.replace(FLAG_VALUE, "[masked]"), MASKING)

const forScreen = (text: string): string =>
  text
    .replaceAll("\r\n", "\n")
    .replaceAll("\t", "  ")
    .replace(/^\uFEFF/, "")

export const diffLines = ({ name, before, after }: Change): Array<string> => {
  const shown = (text = ""): string => (name.endsWith(".yaml") ? forScreen(text) : masked(forScreen(text)))
  const { hunks } = structuredPatch(name, name, shown(before), shown(after), "", "", { context: 2 })
  const how = before === undefined ? " (new)" : after === undefined ? " (to be deleted)" : ""
  return ["", `=== ${name}${how}`, ...hunks.flatMap(({ newStart, lines }) => [`@@ line ${newStart}`, ...lines])]
}

/** Each line is marked, so that none can pose as Lodestar's own. */
export const quotedLines = (text: string): Array<string> =>
  forScreen(text)
    .trimEnd()
    .split("\n")
    .map((line) => `  | ${line}`)

export const launchLine = (server: Server): string =>
  `  ${server.name} (${server.file.name}): ${masked(oneLine(launchOf(server)))}`

const BY: Readonly<Record<Covered["by"], string>> = {
  proxy: "the proxy",
  hook: "the hook",
  both: "TWICE: the proxy and the hook",
  nothing: "NOT GOVERNED",
}

export const coverageLines = (rows: ReadonlyArray<Covered>): Array<string> =>
  table(
    rows.map((row) => [`  ${subjectOf(row)}`, BY[row.by] + (row.because === undefined ? "" : `, as ${row.because}`)]),
  )

export const findingLines = (findings: ReadonlyArray<Finding>): Array<string> =>
  findings.flatMap(({ status, message, mend }) => [
    `${(status === "fault" ? "FAULT" : status).padEnd(9)}${message}`,
    ...(mend === undefined ? [] : [`${" ".repeat(9)}${mend}`]),
  ])
