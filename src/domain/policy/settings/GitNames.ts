export type Transport = "https" | "http" | "ssh" | "file"

const SCHEME = /^([a-z][a-z0-9+.-]*):\/\//i
const SCP_LIKE = /^(?:[\w.-]+@)?\w[\w.-]*:(?!:)/

/** As git would choose it. Undefined for the transports that run a helper or authenticate nobody. */
export const transportOf = (url: string): Transport | undefined => {
  const scheme = SCHEME.exec(url)?.[1]
  if (scheme !== undefined) return (["https", "http", "ssh", "file"] as const).find((known) => known === scheme)
  if (SCP_LIKE.test(url)) return "ssh"
  return /^[^/]*:/.test(url) ? undefined : "file"
}

/** Never quotes the URL, which may hold a password. */
export const urlProblem = (url: string): string | undefined => {
  const transport = transportOf(url)
  if (transport === undefined || /^-|^$|\p{Cc}/u.test(url)) return "use an https or ssh URL, or a local path"
  if (/\*./.test(url) || /(?<!\/)\*$|\/\/\*$/.test(url)) return "a * goes only at the end, after a / in the path"
  if (!SCHEME.test(url)) return undefined
  if (!URL.canParse(url)) return "it is not a valid URL"
  const { username, password, hostname } = new URL(url)
  if (password !== "" || (username !== "" && transport !== "ssh")) return "keep the user name and token out of the URL"
  return transport === "http" && !/^(?:localhost|127(?:\.\d+){3}|\[::1\])$/.test(hostname)
    ? "plain http is only for this machine; use https"
    : undefined
}

/** A source is one URL, or ends in `/*` for the repositories below it. */
export const isFrom = (source: string, url: string): boolean => {
  if (!source.endsWith("*")) return url === source
  const prefix = source.slice(0, -1)
  const names = url.slice(prefix.length).split("/")
  return url.startsWith(prefix) && names.every((name) => /^(?!\.+$)[\w.][\w.-]*$/.test(name))
}

/** The rules of `git check-ref-format --branch`, less the names that read as an option, a force or a full ref. */
export const isBranch = (name: string): boolean =>
  name.length <= 250 &&
  !/[\p{C}\s~^:?*[\\]|\.\.|@\{|^[-+]|^(?:refs|heads)\/|^(?:HEAD|@)$|\.$/u.test(name) &&
  name.split("/").every((part) => part !== "" && !part.startsWith(".") && !part.endsWith(".lock"))
