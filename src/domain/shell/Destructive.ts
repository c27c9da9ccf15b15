import { wordsOf } from "../shared/Text.ts"
import { list } from "./Word.ts"

const DESTROYS = new Set(list("delete destroy drop erase nuke prune purge remove reset rm teardown truncate wipe"))
const PUBLISHES = new Set(list("apply deploy merge pay publish push release send ship submit upload"))

/** Whether the name of a task, subcommand or option, such as `db:reset`, says that it destroys something. */
export const saysDestroy = (name: string): boolean => wordsOf(name).some((word) => DESTROYS.has(word))

/** Whether such a name says that it forces, destroys or publishes. A remembered yes never covers those. */
export const saysIrreversible = (name: string): boolean =>
  wordsOf(name).some((word) => word === "force" || DESTROYS.has(word) || PUBLISHES.has(word))
