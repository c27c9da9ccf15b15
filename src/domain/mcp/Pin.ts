import { digest } from "../shared/Hash.ts"
import * as Json from "../shared/Json.ts"
import { without } from "./Revisions.ts"

/** All of a definition but `execution`, which holds no text and which one server gives differently in each revision. */
export const pinnedPart = (definition: Json.JsonObject): Json.JsonObject => without(definition, "execution")

export const digestOf = (definition: Json.JsonObject): string => digest(pinnedPart(definition))

/** A changed definition that waits for a person. Credentials in it are masked. */
export interface Withheld {
  readonly project: string
  /** The server's name, else its command line or address. */
  readonly server: string
  /** What the server's pins are stored under. */
  readonly key: string
  readonly name: string
  readonly digest: string
  readonly since: string
  readonly definition: Json.Json
  /** The definition that was last accepted. */
  readonly pinned: Json.Json
}

/** What an approver signs. With `approver`, `key` and `signature`, it is the payload of `tool.accepted`. */
export const statementOf = ({ project, server, name, digest }: Withheld) => ({ project, server, tool: name, digest })

/** The top-level keys that differ, such as `description`. */
export const changedKeys = ({ definition, pinned }: Withheld): Array<string> => {
  const [before, after] = [pinned, definition].map((it) => (Json.isObject(it) ? it : {}))
  return Object.keys({ ...before, ...after }).filter(
    (key) => Json.canonical(before?.[key]) !== Json.canonical(after?.[key]),
  )
}
