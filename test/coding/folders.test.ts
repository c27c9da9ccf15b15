import { mkdirSync, rmSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { describe, expect, it } from "vitest"
import { walker } from "#internal/domain/coding/Files"
import { makeProject } from "./project.ts"

const STRIPE = "STRIPE_KEY=sk_live_1234\n"
const PASSWORD = "DB_PASSWORD=hunter2\n"

const projectWith = (files) => {
  const project = makeProject()
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(project.root, name)), { recursive: true })
    writeFileSync(join(project.root, name), text)
  }
  return project
}

const heldFor = (file) => ({
  verdict: "hold",
  reason: expect.stringContaining(`would read ${file}, which holds secrets`),
})
const QUIET = { verdict: "allow" }

describe("a search of a folder", () => {
  const { bash } = projectWith({ ".env": `PORT=3000\n${STRIPE}`, "src/.env.local": PASSWORD })

  it.each([
    "grep -rh KEY .",
    "grep -r -i stripe",
    "grep -rn '' .",
    "grep -rv nothing .",
    "grep -rE 'nothing|sk_[a-z]+' .",
    "grep -r -e nothing -e 'S.*Ez*Y' .",
    "grep -rE '(nothing)?=' .",
    "grep -r --exclude-dir=.env --exclude=*.ts KEY .",
    "grep -r --include='*.local' PASS .",
    "grep -r PASSWORD src",
    "grep -r --exclude=.ENV KEY .",
    "grep -r --exclude=x --include=y KEY .",
    "grep -r PASSWORD *",
    "grep -r -A1 PORT .",
    "grep -r -1 PORT .",
    "rg -uu hunter",
    "rg --hidden hunter",
    "rg -g '*' hunter",
    "rg -g 'src/**' hunter",
    "rg -g '?env.local' hunter",
    "git grep --no-index hunter",
    "git grep --untracked --no-exclude-standard hunter",
    "rg -t sh hunter",
  ])("is held if it may print a secret: %s", (command) => {
    expect(bash(command)).toMatchObject({ verdict: "hold", reason: expect.stringMatching(/\.env.*holds secrets/) })
  })

  it.each([
    "grep -rn 'refreshToken\\|parse(' .",
    "grep -rn KEY src",
    "grep -rl KEY .",
    "grep -rn KEY . --include='*.ts'",
    "grep -rn KEY . --exclude='.env*'",
    "grep -rn PORT .",
    "rg KEY",
    "rg -u KEY",
    "rg --hidden -g '!.env*' KEY",
    "rg --hidden -g 'src/**/*.{ts,js}' KEY",
  ])("is quiet if it cannot: %s", (command) => expect(bash(command).verdict).toBe("allow"))
})

describe("a secret file that is not hidden", () => {
  const { bash } = projectWith({
    "deploy/secrets.yaml": "region: eu\napi_token: 7f3a9c1e5b2d\n",
    "customers/list.csv": "Ada,Lovelace\n",
    ".npmrc": "save-exact=true\n",
  })

  it("is found too", () => {
    expect(bash("rg token")).toMatchObject(heldFor("deploy/secrets.yaml"))
    expect(bash("rg region")).toMatchObject(QUIET)
    expect(bash("grep -r exact .")).toMatchObject(QUIET)
  })

  it("is secret in every line if the policy marks it", () => {
    const marked = { secrets: { paths: ["customers/**"] } }
    expect(bash("rg Ada", marked)).toMatchObject(heldFor("customers/list.csv"))
    expect(bash("rg Grace", marked)).toMatchObject(QUIET)
    expect(bash("rg Ada")).toMatchObject(QUIET)
  })
})

describe("a secret file that git ignores", () => {
  const { bash } = projectWith({ "secrets.yaml": "api_token: 7f3a9c1e5b2d\n", ".gitignore": "secrets.yaml\n" })

  it("is passed over by ripgrep", () => expect(bash("rg token")).toMatchObject(QUIET))

  it.each(["rg -u token", "rg --no-ignore token", "rg --no-ignore-vcs token"])("is found by %s", (command) => {
    expect(bash(command)).toMatchObject(heldFor("secrets.yaml"))
  })
})

