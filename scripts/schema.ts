import { writeFileSync } from "node:fs"
import * as JSONSchema from "effect/JSONSchema"
import { PolicyDocument } from "../src/domain/policy/PolicyDocument.ts"

writeFileSync("lodestar.schema.json", `${JSON.stringify(JSONSchema.make(PolicyDocument), null, 2)}\n`)
