import { stripVTControlCharacters } from "node:util"
import * as Effect from "effect/Effect"

/** What the usage line says already. */
const FILLER =
  /^ {2}(?:A user-defined piece of text|A true or false value|An integer|A floating point number|One of the following|This setting is optional|This (?:option|argument) may be repeated).*\n/gm

/** The parser's help is coloured even in a pipe, takes eight lines for an option, and pads its table past any screen. */
const compact = (command: string, help: string): string =>
  stripVTControlCharacters(help)
    .replace(/^.*?\nUSAGE\n\n\$ (\S+)/s, (_, name) => `Usage: lodestar ${[...new Set([command, name])].join(" ")}`)
    .replace(/\n+/g, "\n")
    .replace(FILLER, "")
    .replace(/ (--[\w-]+ [\w-]+(?: \| [\w-]+)*)\.{3}/g, " [$1]...")
    .replace(/^ {2}(?!- )/gm, "      ")
    .replace(/^ {2}- (.*?) {2,}/gm, "  $1\n      ")
    .replace(/^(?=[-<(])/gm, "  ")
    .replace(/^DESCRIPTION\n/m, "\n")
    .replace(/^([A-Z])([A-Z]+)$/gm, (_, first, rest: string) => `\n${first}${rest.toLowerCase()}:`)
    .trimEnd()

export const withCompactHelp = <A, E, R>(command: string, effect: Effect.Effect<A, E, R>): Effect.Effect<A, E, R> =>
  Effect.consoleWith((console) =>
    Effect.withConsole(effect, { ...console, log: (help) => console.log(compact(command, String(help))) }),
  )
