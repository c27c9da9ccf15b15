import * as Either from "effect/Either"

const strict = new TextDecoder("utf-8", { fatal: true })

/**
 * Decodes text that a user gives us, and drops its BOM. A replaced byte could make an address miss its rule, so
 * anything but UTF-8 is refused. The problem follows "it is". UTF-16 is full of NUL bytes, which no such file has.
 */
export const decodeUtf8 = (bytes: Uint8Array): Either.Either<string, string> =>
  bytes.includes(0)
    ? Either.left("not UTF-8 (it has NUL bytes, as UTF-16 does); save it as UTF-8")
    : Either.try({
        try: () => strict.decode(bytes),
        catch: () => "not UTF-8 (it may be Windows-1252); save it as UTF-8",
      })
