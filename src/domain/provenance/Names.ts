/** Matches the hosts, ports, packages and folders of a command with those that the user's prompts name. */

import * as path from "node:path"
import type { Name } from "../kernel/Exemptions.ts"
import { hostOf, parseUrl } from "../policy/Condition.ts"
import { ancestors, isInside, type Places } from "../shared/Paths.ts"
import * as Values from "./Values.ts"

/** Matches `port 3000`, `localhost:3000` and `:3000`, but not the line number in `app.ts:3000`. */
const PORT = /(?:\bport[\s:=]{1,3}|(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\]|^|\s):)(\d{2,5})\b/gi

const hostKey = (host: string): Values.Key => `host:${host.replace(/^www\.(?=.+\.)/, "")}`

const WORD = String.raw`[\w@/.=^~-]{1,100}`
const WORDS = `${WORD}(?:(?:, (?:and )?| and | or )${WORD}){0,20}`
/** Nearly every English word is some stranger's package, so a plain word counts only in one of these places. */
const PACKAGE_PLACES = [
  /[`"']([\w -]{1,200})[`"']/.source,
  String.raw`\b(?:install(?:ing)?|(?:npm|pnpm) i|(?:npm|pnpm|yarn|bun|uv|poetry|cargo|bundle) add)((?: (?!(?:to|for|so|then|in)\b)${WORD},?){1,20})`,
  String.raw`\b(?:add|use|using|try|run|with|via|npx|uvx|upgrade|update|bump|set up|(?:switch|migrate|move)(?: \w+){0,3} to) (?=(${WORDS}))`,
  String.raw`(?<![\w@/.=^~-])(${WORDS}) (?:package|librar|lib\b|crate|gem|module|dependenc|plugin)`,
].map((source) => new RegExp(source, "gi"))
const PLAIN_WORD = /^[a-z]+$/i

const packageKey = (word: string): Values.Key => `package:${word.toLowerCase()}`

const packageKeysIn = (prompt: string): Array<Values.Key> =>
  PACKAGE_PLACES.flatMap((place) => Array.from(prompt.matchAll(place), ([, words = ""]) => Values.tokens(words)))
    .flat()
    .filter((word) => PLAIN_WORD.test(word))
    .map(packageKey)

/** The keys that a prompt adds for names, besides those of its whole values. */
export const nameKeysIn = (prompt: string): Array<Values.Key> => [
  ...Values.linksIn(prompt).flatMap((link) => {
    const url = parseUrl(link)
    return url === undefined ? [] : hostKey(hostOf(url))
  }),
  ...Array.from(prompt.matchAll(PORT), ([, port]) => `port:${port}`),
  ...packageKeysIn(prompt),
  // `zod@3` and `requests==2.31` name their packages.
  ...Values.tokens(prompt)
    .flatMap((token) => /^(.+?)(?:@|==)[\^~]?\d[\w.-]*$/.exec(token)?.[1] ?? [])
    .map(packageKey),
]

/** A named folder covers what is in it, except its hidden folders. Naming the home folder or `/etc` covers nothing. */
const foldersAbove = (location: string, { userHome }: Places): Array<string> => {
  const folders = ancestors(location)
  const hidden = folders.findIndex((it) => path.basename(it).startsWith("."))
  return folders
    .slice(0, hidden === -1 ? undefined : hidden + 1)
    .filter((it) => !isInside(it, userHome) && path.dirname(it) !== "/")
}

/** The keys of which any one shows that a prompt has this name. */
export const keysOfName = ({ kind, value }: Name, places: Places): Array<Values.Key> => {
  switch (kind) {
    case "host":
      return [hostKey(value), Values.keyOf(value)]
    case "port":
      return [`port:${value}`]
    case "package":
      return PLAIN_WORD.test(value) ? [packageKey(value)] : [packageKey(value), Values.keyOf(value)]
    case "path":
      return foldersAbove(value, places).map((it) => `path:${it}`)
  }
}
