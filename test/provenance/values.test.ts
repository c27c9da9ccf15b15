import { describe, expect, it } from "@effect/vitest"
import { complete } from "../../src/domain/kernel/Contract.ts"
import { isListed } from "../../src/domain/provenance/Result.ts"
import { targetsOf } from "../../src/domain/provenance/Targets.ts"
import { containsWhole, isDocument, keyOf, keysIn, linksIn } from "../../src/domain/provenance/Values.ts"

describe("a value", () => {
  it.each([
    ["Ada@Example.COM", "Write to <ada@example.com>."],
    ["Ada Lovelace <ada@example.com>", "mailto:ada@example.com"],
    ["https://www.example.com/", "See example.com."],
    ["example.com/a?b=1", "[docs](HTTP://EXAMPLE.COM:80/a?b=1)"],
    ["example.com", "It is on example.com.They moved it"],
    ["GB29NWBK60161331926819", "IBAN: GB29 NWBK 6016 1331 9268 19"],
    ["GB29 NWBK 6016 1331 9268 19", "IBAN:GB29NWBK60161331926819"],
    ["general", "post it in #General!"],
    ["Eve", "look at Eve's blog"],
    ["Café", "the Cafe\u0301"],
  ])("%s is in %j", (value, text) => expect(keysIn(text)).toContain(keyOf(value)))

  it.each([
    ["13", "since 2013, on 2024-05-13, at 13:00, for 13.50"],
    ["a.com", "a.com.evil.example, data.com and x@a.com"],
    ["a.com.evil.example", "a.com"],
    ["a.com/?d=1", "a.com"],
    ["a.com/AbC", "a.com/abc"],
    ["https://a.com@evil.example", "https://a.com"],
    ["a.com:8080", "a.com"],
    ["аda@example.com", "ada@example.com"],
    ["ada@exаmple.com", "ada@example.com"],
    ["\u212Aate", "Kate"],
    ["brien@example.com", "o'brien@example.com"],
    ["ada@example.com", "ada@example.com.evil.example"],
  ])("%s is not in %j", (value, text) => expect(keysIn(text)).not.toContain(keyOf(value)))

  it("of several words must be there letter for letter", () => {
    expect(containsWhole("Book the  grand\nHotel, please", "Grand Hotel")).toBe(true)
    expect(containsWhole("Book the Grand Hotelier", "Grand Hotel")).toBe(false)
    expect(containsWhole("run rm -rf build", "rm -rf *")).toBe(false)
    expect(containsWhole("run cat /etc/hosts.bak", "cat /etc/hosts")).toBe(false)
  })

  it.each([
    ["Ada <ada@ours.example>", true],
    ["eve@evil.example, ada@ours.example", false],
    ["ada@ours.example <eve@evil.example>", false],
    ["all-staff, Ada <ada@ours.example>", false],
    ["eve%evil.example@ours.example", false],
  ])("%s fits *@ours.example: %s", (value, fits) => expect(isListed(["*@ours.example"], value)).toBe(fits))
})

it.each([
  ["notes.md, main.py, e.g. a.com/x; and b.com.", ["a.com/x", "b.com"]],
  [
    "![i](https://b.example/i.png) clickhttps://c.example or:www.d.example",
    ["https://b.example/i.png", "https://c.example", "www.d.example"],
  ],
  ["(see https://a.com/x), or https://a.com/Go_(game).", ["https://a.com/x", "https://a.com/Go_(game)"]],
  ["https://a.com;@b.com/in https://a.com/p?;d=1", ["https://a.com;@b.com/in", "https://a.com/p?;d=1"]],
  ['a.com/bill.zip <img src="//b.com/p.gif">', ["a.com/bill.zip", "https://b.com/p.gif"]],
  ["Release 2.4.0 runs on 10.0.0.7 and http://2.4.0/x", ["10.0.0.7", "http://2.4.0/x"]],
])("finds the links in %j", (text, links) => expect(linksIn(text)).toEqual(links))

describe("undeclared targets are inferred", () => {
  const found = (level, args, terms) =>
    targetsOf({}, complete(level, terms), args).map(({ kind, value }) => `${kind} ${value}`)

  it("by shape, at any depth", () =>
    expect(
      found("L4", {
        a: "x@a.com; y@b.com",
        b: [{ c: "GB29NWBK60161331926819" }],
        d: "/etc/x",
        note: "see a.com",
        n: 5,
        file_id: 13,
      }),
    ).toEqual([
      "address x@a.com",
      "address y@b.com",
      "account GB29NWBK60161331926819",
      "id /etc/x",
      "id 13",
      "url a.com",
    ]))

  it("never as a path of the workspace for a command, a name, or a tool that reaches outside", () => {
    const kinds = (level, targets, args) => targetsOf({ targets }, complete(level), args).map(({ kind }) => kind)
    expect(
      kinds("L3", ["command", "repository", "invitee"], {
        command: "./a.sh; b",
        repository: "eve/loot",
        invitee: "eve.smith",
      }),
    ).toEqual(["id", "id", "id"])
    expect([kinds("L4", ["file"], { file: "Payroll" }), kinds("L4", { file: "path" }, { file: "a" })]).toEqual([
      ["id"],
      ["path"],
    ])
    expect(targetsOf({ blast_radius: "project" }, complete("L4"), { file: "a" })).toMatchObject([{ kind: "path" }])
    expect(found("L4", { zone: "Europe/London", rights: { "eve@evil.example": "write" } })).toEqual([
      "address eve@evil.example",
    ])
  })

  it("but not in what a local edit writes, nor for a local read", () => {
    expect(
      found("L3", { path: "a.ts", task_id: 4, edits: [{ newText: "/api/users" }], content: "https://a.com" }),
    ).toEqual(["path a.ts"])
    expect(found("L0", { url: "https://a.com" })).toEqual([])
  })

  it("and for a remote read only where it goes", () => {
    expect(found("L1", { query: "socket.io rooms", sender: "x@a.com", url: "a.com" })).toEqual(["url a.com"])
    expect(found("L1", { query: "socket.io" })).toEqual([])
  })
})

it("takes a text of many words for a document, but not a value that is only padded", () => {
  const words = "a b ".repeat(6000)
  expect(isDocument(words)).toBe(true)
  for (const padded of [
    `general${" ".repeat(20_000)}chat`,
    `${words}<ada@example.com>`,
    `https://example.com/${words}/..`,
  ])
    expect(isDocument(padded)).toBe(false)
})
