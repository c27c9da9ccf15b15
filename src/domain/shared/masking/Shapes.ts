/** Finds credentials by their own shape or by the fixed text around them, whatever name they stand under. */

import { isStandIn, looksChosen, looksRandom, type Range } from "./Values.ts"

/**
 * A pattern whose group `secret` is a credential if it passes the test. By default, any but a stand-in does. A pattern
 * that starts at every word is slow, so it has a clue: a part of every match that is quick to look for first.
 */
export type Shape = readonly [pattern: RegExp, test?: ((secret: string) => boolean) | undefined, clue?: RegExp]

export const rangesOf = (text: string, shapes: ReadonlyArray<Shape>): Array<Range> =>
  shapes.flatMap(([pattern, test, clue = pattern]) =>
    text.search(clue) === -1
      ? []
      : Array.from(text.matchAll(pattern)).flatMap(({ groups, indices }) => {
          const [secret = "", range] = [groups?.secret, indices?.groups?.secret]
          return range !== undefined && (test?.(secret) ?? !isStandIn(secret)) ? [range] : []
        }),
  )

const VENDOR_PREFIXES = String.raw`
  gh[pousr]_ github_pat_ gl(?:pat|ptt|rt|dt|cbt|oas)- glsa_ glc_ npm_ pypi- rubygems_ hf_ xox[abcdeprs]- xapp- sk- sk_
  rk_(?:live|test)_ whsec_ AIza ya29\. GOCSPX- 1\/\/0 SG\. nsec1 do[opr]_v1_ dckr_pat_ shp(?:at|ca|pa|ss)_ sq0(?:atp|csp)-
  hv[sbr]\. dapi dp\.(?:pt|st|sa)\. pscale_(?:tkn|pw|oauth)_ lin_api_ ntn_ sntry[su]_ sbp_ sb_secret_ gsk_ xai- pplx- r8_
  nvapi- tvly- pcsk_ lsv2_ tskey- PMAK- ATATT ATBB NRAK- figd_ pul- nfp_ fo1_ xkeysib- AGE-SECRET-KEY-1 ops_eyJ`
  .trim()
  .split(/\s+/)
  .join("|")

const isToken = (secret: string): boolean => looksRandom(secret) || /[A-Za-z0-9]{16}/.test(secret)
const always = (): boolean => true

