import { execFileSync } from "node:child_process"
import { mkdirSync, mkdtempSync, realpathSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import * as path from "node:path"
import { scratchFolders } from "../support/cleanup.ts"

/** A scratch folder that holds these files, and is no repository yet. */
export const scratch = (files: Record<string, string>) => {
  const home = realpathSync(mkdtempSync(path.join(tmpdir(), "lodestar-repository-")))
  scratchFolders.push(home)
  const root = path.join(home, "project")
  const write = (more: Record<string, string>) => {
    for (const [name, text] of Object.entries(more)) {
      mkdirSync(path.dirname(path.join(root, name)), { recursive: true })
      writeFileSync(path.join(root, name), text)
    }
  }
  const git = (...args: Array<string>) =>
    execFileSync("git", ["-c", "user.name=Test", "-c", "user.email=test@example.com", ...args], {
      cwd: root,
      env: { PATH: process.env.PATH, HOME: home },
      stdio: "pipe",
      encoding: "utf8",
    })
  write(files)
  return { home, root, write, git }
}

/** A scratch repository on the branch `main`, with these files committed unless they are ignored. */
export const repository = (files: Record<string, string>) => {
  const it = scratch(files)
  it.git("init", "-b", "main")
  it.git("add", "-A")
  it.git("commit", "-m", "Start")
  return it
}
