/** Works out words that start with `$TMPDIR`. It is often unset, so it counts as `/tmp` only where that is safe too. */

import * as path from "node:path"
import type { Word } from "unbash"
import { withVariable } from "./Scope.ts"
import type { Shell } from "./Shell.ts"
import { fitsName, isUnknown, list } from "./Word.ts"

/** The folders at the top of a Linux or macOS disk. */
export const ROOT_FOLDERS: ReadonlyArray<string> = list(`
  bin boot dev etc home lib lib64 media mnt nix opt private proc root run sbin snap srv sys tmp usr var
  Applications Library System Users Volumes`)

/** What `"$TMPDIR"` alone is taken for. It is spelt apart from `/tmp`, because `cd` may stay where it is. */
export const TEMPORARY_OR_EMPTY = "/tmp/."

const VARIABLE = String.raw`\$(?:TMPDIR|\{TMPDIR(?:%\/)?\})`
const WHOLE = new RegExp(`^(?:[\\w-]+=)?"${VARIABLE}"$`)
const AS_FOLDER = new RegExp(`^(?:[\\w-]+=)?"?${VARIABLE}"?/`)

/** Gives the text that `expand` makes of a word. `isArgument` is false in an assignment. */
export const withTemporaryFolder = (shell: Shell, word: Word, isArgument: boolean, expand: () => string): string => {
  const isWhole = isArgument && WHOLE.test(word.text)
  if (!(isWhole || AS_FOLDER.test(word.text)) || shell.scope.variables.has("TMPDIR")) return expand()
  if (word.text.split("TMPDIR").length > 2) return expand()
  shell.scope = withVariable(shell.scope, "TMPDIR", isWhole ? TEMPORARY_OR_EMPTY : "/tmp")
  const text = expand()
  shell.scope = { ...shell.scope, variables: new Map([...shell.scope.variables].filter(([name]) => name !== "TMPDIR")) }
  // If it is unset, `$TMPDIR/home` is `/home`.
  const { places, stateFolder } = shell.context
  const topOf = (location: string): string => path.posix.resolve("/", location).split("/")[1] ?? ""
  const top = topOf(text.slice(text.indexOf("/tmp") + "/tmp".length).replaceAll("\uFDD7", ""))
  const roots = [...ROOT_FOLDERS, ...[...places.workspace, places.userHome, stateFolder].map(topOf)]
  return isUnknown(top) || roots.some((root) => fitsName(top, root)) ? expand() : text
}
