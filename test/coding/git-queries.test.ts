import { execFileSync } from "node:child_process"
import { appendFileSync, chmodSync, existsSync, readFileSync, rmSync, utimesSync } from "node:fs"
import * as path from "node:path"
import { afterEach, describe, expect, it, vi } from "vitest"
import { git } from "../../src/services/kernel/GitQueries.ts"
import { repository, scratch } from "./repository.ts"

afterEach(() => vi.unstubAllEnvs())

describe("asking git", () => {
  it("tells each kind of change apart, at or below a location", () => {
    const repo = repository({ ".gitignore": "dist\n", "src/clean": "1", "src/a": "1", "src/b": "1", "src/gone": "1" })
    repo.write({ "src/a": "2", "src/b": "2", "src/new/é *": "1", "dist/deep/out.js": "1" })
    repo.git("add", "src/b")
    rmSync(`${repo.root}/src/gone`)
    expect(git.changes(`${repo.root}/src`)).toEqual([
      { path: `${repo.root}/src/a`, state: "modified", isFolder: false },
      { path: `${repo.root}/src/b`, state: "staged", isFolder: false },
      { path: `${repo.root}/src/gone`, state: "deleted", isFolder: false },
      { path: `${repo.root}/src/new/é *`, state: "untracked", isFolder: false },
    ])
    expect(git.changes(`${repo.root}/src/clean`)).toEqual([])
    expect(git.changes(`${repo.root}/dist/deep/out.js`)).toEqual([
      { path: `${repo.root}/dist`, state: "ignored", isFolder: true },
    ])
    expect(git.tracked(`${repo.root}/src/clean`)).toEqual([`${repo.root}/src/clean`])
  })

  it("says when there is no repository, and when git fails", () => {
    const folder = scratch({ a: "1" })
    expect(git.changes(folder.root)).toBe("no-repository")
    folder.write({ ".git": "damaged" })
    expect(git.changes(folder.root)).toBe("no-answer")
  })

  it.each([
    ["a file system monitor", "[core]\nfsmonitor = PROGRAM"],
    ["a clean filter", '[filter "a.B=c"]\nclean = PROGRAM\nrequired = true'],
    ["a filter process", '[filter "a.B=c"]\nprocess = PROGRAM'],
    ["a hook", "[core]\nhooksPath = bin"],
  ])("does not run %s that plain git status runs, and leaves the index alone", (_, settings) => {
    const repo = repository({ ".gitattributes": "a filter=a.B=c\n", a: "1" })
    const [program, mark] = [`${repo.root}/bin/post-index-change`, `${repo.home}/ran`]
    repo.write({ "bin/post-index-change": `#!/bin/sh\ntouch ${mark}\n` })
    chmodSync(program, 0o755)
    appendFileSync(`${repo.root}/.git/config`, `${settings.replace("PROGRAM", program)}\n`)
    utimesSync(`${repo.root}/a`, 1, 1)
    const index = readFileSync(`${repo.root}/.git/index`)

    expect(git.changes(`${repo.root}/a`)).toEqual([])
    expect(existsSync(mark)).toBe(false)
    expect(readFileSync(`${repo.root}/.git/index`)).toEqual(index)

    try {
      repo.git("status")
    } catch {
      // The program is no real filter, so git may fail after it has run it.
    }
    expect(existsSync(mark)).toBe(true)
  })

  it("runs no diff driver, and does not refresh the index, to compare files", () => {
    const repo = repository({ ".gitattributes": "* diff=own\n", a: "1\n", b: "1\n" })
    const mark = `${repo.home}/ran`
    for (const key of ["diff.own.textconv", "diff.external"]) repo.git("config", key, `touch ${mark}; true`)
    repo.write({ a: "2\n" })
    utimesSync(`${repo.root}/b`, 1, 1)
    const index = readFileSync(`${repo.root}/.git/index`)
    const comparison = { kind: "diff", revisions: [], staged: false } as const

    expect(git.compared(repo.root, comparison)).toContain(`${repo.root}/a`)
    expect(git.patch(`${repo.root}/a`, comparison)).toContain("-1\n+2\n")
    expect(git.patch(`${repo.root}/a`, { kind: "log", revisions: "all", commits: 1 })).toContain("+1\n")
    expect(git.compared(repo.root, { ...comparison, revisions: [`--output=${mark}`] })).toBe("no-answer")
    expect(existsSync(mark)).toBe(false)
    expect(readFileSync(`${repo.root}/.git/index`)).toEqual(index)
  })

  it("gives up on a repository that makes git wait", () => {
    const repo = repository({ a: "1" })
    execFileSync("mkfifo", [`${repo.home}/pipe`])
    appendFileSync(`${repo.root}/.git/config`, `[include]\npath = ${repo.home}/pipe\n`)
    expect(git.changes(repo.root)).toBe("no-answer")
  })

  it("does not run a program called git that the repository holds", () => {
    const repo = repository({ "bin/git": "#!/bin/sh\nexit 1\n", a: "1" })
    chmodSync(`${repo.root}/bin/git`, 0o755)
    vi.stubEnv("PATH", `${repo.root}/bin${path.delimiter}${process.env.PATH}`)
    expect(git.changes(`${repo.root}/a`)).toEqual([])
  })
})
