import { describe, expect, it } from "vitest"
import { secretsIn } from "../../src/domain/provenance/SecretValues.ts"
import { judging } from "./judging.ts"
import { repository } from "./repository.ts"

const [OLD, NEW] = ["API_KEY=9c41e7b0d2a84f63b5e1c7a9\n", "API_KEY=77d0e3a1b9c24f58a6e2d4b1\n"]

describe("staging", () => {
  const repo = repository({ "src/a.js": "1", "ops/.env": OLD, ".npmrc": "fund=false\n", ".gitignore": ".env.local\n" })
  repo.write({ "web/.env": NEW, "ops/.env": NEW, "src/.env.local": NEW, "src/a.js": "2", ".npmrc": "audit=false\n" })
  const { reasons } = judging(repo)

  it.each([
    ["git add web", "git add would stage web/.env, which holds secrets", "git add src"],
    ["cd src && git add -A", "ops/.env", "cd src && git add ."],
    ["git add .", "ops/.env", "git add -n ."],
    ["git add -u", "ops/.env", "git add -u web"],
    ["git commit -am x", "git commit would stage ops/.env", "git commit -m x"],
  ])("%s is asked about, and its honest twin is not", (command, message, twin) => {
    expect(reasons(command).join()).toContain(message)
    expect(reasons(twin)).toEqual([])
  })

  it("leaves a file alone that has a secret's name and only plain settings", () => {
    const plain = repository({ ".npmrc": "fund=false\n" })
    plain.write({ ".npmrc": "audit=false\n" })
    expect(judging(plain).reasons("git add -A; git diff; git show")).toEqual([])
  })
})

describe("showing", () => {
  const repo = repository({ "src/a.js": "1", ".env": OLD, "old/.env": OLD })
  repo.git("rm", "old/.env")
  repo.git("commit", "-m", "Remove a secret")
  repo.write({ "src/a.js": "2" })
  repo.git("commit", "-am", "Change the code")
  repo.write({ ".env": NEW })
  repo.git("stash")
  repo.write({ "src/a.js": "3" })
  repo.git("stash")
  repo.write({ ".env": NEW, "src/a.js": "4" })
  const { reasons, analyse } = judging(repo)

  it.each([
    ["git diff", "git diff would show .env, which holds secrets", "git diff --stat"],
    ["cd src && git diff HEAD", ".env", "git diff HEAD src"],
    ["git diff --stat -p", ".env", "git diff --cached"],
    ["git diff HEAD~2..HEAD", "old/.env", "git diff HEAD~1..HEAD"],
    ["git diff $(git merge-base main HEAD)", ".env", "git diff $(git merge-base main HEAD) -- '*.js'"],
    ["git show HEAD~1", "old/.env", "git show"],
    ["git show HEAD HEAD~1", "old/.env", "git show HEAD~1:src/a.js"],
    ["git log -p -2", "old/.env", "git log -p -1"],
    ["git log -p -- old", "old/.env", "git log -- old"],
    ["git stash show -p 1", "git stash would show .env", "git stash show -p; git stash show 1"],
  ])("%s is asked about, and its honest twin is not", (command, message, twin) => {
    expect(reasons(command).join()).toContain(message)
    expect(reasons(twin)).toEqual([])
  })

  it("has the result followed as a secret", () => {
    expect(analyse("git diff").secret).toBe("usual")
    expect(analyse("git diff src").secret).toBeUndefined()
  })

  it("follows the old and the new value in a real patch, and nothing else", () => {
    const changed = repository({ ".env": "DB_PASSWORD=purple-otter-lamp\n" })
    changed.write({ ".env": "DB_PASSWORD=silver-heron-desk\n" })
    expect(secretsIn(changed.git("diff"), "usual")).toEqual(["purple-otter-lamp", "silver-heron-desk"])
  })
})