// Each pattern starts at a literal or at the start of a word, and no repeat is nested, so hostile text costs linear time.
const SHAPES: ReadonlyArray<Shape> = [
  [new RegExp(String.raw`\b(?<!-)(?<secret>(?:${VENDOR_PREFIXES})[\w.-]{15,}[\w-])`, "dg"), isToken],
  [/(?<![A-Z0-9])(?<secret>(?:AKIA|ASIA)[A-Z0-9]{16})(?![A-Z0-9])/dg],
  [/(?<![\w-])(?<secret>eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*)/dg],
  [/(?<!\d)\d{8,10}:(?<secret>AA[\w-]{33})(?![\w-])/dg, undefined, /\d:AA/],
  [/\b[Bb]earer (?<secret>[\w.~+/|-]{8,}=*)/dg, looksChosen],
  [/\bBasic (?<secret>[A-Za-z0-9+/]{8,}=*)/dg, (it) => it.endsWith("=") || looksRandom(it)],
  [
    /authorization["']?\]?[ \t]{0,4}[:=,][ \t]{0,4}["'`]?[\w-]{2,20} (?<secret>[\w.~+/:|-]{8,}=*)(?![\w"])/dgi,
    looksChosen,
  ],
  [/authorization["']?[ \t]{0,4}:[ \t]{0,4}["']?(?:bearer|basic|token) (?<secret>[\w.~+/:|-]{6,}=*)(?=["']|$)/dgim],
  // A password in a URL is often left unescaped. A port and a path are no password, and would hide the real host.
  [
    /:\/\/[^\s/:@"']{0,200}:(?!\d{1,5}[/?#\\])(?!(?<=https?:\/\/[^\s/]{0,201})[/?#\\])(?<secret>[^\s/`"']{1,200}|[^\s`"'@]{1,200})@(?=[\w[$/{])/dg,
  ],
  [/:\/\/(?<secret>[\w.~-]{16,400})(?::[\w-]{0,20})?@/dg, looksRandom],
  [/(?<![\w.-])[\w.-]{1,64}:(?<secret>[^\s"'`@/]{1,200})@(?:tcp|unix)\(/dg, undefined, /@(?:tcp|unix)\(/],
  [/(?<![\w./:-])\w{1,64}:(?<secret>[^\s"'`@/:]{6,200})@[\w.-]{1,200}:\d{2,5}\b/dg, looksChosen, /@[\w.-]{1,200}:\d\d/],
  [/\bjdbc:oracle:\w{1,8}:\w{1,64}\/(?<secret>[^\s"'@]{1,200})@/dg],
  [/[?&](?:amp;)?(?:key|sig|code|sid|[\w-]{0,20}signature)=(?<secret>[\w%+/=.~-]{12,})/dgi, looksChosen],
  [/api\.telegram\.org\/bot\d{1,12}:(?<secret>[\w-]{16,})/dg, always],
  [/hooks\.slack\.com\/(?:services|workflows|triggers)\/(?<secret>[\w/]{20,})/dg, always],
  [/(?:discord(?:app)?\.com\/api\/webhooks\/\d{1,30}|\/IncomingWebhook)\/(?<secret>[\w/-]{16,})/dg, always],
  // A line of .pgpass.
  [
    /^(?: {0,8}\d{1,7}[\t→])?[\w.*-]{1,200}:(?:\d{4,5}|\*):[\w*-]{1,64}:[\w.*@-]{1,64}:(?<secret>\S{1,200})$/dgm,
    undefined,
    /:(?:\d{4,5}|\*):/,
  ],
  // An entry of .netrc.
  [
    /\b(?:machine|login|user)[ \t]{1,8}\S{1,200}\s{1,20}password[ \t]{1,8}(?<secret>\S{1,200})(?=[ \t]{0,8}$|\s(?:machine|login|account)\b)/dgm,
    (it) => !isStandIn(it) && (looksChosen(it) || /^\w{8,}$/.test(it)),
  ],
  [/\b(?:identified (?:with \w{1,40} )?by|password) [EN]?'(?<secret>[^'\s][^'\n]{0,200})'/dgi],
  [
    /\b(?:password|passphrase|token|secret|api key)(?: is:?|:)? ["'`]?(?<secret>[\w!#%+@/=-]{8,200})(?![\w(]|\.\w)/dgi,
    (it) => looksRandom(it) || /^[A-Za-z]+\d+[!#%@]*$/.test(it),
  ],
]

const KEY_START = /-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----|^Private-Lines: \d+/gm
const KEY_PART =
  /(?<![A-Za-z0-9+/\\])[A-Za-z0-9+/]{16,}=*|(?<![A-Za-z0-9+/\\])[A-Za-z0-9+/]{1,15}=*(?=\s[^A-Za-z]{0,20}-----END)|-----(?:END|BEGIN)/g
/** Room for a header, or for a line number, a diff's sign or a file's name before each line. */
const MOST_BETWEEN_LINES = 160

/** The lines of base64 that follow the start of a private key, even one that is cut short. */
const privateKeys = (text: string): Array<Range> => {
  const starts = Array.from(text.matchAll(KEY_START), (match) => match.index + match[0].length)
  const found: Array<Range> = []
  for (const [at, start] of starts.entries()) {
    let end = start
    for (const { 0: part, index } of text.slice(start, starts[at + 1]).matchAll(KEY_PART)) {
      const gap = text.slice(end, start + index)
      if (part.startsWith("-") || gap.length > MOST_BETWEEN_LINES) break
      if (end === start && !/[A-Z\d]/.test(part)) continue
      found.push([end > start && gap.trim() === "" ? end : start + index, start + index + part.length])
      end = start + index + part.length
    }
  }
  return found
}

export const byShape = (text: string): Array<Range> => [...rangesOf(text, SHAPES), ...privateKeys(text)]
