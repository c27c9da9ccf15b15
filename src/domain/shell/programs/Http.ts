/** Web clients. One that only reads is asked about once for each host, and one that may send data is asked about always. */

import * as path from "node:path"
import type { Exemptions } from "../../kernel/Exemptions.ts"
import { hostOf } from "../../policy/Condition.ts"
import { wildcard } from "../../shared/Text.ts"
import { saysIrreversible } from "../Destructive.ts"
import { each, type Invocation, type Program, type Table } from "../Invocation.ts"
import { type Options, parse } from "../Options.ts"
import { isUnknown, list, shown } from "../Word.ts"
import { hostNameOf, isKnownText, isLocal, readsFrom, siteOf, webUrl } from "./Destinations.ts"
import { useArguments } from "./Toolchains.ts"
import { asksForHelp, files } from "./Usage.ts"

/** Each field lists options. A request with an option that is not in the first five is not taken for a read. */
interface Client {
  readonly flags: string
  /** They take a value that stays on this machine. */
  readonly settings: string
  readonly output: string
  readonly header: string
  readonly method: string
  /** They take data to send, or `@file`. */
  readonly data: string
  /** They take a file to send. */
  readonly upload: string
  /** They take a machine to connect to. */
  readonly address: string
  /** The rest of those that take a value. */
  readonly valued: string
}

const CURL: Client = {
  flags: `-s -S -f -L -i -I -v -k -g -N -O -4 -6 -# -q --silent --show-error --fail --fail-with-body --location --include --head
    --verbose --insecure --globoff --no-buffer --remote-name --compressed --http1.1 --http2 --ipv4 --ipv6 --progress-bar
    --no-progress-meter --retry-connrefused --retry-all-errors --create-dirs --tlsv1.2 --tlsv1.3`,
  settings: `-m -w -r --max-time --connect-timeout --write-out --range --retry --retry-delay --retry-max-time --max-redirs
    --max-filesize --proto --noproxy --url`,
  output: "-o --output -D --dump-header",
  header: "-H --header -A --user-agent",
  method: "-X --request",
  data: "-d -F --data --data-binary --data-raw --data-ascii --data-urlencode --json --form --form-string --url-query",
  upload: "-T --upload-file",
  address: "--url -x --proxy --preproxy --socks4 --socks4a --socks5 --socks5-hostname --doh-url",
  valued: `-u -b -c -e -E -K -C --user --cookie --cookie-jar --referer --cert --key --cacert --config --resolve --connect-to
    --unix-socket --output-dir --oauth2-bearer --limit-rate --continue-at --aws-sigv4 --interface`,
}

const WGET: Client = {
  flags:
    "-q -S -c -n -v -4 -6 --quiet --server-response --continue --no-verbose --spider --no-check-certificate --show-progress",
  settings: "-T -t --timeout --tries --max-redirect --waitretry",
  output: "-O --output-document -o --output-file",
  header: "--header -U --user-agent",
  method: "--method",
  data: "--post-data --body-data",
  upload: "--post-file --body-file",
  address: "",
  valued: "-P -i -e -l -A -R --directory-prefix --input-file --execute --user --password --level --accept --reject",
}

const HTTPIE: Client = {
  flags: "-I -b -h -v -F -q --ignore-stdin --body --headers --verbose --follow --quiet --check-status",
  settings: "-p --print --timeout --pretty",
  output: "-o --output",
  header: "",
  method: "",
  data: "--raw",
  upload: "",
  address: "--proxy",
  valued: "-a -A --auth --auth-type --session --verify --cert",
}

const PLAIN_HEADER =
  /^(?:(?:accept(?:-\w+)?|content-type|user-agent|cache-control|range|x-github-api-version): ?[^\r\n]{0,120}|\w[^:\r\n]{0,120})$/i
/** These change which site or method the server takes the request for. */
const REDIRECTING_HEADER = /^(?:@|host:|x-(?:http-)?method)/i
const SETTINGS_VARIABLE = /^(?:CURL_\w+|\w*WGETRC|HTTPIE_\w+|XH_\w+|SSLKEYLOGFILE|HOSTALIASES)$/

interface Request {
  readonly urls: ReadonlyArray<string>
  /** Whether something other than the options makes it send data. */
  readonly sends?: boolean
  /** Whether it saves each page under the name that ends its URL. */
  readonly saves?: boolean
}

