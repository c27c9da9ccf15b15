import { posix } from "node:path"
import { expect, it } from "@effect/vitest"
import { FastCheck } from "effect"
import picomatch from "picomatch"
import { matches, PATH_MAX, resolved } from "../../src/domain/shared/Paths.ts"

const places = { project: "/p", workspace: ["/p"], userHome: "/h", links: new Map() }
const textOf = (...pieces) =>
  FastCheck.array(FastCheck.constantFrom(...pieces), { minLength: 1, maxLength: 8 }).map((it) => it.join(""))
const check = (property) => FastCheck.assert(property, { seed: 1, numRuns: 600 })

it("resolves a very long spelling of a path as Node does", () =>
  check(
    FastCheck.property(textOf("a", "/", "/", ".", ".."), (text) => {
      const long = `/x/${"/".repeat(PATH_MAX)}${text}`
      expect(resolved(long)).toBe(posix.resolve(long))
    }),
  ))

it("matches a pattern with several stars as picomatch does", () =>
  check(
    FastCheck.property(
      textOf("*a", "*b", "*", "*.", "*ab", "?", "{a*,b}"),
      textOf("a", "b", "A", ".a"),
      (glob, name) => {
        const expected = picomatch.makeRe(`**/${glob}`, { dot: true, flags: "is" }).test(`p/${name}`)
        expect(matches(`**/${glob}`, `/p/${name}`, places, true)).toBe(expected)
      },
    ),
  ))
