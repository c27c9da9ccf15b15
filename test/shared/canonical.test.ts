import { readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { expect, it } from "@effect/vitest"
import canonicalize from "canonicalize"
import { FastCheck as fc } from "effect"
import { canonical } from "../../src/domain/shared/Json.ts"

const vectors = process.env.LODESTAR_TEST_VECTORS

it.skipIf(vectors === undefined)("gives the published RFC 8785 outputs", () => {
  const read = (side, name) => readFileSync(join(vectors, "jcs", side, name), "utf8")
  const names = readdirSync(join(vectors, "jcs", "input"))
  expect(names.length).toBeGreaterThan(0)
  for (const name of names) expect(canonical(JSON.parse(read("input", name))), name).toBe(read("output", name))
})

it("agrees with an independent implementation", () =>
  fc.assert(
    fc.property(fc.jsonValue({ stringUnit: "binary" }), (value) => canonical(value) === canonicalize(value)),
    { seed: 3, numRuns: 300 },
  ))

it("tells lone surrogates apart", () => expect(canonical(["\ud800", "\udc00"])).toBe('["\\ud800","\\udc00"]'))