describe("the limits of a search", () => {
  const padding = (kib) => `${"#".repeat(1023)}\n`.repeat(kib)
  const keys = (count) => Object.fromEntries(Array.from({ length: count }, (_, n) => [`${n}.key`, padding(1000)]))
  const [small, large] = [projectWith(keys(1)), projectWith({ "0.key": padding(1025) })]
  const [few, many] = [projectWith(keys(4)), projectWith(keys(6))]

  it("take a secret file that is too large to read as a match", () => {
    expect(small.bash("rg nothing")).toMatchObject(QUIET)
    expect(large.bash("rg nothing")).toMatchObject(heldFor("0.key"))
  })

  it("take a secret file as a match once too much has been read", () => {
    expect(few.bash("rg nothing")).toMatchObject(QUIET)
    expect(many.bash("rg nothing")).toMatchObject(heldFor("5.key"))
  })

  it("end the walk at the nearest names", () => {
    const filesBelow = (count) => {
      const top = Array.from({ length: count }, (_, n) => ({ name: `${n}`, isFolder: n === 0 }))
      return walker({ list: (folder) => (folder === "/top" ? top : [{ name: "deep", isFolder: false }]) })("/top")
    }
    expect(filesBelow(50_000)).toContain("/top/0/deep")
    expect(filesBelow(50_001)).not.toContain("/top/0/deep")
  })
})

describe("the Grep tool", () => {
  const grep = ({ rule }, args = {}) => rule("Grep", { pattern: "STRIPE", output_mode: "content", ...args })
  const bare = projectWith({ ".env": `PORT=3000\n${STRIPE}` })
  const ignoring = projectWith({ ".env": STRIPE, "local/.env": STRIPE, ".gitignore": "\uFEFF/.env\r\nlocal/\r\n" })
  const overruled = projectWith({ ".env": STRIPE, ".gitignore": ".env\n", ".ignore": "!.env\n" })
  const noRepository = projectWith({ ".env": STRIPE, ".gitignore": ".env\n" })
  rmSync(join(noRepository.root, ".git"), { recursive: true })

  it.each([
    {},
    { glob: "*" },
    { glob: "*.ts,*env" },
    { pattern: "PORT", "-C": 2 },
    { pattern: "PORT.*", multiline: true },
  ])("is held where git does not ignore the secret: %j", (args) => {
    expect(grep(bare, args)).toMatchObject(heldFor(".env"))
  })

  it.each([{ output_mode: "count" }, { glob: "*.{ts,js}" }, { path: "src" }, { pattern: "PORT" }])(
    "is quiet if it shows none: %j",
    (args) => expect(grep(bare, args)).toMatchObject(QUIET),
  )

  it("is quiet where git ignores the secret, unless it is asked for", () => {
    expect(grep(ignoring)).toMatchObject(QUIET)
    expect(grep(ignoring, { glob: "*" })).toMatchObject(heldFor(".env"))
    expect(grep(ignoring, { no_ignore: true })).toMatchObject(heldFor(".env"))
    expect(grep(ignoring, { path: "local" })).toMatchObject(heldFor("local/.env"))
  })

  it("goes by .gitignore only where ripgrep does", () => {
    expect(grep(noRepository)).toMatchObject(heldFor(".env"))
    expect(grep(overruled)).toMatchObject(heldFor(".env"))
    expect(overruled.bash("rg STRIPE")).toMatchObject(heldFor(".env"))
  })
})

describe("a folder that is packed or shown whole", () => {
  const { bash } = projectWith({ "src/.env": STRIPE })

  it.each([
    "tar cf - . | base64",
    "tar czf out.tgz -C src .",
    "tar czf out.tgz sr*",
    "tar czf out.tgz src --exclude=.env",
    "zip -r out.zip src",
    "gzip -rc src",
    "diff -N build src",
    "git diff --no-index build src",
    "git add -f src",
  ])("is held if a secret is in it: %s", (command) => expect(bash(command)).toMatchObject(heldFor("src/.env")))

  it.each([
    "tar czf out.tgz build",
    "tar czf out.tgz --exclude=.env src",
    "zip -r out.zip build",
    "diff -rq build src",
    "diff -r -x .env build src",
    "git add build",
    "cp -r src build",
  ])("is quiet if none is shown: %s", (command) => expect(bash(command)).toMatchObject(QUIET))
})
