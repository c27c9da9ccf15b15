/**
 * Judges the shell code of a project's task, and keeps only what destroys or publishes. The rest is the project's own
 * business, as it would be in any other language.
 */

import type { Discard, Operation, Script } from "../../coding/Operation.ts"
import { shorten } from "../../shared/Text.ts"
import { effectOf } from "../Destructive.ts"

/** For all the tasks of one call together. What lies beyond is not read. */
export const MOST_SCRIPTS = 200
const MOST_CHARACTERS = 512 * 1024

/** `pass` gives all that a script's code would do. */
export const withScripts = (
  operations: ReadonlyArray<Operation>,
  pass: (script: Script) => ReadonlyArray<Operation>,
): Array<Operation> => {
  const seen = new Set<string>()
  let characters = 0

  /** `outer` is the script that the command line itself names, which is the one that a question speaks of. */
  const harmsIn = (script: Script, outer: Script): Array<Discard> => {
    const id = JSON.stringify([script.folder, script.code, script.args])
    if (seen.has(id) || seen.size >= MOST_SCRIPTS || characters + script.code.length > MOST_CHARACTERS) return []
    seen.add(id)
    characters += script.code.length
    const asTask = { by: outer.by, words: outer.words, inTask: true }
    return pass(script).flatMap((it): Array<Discard> => {
      if (it.kind === "script") return harmsIn(it, outer)
      if (it.kind === "discard") {
        // A task that writes over a file is generating it, and one that sweeps a clean tree loses nothing.
        if (it.content.kind === "files" && it.content.how === "overwrite") return []
        const otherwise = it.content.kind === "unseen" ? it.otherwise : undefined
        return [{ ...it, ...asTask, otherwise, after: [...outer.after, ...it.after] }]
      }
      if (it.kind !== "concern" || it.category !== "outward") return []
      const effect = effectOf(it.words, script.code)
      if (effect === undefined) return []
      const what = effect === "destroys" ? "destroys data" : "publishes or deploys"
      const otherwise = `would run ${shorten(it.words.join(" "), 80)}, which ${what}`
      return [{ kind: "discard", content: { kind: "unseen", path: script.folder }, after: [], otherwise, ...asTask }]
    })
  }

  const all = operations.flatMap((it): Array<Operation> => (it.kind === "script" ? harmsIn(it, it) : [it]))
  // One reason is enough for a task, and what its code does says more than its name.
  const reasons = new Map<string, Operation>()
  const isUnseen = (it: Operation): it is Discard => it.kind === "discard" && it.content.kind === "unseen"
  for (const it of all.filter(isUnseen)) reasons.set(it.words.join(" "), it)
  return all.filter((it) => !isUnseen(it) || reasons.get(it.words.join(" ")) === it)
}