/** Whether the request is known in full, and is a read or, with `maySend`, one that sends text from the command line. */
const isPlainRequest = (
  it: Invocation,
  client: Client,
  { names, values }: Options,
  urls: ReadonlyArray<URL>,
  maySend = false,
): boolean => {
  const { flags, settings, output, header, method, data } = client
  const known = list([flags, settings, output, header, method, maySend ? data : ""].join(" "))
  const methods = maySend ? /^(?:GET|HEAD|POST|PUT|PATCH)$/ : /^(?:GET|HEAD)$/
  const isPlain = (header: string): boolean =>
    urls.every(isLocal) ? !REDIRECTING_HEADER.test(header) : PLAIN_HEADER.test(header)
  return (
    names.every((name) => known.includes(name)) &&
    it.args.every((word) => isKnownText(word) || (values(client.output).includes(word) && !isUnknown(word))) &&
    values(client.method).every((verb) => methods.test(verb)) &&
    values(client.header).every(isPlain) &&
    !values(client.settings).some((value) => /^@|%output\{/.test(value)) &&
    it.variableSet(SETTINGS_VARIABLE) === undefined
  )
}

/** Trusting `curl *` does not choose where files may go. The pattern, the policy or the prompt must name the host. */
const checkTrustedUpload = (it: Invocation, addresses: ReadonlyArray<string>): void => {
  const { trusted_commands = [], trusted_targets = [] } = it.context.policy
  const patterns = trusted_commands.filter((pattern) => wildcard(pattern, shown([it.name, ...it.args].join(" "))))
  for (const address of patterns.length === 0 ? [] : addresses) {
    const url = webUrl(address)
    const host = url === undefined ? hostNameOf(address) : hostOf(url)
    const namesHost = (pattern: string): boolean =>
      pattern.split(/[\s/:]+/).some((part) => /\w/.test(part) && wildcard(part.toLowerCase(), host))
    if ((url !== undefined && isLocal(url)) || [...patterns, ...trusted_targets].some(namesHost)) continue
    it.raise("unclear", `would send a file to ${host}, which the policy does not name`, {
      named: [{ kind: "host", value: host }],
    })
  }
}

/** Trying out a server on this machine takes many requests, so one yes covers them, unless one says that it destroys. */
const requestsTo = (pages: ReadonlyArray<URL>, texts: ReadonlyArray<string>): Exemptions | undefined =>
  pages.length > 0 && pages.every(isLocal) && !texts.some(saysIrreversible)
    ? { permissions: pages.map((url) => ({ kind: "request", target: siteOf(url) })) }
    : undefined

const client =
  (usage: Client, requestOf: (options: Options, it: Invocation) => Request): Program =>
  (it) => {
    if (asksForHelp(it)) return
    const { flags: _, ...valued } = usage
    const parsed = parse(it.args, Object.values(valued).join(" "))
    // An abbreviation such as `--head` for `--header` would be misread, so only whole names count.
    const options: Options = { ...parsed, values: parsed.exactValues }
    const { urls, sends = false, saves = false } = requestOf(options, it)
    const addresses = [...new Set([...urls, ...options.values(usage.address)])].filter((word) => !/^file:/i.test(word))
    const links = addresses.map((word) => (word.includes("://") ? word : `http://${word}`))
    const sites = [...new Set(addresses.map(hostNameOf))].join(", ") || "the network"
    const data = options.values(usage.data)
    const sent = [
      ...options.values(usage.upload),
      ...data.flatMap((text) => /^(?:[\w.-]*=?@|[\w.-]+=<)([^;]+)/.exec(text)?.[1] ?? []),
    ]
    const pages = urls.flatMap((word) => webUrl(word) ?? [])
    const isRead = !sends && pages.length === urls.length && isPlainRequest(it, usage, options, pages)
    const method = options.values(usage.method).find((verb) => /^(?:DELETE|POST|PUT|PATCH)$/.test(verb))
    const does = method === undefined ? "connect" : `send a ${method} request`
    const problem = `would ${sends || data.length + sent.length > 0 ? "send data" : does} to ${sites}`
    const sendsText =
      !sends && sent.length === 0 && pages.length === urls.length && isPlainRequest(it, usage, options, pages, true)
    const unless = isRead ? readsFrom(urls) : sendsText ? requestsTo(pages, [...urls, ...data]) : undefined
    it.raise("outward", problem, unless, links)
    it.touch("read", files(sent))
    const saved = saves ? pages.map((url) => path.posix.basename(url.pathname) || "index.html") : []
    const outputs = files(options.values(usage.output))
    it.touch("write", [...outputs, ...saved])
    for (const word of outputs.filter((output) => !output.startsWith("/dev/")))
      it.discards({ kind: "files", path: word, deep: false, how: "overwrite" })
    if (!isRead)
      useArguments({ ...it, args: it.args.map((word) => (addresses.includes(word) && !isUnknown(word) ? "" : word)) })
    if (sent.length > 0) checkTrustedUpload(it, addresses)
  }

/** HTTPie takes `[METHOD] URL [ITEM...]`, and sends its input unless it is told not to. */
const httpieRequest = ({ operands, has }: Options): Request => {
  const [method, url = "", ...items] =
    /^[a-z]+$/i.test(operands[0] ?? "") && operands.length > 1 ? operands : ["GET", ...operands]
  return {
    urls: [url.replace(/^:(?=\d)/, "localhost:")],
    sends: method !== "GET" || items.length > 0 || !has("-I --ignore-stdin"),
  }
}

export const HTTP: Table = [
  ...each(
    "curl",
    client(CURL, ({ operands, values, has }) => ({
      urls: [...operands, ...values("--url")],
      saves: has("-O --remote-name") && !has("--output-dir"),
    })),
  ),
  ...each(
    "wget",
    client(WGET, ({ operands, has }) => ({
      urls: operands,
      saves: !has("-O --output-document --spider -P --directory-prefix"),
    })),
  ),
  ...each("http https xh xhs", client(HTTPIE, httpieRequest)),
]
