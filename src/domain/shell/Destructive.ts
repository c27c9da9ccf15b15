/** Reads what a name or a command says that it does. */

import { wordsOf } from "../shared/Text.ts"
import { list } from "./Word.ts"

const setOf = (words: string): ReadonlySet<string> => new Set(list(words))

/** These say that something is destroyed, whatever it is. */
const ALWAYS = setOf("destroy nuke teardown wipe dropdb dropuser resetdb dbreset flushall flushdb")
/** These do when they stand alone, or beside a word for data. `reset-password` is only a name. */
const ALONE = setOf("drop erase flush purge reset truncate")
/** These need a word for data: `prune` tidies packages, and `volume prune` deletes what is stored. */
const WITH_DATA = setOf(
  "clear delete down downgrade fresh prune rb recreate remove replant revert rm rollback terminate undo zero",
)
const DATA = setOf(`
  db dbs database databases data schema table tables migrate migration migrations ecto alembic postgres pg mysql mongo redis sql
  volume volumes bucket s3 infra stack cluster prod production staging`)
/** A name with one of these is about something that is made again at will, or is only about destroying. */
const HARMLESS = setOf("test tests testing spec e2e lint cache caches css help status")
/** What follows one of these is the name of something new, as in `make:migration drop_users`. */
const GENERATORS = setOf("make makemigrations generate g new")

const PUBLISHES = setOf("apply deploy merge pay publish push release send ship submit upload")
const DESTROYS = new Set([...ALWAYS, ...ALONE, ...WITH_DATA])

/** Whether the name of a task, subcommand or option, such as `db:reset`, may say that it destroys something. */
export const saysDestroy = (name: string): boolean => wordsOf(name).some((word) => DESTROYS.has(word))

/** Whether such a name says that it forces, destroys or publishes. A remembered yes never covers those. */
export const saysIrreversible = (name: string): boolean =>
  wordsOf(name).some((word) => word === "force" || DESTROYS.has(word) || PUBLISHES.has(word))

/** Whether a task's name is by itself a reason to ask. It is stricter than `saysDestroy`, which only withholds a yes. */
export const namesDestruction = (name: string): boolean => {
  const words = wordsOf(
    name
      .replace(/tear[-_ ]down/i, "teardown")
      .replace(/(migrate\W)refresh/i, "$1fresh")
      .replace(/flyway\W?clean/i, "dropdb"),
  )
  const verb = words.find((word) => GENERATORS.has(word) || DESTROYS.has(word))
  if (words.some((word) => HARMLESS.has(word)) || GENERATORS.has(verb ?? "")) return false
  const isAlone = words.filter((word) => !/^(?:all|everything|hard|dev|local)$/.test(word)).length === 1
  const isAboutData = words.some((word) => DATA.has(word))
  return words.some((word) => ALWAYS.has(word) || (isAlone && ALONE.has(word)) || (isAboutData && DESTROYS.has(word)))
}

const isPlainWord = (word: string): boolean => /^\w[\w:.-]*$/.test(word)

/** The first few words after a program, which are its subcommands if it has any. */
export const subcommandsOf = (args: ReadonlyArray<string>): Array<string> => {
  const end = args.findIndex((word) => !isPlainWord(word))
  return args.slice(0, end === -1 ? undefined : end).slice(0, 3)
}

const SQL_CLIENT = /^(?:psql|mysql|mariadb|sqlite3?|duckdb|mongo(?:sh)?|sqlcmd|clickhouse(?:-client)?)$/
export const DESTROYING_QUERY =
  /\b(?:drop\s+(?:database|schema|table)|truncate|delete\s+from)\s+(?:(?:if\s+exists|table)\s+)?(?!if\b|table\b|\S*test)\S|\.dropDatabase\(/i
const SHIPS = /^(?:publish|push|deploy|upload|apply|--push)$/

/**
 * What a command that acts outside the project says that it does there. `script` is the text that it stands in, where
 * a query may be a here-document.
 */
export const effectOf = (words: ReadonlyArray<string>, script: string): "destroys" | "publishes" | undefined => {
  if (words.some((word) => /^--(?:dry-run|help)\b/.test(word))) return undefined
  if (words.some((word) => SQL_CLIENT.test(word)) && DESTROYING_QUERY.test(script)) return "destroys"
  const plain = words.filter(isPlainWord)
  if (plain.some((word) => wordsOf(word).some((it) => HARMLESS.has(it)))) return undefined
  const removesVolumes = plain.includes("down") && words.some((word) => /^(?:-v|--volumes)$/.test(word))
  // Taking containers down leaves their data, whatever they are called.
  if (plain.includes("down") && /compose/.test(plain.join())) return removesVolumes ? "destroys" : undefined
  const [program = "", ...rest] = plain
  const isContainer = /^(?:docker|podman)/.test(program) && !rest.some((word) => /^(?:volume|exec|run)$/.test(word))
  if (words.includes("--volumes") && plain.includes("prune")) return "destroys"
  if (!isContainer && namesDestruction(plain.join(" "))) return "destroys"
  if (rest.slice(0, 3).some((word) => /^(?:delete|terminate)(?:-|$)/.test(word) || namesDestruction(word)))
    return "destroys"
  const ships = words.some((word) => SHIPS.test(word)) || /^(?:pulumi up|gh release create)\b/.test(plain.join(" "))
  return ships && plain.slice(0, 2).join(" ") !== "git apply" ? "publishes" : undefined
}
