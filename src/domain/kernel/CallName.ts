import * as Json from "../shared/Json.ts"
import { shorten } from "../shared/Text.ts"

/** A call as people would name it, by its first text argument: `read_file(bill.txt)`. */
export const callName = (tool: string, maskedArguments: Json.Json): string =>
  `${tool}(${shorten(Json.strings(maskedArguments).find((text) => text !== "") ?? "", 120)})`
