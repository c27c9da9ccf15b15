import * as Json from "../shared/Json.ts"
import { objectAt, without } from "./Revisions.ts"

/** With this extension a call's result comes by polling, past the record. */
const TASKS_EXTENSION = "io.modelcontextprotocol/tasks"

export const offersTasksExtension = (capabilities: Json.JsonObject): boolean =>
  TASKS_EXTENSION in objectAt(capabilities, "extensions")

export const withoutTasksExtension = (capabilities: Json.JsonObject): Json.JsonObject =>
  offersTasksExtension(capabilities)
    ? { ...capabilities, extensions: without(objectAt(capabilities, "extensions"), TASKS_EXTENSION) }
    : capabilities

/** What can be carried from one revision to the other. Their tasks are not alike. */
export const translatable = (capabilities: Json.JsonObject): Json.JsonObject =>
  without(withoutTasksExtension(capabilities), "tasks")

/** All that either can do. */
export const unite = (left: Json.JsonObject, right: Json.JsonObject): Json.JsonObject =>
  Object.fromEntries(
    Object.entries({ ...left, ...right }).map(([key, value]) => [
      key,
      Json.isObject(value) ? unite(objectAt(left, key), value) : left[key] === true || value,
    ]),
  )

/** Several servers' instructions as one text, each under its server's name. */
export const joinInstructions = (parts: ReadonlyArray<readonly [server: string, text: unknown]>): Json.JsonObject => {
  const sections = parts.flatMap(([server, text]) => (typeof text === "string" ? [`# ${server}\n\n${text}`] : []))
  return sections.length === 0 ? {} : { instructions: sections.join("\n\n") }
}
