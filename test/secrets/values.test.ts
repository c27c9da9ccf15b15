import { mkdirSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { describe, expect, it } from "@effect/vitest"
import { secretsIn, secretsInPrompt } from "../../src/domain/provenance/SecretValues.ts"
import { makeProject } from "../coding/project.ts"

const KEY = "Hq4vN8zLc2Wy7Bd5Tk9R"

describe("the values that are followed from a usual secret file", () => {
  it.each([
    ['# local\nNODE_ENV=production\nexport PASSWORD="swordfish"', ["swordfish"]],
    ["     4→DB=postgres://u:hunter22@db/x # main", ["hunter22"]],
    ["machine a.com login bob password Troubador!", ["Troubador!"]],
    ["db:54:app:bob:Troubador!", expect.arrayContaining(["Troubador!"])],
    [Buffer.from("PASSWORD=swordfish\n").toString("base64"), expect.arrayContaining(["swordfish"])],
    ["\uFEFFDB_PASSWORD=Summer2024\r\nSMTP_PASS=blue-otter-lamp\r\n", ["Summer2024", "blue-otter-lamp"]],
    [`BILLING=${KEY}\nROOT_LOGIN=Winter2024!`, [KEY, "Winter2024!"]],
    [`ALERTS=https://chat.example/hooks/${KEY}`, [KEY]],
  ])("include the secrets in %j", (text, secrets) => expect(secretsIn(text, "usual")).toEqual(secrets))

  it.each([
    "DB_PASSWORD=password\nPOSTGRES_PASSWORD=postgres\nADMIN_PASSWORD=admin123\nMINIO_SECRET=minioadmin",
    "APP_NAME=Birdwatch\nDB_USER=birdwatch\nDB_PASSWORD=birdwatch\nJWT_SECRET=birdwatch-dev-secret",
    "DATABASE_URL=postgresql://postgres:postgres@localhost:5432/birdwatch_development",
    "MODEL=claude-3-5-sonnet-20241022\nEMBEDDINGS=text-embedding-3-small\nAWS_REGION=ap-southeast-2",
    "TZ=America/New_York\nMAIL_FROM=hello@birdwatch.example\nAPI_URL=https://api.birdwatch.example/v2",
    "API_KEY=your-api-key-here\nTOKEN=<token>\nSECRET_KEY=changeme\nAUTH=disabled\nSTRIPE_KEY=sk_test_xxxxxxxx",
    "GOOGLE_CREDENTIALS=./keys/service.json\nPROJECT_ID=4f9a1c7e2b8d\nLOG_FORMAT=json_pretty",
    "src/a1.ts:\nexport const total = sum(items)\n  name: user.fullName,\npackage.json",
  ])("include nothing in %j", (text) => expect(secretsIn(text, "usual")).toEqual([]))
})

describe("a prompt", () => {
  it.each([`Use sk-proj-${KEY}.`, `Our key for staging is ${KEY}, thanks`, `Set MAIL_TOKEN=${KEY} please`])(
    "gives up the key in %j",
    (prompt) => expect(secretsInPrompt(prompt)).toEqual([expect.stringMatching(new RegExp(`${KEY}$`))]),
  )

  it.each([
    "Fix the token refresh in commit 3f9a1c7e2b8d4f9a1c7e2b8d3f9a1c7e2b8d4f9a",
    "Rename the key to useAuthenticatedSessionProvider",
    "The password: field is too narrow, and DB_PASSWORD=postgres is ignored",
  ])("has no key in %j", (prompt) => expect(secretsInPrompt(prompt)).toEqual([]))
})

describe("a file with a secret-sounding name", () => {
  const { root, bash } = makeProject()
  const block = (kind) => `-----BEGIN ${kind}-----\nMIIB${KEY}${KEY}\n-----END ${kind}-----\n`
  const verdictOn = (name, text) => {
    mkdirSync(dirname(join(root, name)), { recursive: true })
    if (text !== undefined) writeFileSync(join(root, name), text)
    return bash(`cat ${name}`).verdict
  }

  it.each([
    [".env.d.ts", "declare const x: string"],
    [".env.local.example", "API_KEY="],
    ["certs/chain.pem", block("CERTIFICATE").repeat(2).replaceAll("\n", "\r\n")],
    ["certs/jwt.key", block("PUBLIC KEY")],
    [".npmrc", "\uFEFFengine-strict=true\n//registry.example/:_authToken=$\u007bNPM_TOKEN}\n"],
    [".env.test", "# For the tests\nNODE_ENV=test\nAPI_KEY=\n"],
  ])("is read without a question if it holds no secret: %s", (name, text) =>
    expect(verdictOn(name, text)).toBe("allow"),
  )

  it.each([
    ["certs/both.pem", block("CERTIFICATE") + block("PRIVATE KEY")],
    ["certs/missing.pem", undefined],
    ["certs/empty.pem", ""],
    ["config/master.key", "9c41e7b0d2a84f63b5e1c7a90d3f6b28"],
    ["config/words.key", "blue otter lamp"],
    ["lib/.npmrc", `//registry.example/:_authToken=${KEY}`],
    [".env.staging", "PIN_PASSWORD=abc"],
    [".env.production", `# OLD=${KEY}`],
    ["lib/.env", "PORT=3000"],
  ])("is held if it holds one, or may: %s", (name, text) => expect(verdictOn(name, text)).toBe("hold"))
})
