/** Finds credentials that a command line passes by position or by a short option, as `mysql -pSECRET` does. */

import { rangesOf, type Shape } from "./Shapes.ts"
import type { Range } from "./Values.ts"

/** One word of a command line, without its quotes. */
const WORD = `["']?(?<secret>(?<=")[^"\\n]{1,200}(?=")|(?<=')[^'\\n]{1,200}(?=')|(?<!["'])[^\\s"'\`;|&<>-][^\\s"'\`;|&]{0,200})`
/** The rest of a word, after a user's name. */
const REST = `(?<secret>[^\\s"'\`]{1,200})`

const option = (names: string): string => ` (?:${names})[ =]?${WORD}`

/** Each entry has the programs, and where among their arguments a credential stands. */
const PROGRAMS: ReadonlyArray<readonly [programs: string, ...places: Array<string>]> = [
  [
    "curl|https?(?= )|xh",
    ` (?:-[a-zA-Z]{0,6}[uU]|-a|--user|--proxy-user|--auth)[ =]?["']?[^\\s:"']{0,100}:(?!//)${REST}`,
    ` (?:-u|--user) ?["']?(?<secret>[\\w-]{16,200}):["']?(?!\\S)`,
    ` (?:-b|--cookie) ["']?[\\w.-]{1,64}=${REST}`,
  ],
  ["mysql\\w{0,8}|mariadb[\\w-]{0,8}|7z[az]?|(?:un)?rar", ` -p${WORD}`],
  ["sshpass", `^ -p ?${WORD}`],
  [
    "(?:docker|podman|buildah|skopeo|oras|registry|az|oc|cf) login|mongo(?:sh|dump|restore|export|import)?",
    option("-p"),
  ],
  ["(?:redis|valkey)-cli", option("-a"), ` (?:AUTH|auth) ${WORD}`],
  ["ldap(?:search|add|modify|delete|whoami|passwd)", option("-w")],
  ["sqlcmd|bcp|(?:un)?zip|ipmitool|mosquitto_[ps]ub", option("-P")],
  ["smbclient|rpcclient", ` (?:-U|--user)[ =]?["']?[^\\s%]{1,100}%${REST}`],
  ["sqlplus|expdp|impdp", ` \\w{1,64}/(?<secret>[^\\s@]{1,200})@`],
  ["openssl", ` -[kK] ${WORD}`, ` ["']?pass:${REST}`],
  ["ssh-keygen", ` -[NP] ${WORD}`],
  ["htpasswd", ` -\\w{0,4}b\\w{0,4} (?:\\S{1,200} ){1,2}${WORD}["']? ?$`],
  ["rabbitmqctl (?:add_user|change_password)", `^ \\S{1,64} ${WORD}`],
  ["vault (?:login|operator unseal)", `^ (?![\\w-]+=)${WORD}`],
  ["gh secret set", option("-b|--body")],
  ["(?:vercel|netlify|snyk)(?= )", option("-t")],
]

const RULES = PROGRAMS.map(([programs, ...places]) => ({
  program: new RegExp(`^(?:${programs}) $`),
  // The arguments end where the command does. A match takes them along, so no text is searched twice.
  command: new RegExp(
    `(?<![\\w.-])(?:${programs})(?<rest> (?:"[^"\\n]{0,300}"|'[^'\\n]{0,300}'|\\\\\\r?\\n|[^\\n;|&]){1,2000})`,
    "dg",
  ),
  places: places.map((place): Shape => [new RegExp(place, "dg")]),
}))

const PIPED: ReadonlyArray<Shape> = [
  [
    new RegExp(
      `\\b(?:echo|printf)(?: -n| ["']?%s["']?)? ${WORD}["']? ?\\|[^|\\n]{0,120}?(?:--password-stdin|--with-token|sudo -S|chpasswd|secrets? (?:put|set|create))`,
      "dg",
    ),
  ],
]

const ANY_PROGRAM = new RegExp(`\\b(?:${PROGRAMS.map(([programs]) => programs).join("|")}) `, "g")

/** One pass over the text finds the programs that it names, so that only their rules need another. */
const rulesFor = (text: string): typeof RULES => {
  const named = [...new Set(text.match(ANY_PROGRAM))]
  return RULES.filter(({ program }) => named.some((name) => program.test(name)))
}

export const byOption = (text: string): Array<Range> => [
  ...rulesFor(text).flatMap(({ command, places }) =>
    Array.from(text.matchAll(command)).flatMap(({ groups, indices }) => {
      const [offset = 0] = indices?.groups?.rest ?? []
      return rangesOf(groups?.rest ?? "", places).map(([start, end]): Range => [offset + start, offset + end])
    }),
  ),
  ...rangesOf(text, PIPED),
]
