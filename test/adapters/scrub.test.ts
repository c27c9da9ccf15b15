import { describe, expect, it } from "@effect/vitest"
import { Effect, Redacted, Stream } from "effect"
import * as Bounded from "#internal/adapters/tools/shared/Bounded"
import * as Scrub from "#internal/adapters/tools/shared/Scrub"

const secret = 'Zq9/k+p"w&é <x>7Tr\\41'
const scrubber = Scrub.make([Redacted.make(secret), undefined, Redacted.make("")])
const bytesOf = (text, size = 7) =>
  Stream.fromIterable(Buffer.from(text)).pipe(
    Stream.grouped(size),
    Stream.map((chunk) => Uint8Array.from(chunk)),
  )

describe("scrubbing", () => {
  const json = JSON.stringify(secret).slice(1, -1)
  it.each([
    ["plain", secret],
    ["upper case", secret.toUpperCase().replace("É", "é")],
    ["in a URL", encodeURIComponent(secret)],
    ["in a URL inside a URL", encodeURIComponent(encodeURIComponent(secret))],
    ["in a form", new URLSearchParams({ a: secret }).toString().slice(2)],
    ["in JSON", json],
    ["in JSON inside JSON", JSON.stringify(json).slice(1, -1)],
    ["in PHP's JSON", json.replace("/", "\\/").replace("é", "\\u00e9")],
    ["in HTML", secret.replace("&", "&amp;").replace('"', "&#34;").replace("<", "&lt;").replace("/", "&#x2F;")],
    ["in hex", Buffer.from(secret).toString("hex")],
  ])("finds a credential %s", (_name, form) => expect(scrubber.text(`a ${form} b`)).toBe("a [redacted] b"))

  it.each(["", "u:", "us:", "use:"])("finds one in base64 after %j", (prefix) => {
    for (const encoding of ["base64", "base64url"]) {
      const scrubbed = scrubber.text(Buffer.from(prefix + secret).toString(encoding))
      expect(scrubbed).toMatch(/^.{0,6}\[redacted\].{0,4}$/)
    }
  })

  it("joins overlapping credentials, covers keys, and leaves other text alone", () => {
    const two = Scrub.make([Redacted.make("abcd-1234"), Redacted.make("1234-wxyz\n")])
    expect(two.text("<abcd-1234-wxyz>")).toBe("<[redacted]>")
    expect(two.json({ "abcd-1234": ["1234-wxyz", 1, null] })).toEqual({ "[redacted]": ["[redacted]", 1, null] })
    expect(scrubber.text("Zq9 and more")).toBe("Zq9 and more")
  })
})

describe("bounded reading", () => {
  it.effect("leaves no part of a credential, wherever the cut falls", () =>
    Effect.gen(function* () {
      const form = encodeURIComponent(secret)
      for (let cap = 5; cap < 4 + form.length; cap++) {
        expect(yield* Bounded.text(bytesOf(`see ${form} end`), cap, scrubber)).toEqual({
          text: "see [redacted]",
          truncated: true,
        })
      }
    }),
  )

  it.effect("cuts between characters, and flags only what it cut", () =>
    Effect.gen(function* () {
      expect(yield* Bounded.text(bytesOf("aé"), 2)).toEqual({ text: "a", truncated: true })
      expect(yield* Bounded.text(bytesOf("aé", 1), 3)).toEqual({ text: "aé", truncated: false })
      expect((yield* Bounded.bytes(bytesOf("abc", 1), 3)).truncated).toBe(false)
      expect(yield* Bounded.bytes(bytesOf("abcd", 1), 3)).toEqual({ bytes: Buffer.from("abc"), truncated: true })
    }),
  )

  it.effect("stops at the cap, unless it is to drain", () =>
    Effect.gen(function* () {
      let pulled = 0
      const source = Stream.take(
        Stream.repeatEffect(
          Effect.as(
            Effect.sync(() => pulled++),
            Buffer.alloc(10, "a"),
          ),
        ),
        100,
      )
      expect(yield* Bounded.text(source, 15)).toEqual({ text: "a".repeat(15), truncated: true })
      expect(pulled).toBe(2)
      expect(yield* Bounded.drain(source, 15)).toEqual({ text: "a".repeat(15), truncated: true })
      expect(pulled).toBe(102)
    }),
  )
})
