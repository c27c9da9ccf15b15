import { execFileSync, spawnSync } from "node:child_process"
import { mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join, resolve } from "node:path"
import { afterAll, describe, expect, it } from "vitest"

const bin = resolve("dist/bin/lodestar.js")
const folder = mkdtempSync(join(tmpdir(), "lodestar-completions-"))
writeFileSync(join(folder, "mine.yaml"), "")
afterAll(() => rmSync(folder, { recursive: true }))

const options = { cwd: folder, env: { PATH: process.env.PATH, HOME: folder, TERM: "dumb" }, encoding: "utf8" } as const

const TYPED = {
  "lodestar doc": "doctor",
  "lodestar serve --std": "--stdio",
  "lodestar --ver": "--version",
  "lodestar approve gr": "grant",
  "lodestar approve --key list keyg": "keygen",
  "lodestar approve keygen --no": "--no-passphrase",
  "lodestar approve pin --clearance conf": "confidential",
  "lodestar completions fi": "fish",
  "lodestar proxy --policy min": "mine.yaml",
  "lodestar policy sign min": "mine.yaml",
  "lodestar proxy -- server --obs": "--obs",
}

/** Presses Tab in an interactive shell, on a terminal that zsh lends. The command echoes what it was given. */
const TAB = `
zmodload zsh/zpty
zpty shell $1
zpty -w shell "$2"'; lodestar() { echo "GOT""=\${@: -1}="; }; echo RE""ADY'
zpty -r shell seen "*READY*"
for line in "\${@:3}"; do
  zpty -w shell "$line"$'\\t'
  zpty -r shell seen "*GOT=*=*"
  print -r -- "\${\${seen##*GOT=}%%=*}"
done
zpty -d shell`

const pressTab = (shell, setUp) =>
  execFileSync("zsh", ["-fc", TAB, "tab", shell, setUp, ...Object.keys(TYPED)], { ...options, timeout: 60_000 })
    .trim()
    .split("\n")

const save = (shell, name) =>
  writeFileSync(join(folder, name), execFileSync(process.execPath, [bin, "completions", shell], options))

const lacks = (shell) => spawnSync(shell, ["--version"]).status !== 0

describe("completions", () => {
  it.skipIf(lacks("zsh"))("work in bash", () => {
    save("bash", "script.bash")
    expect(pressTab("bash --norc -i", "source script.bash")).toEqual(Object.values(TYPED))
  })

  it.skipIf(lacks("zsh"))("work in zsh, sourced or on fpath", () => {
    save("zsh", "_lodestar")
    const compinit = "autoload compinit; compinit -u -D"
    expect(pressTab("zsh -fi", `${compinit}; source ./_lodestar`)).toEqual(Object.values(TYPED))
    expect(pressTab("zsh -fi", `fpath+=($PWD); ${compinit}`)).toEqual(Object.values(TYPED))
  })

  it.skipIf(lacks("fish"))("work in fish", () => {
    save("fish", "script.fish")
    const offer = 'source script.fish; for line in $argv; echo (complete -C "$line" | cut -f1)""; or echo; end'
    const offered = execFileSync("fish", ["--no-config", "-c", offer, ...Object.keys(TYPED)], options)
    expect(offered.split("\n").slice(0, -1)).toEqual([...Object.values(TYPED).slice(0, -1), ""])
  })

  it("are refused for another shell", () => {
    expect(spawnSync(process.execPath, [bin, "completions", "csh"], options)).toMatchObject({ status: 2, stdout: "" })
  })
})
