/** Which resident process a hook may use. Every hook loads this module, so it imports nothing from Effect. */
import { existsSync, readlinkSync, statSync } from "node:fs"
import { homedir, hostname } from "node:os"
import * as path from "node:path"
import type { Variables } from "../../adapters/hosts/hooks/Agent.ts"
import { VERSION } from "../Version.ts"

/** A hash of the source, which scripts/bundle.ts fills in. */
declare const LODESTAR_BUILD: string

/** Node reads these only as it starts, so they cannot come with an event. */
const READ_AT_START = [
  "NODE_OPTIONS",
  "NODE_EXTRA_CA_CERTS",
  "OPENSSL_CONF",
  "SSL_CERT_FILE",
  "SSL_CERT_DIR",
  "LD_LIBRARY_PATH",
]

/** The whole environment that a resident process starts with. */
export const startingVariables = (variables: Variables): Variables =>
  Object.fromEntries(READ_AT_START.map((name) => [name, variables[name]]))

export const isTurnedOff = (variables: Variables): boolean =>
  /^(?:off|0|false|no)$/i.test(variables.LODESTAR_RESIDENT?.trim() ?? "")

export const isSocketName = (name: string): boolean => /^resident-.*\.sock$/.test(name)

/** While this file is fresh, a resident process is starting, and no hook starts another. */
export const startMarker = (socket: string): string => `${socket}.starting`

/** The same folder as `stateFolder` in services/ledger/UserHome.ts. */
const stateFolderIn = ({ LODESTAR_HOME, XDG_STATE_HOME, HOME }: Variables): string =>
  LODESTAR_HOME || path.join(XDG_STATE_HOME || path.join(HOME || homedir(), ".local", "state"), "lodestar")

/** A hook in a container sees other files, processes and servers, even if it shares the state folder. */
const namespaces = (): Array<string> =>
  existsSync("/proc/self/ns/mnt") ? ["mnt", "pid", "net"].map((kind) => readlinkSync(`/proc/self/ns/${kind}`)) : []

/** FNV-1a, because loading `node:crypto` would add several milliseconds to every hook. */
const shortHash = (text: string): string =>
  Buffer.from(text)
    .reduce((hash, byte) => BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n), 0xcbf29ce484222325n)
    .toString(36)

/**
 * The socket for a hook with this environment. Its name covers all that an event cannot bring along, such as the build
 * and the Node that runs it. There is none unless the state folder exists and only this user can enter it.
 */
export const socketFor = (variables: Variables, cwd: string): string | undefined => {
  const folder = path.resolve(cwd, stateFolderIn(variables))
  const found = statSync(folder, { throwIfNoEntry: false })
  if (found === undefined || found.uid !== process.getuid?.() || (found.mode & 0o077) !== 0) return undefined
  const program = [LODESTAR_BUILD, __dirname, process.execPath, process.version, startingVariables(variables)]
  const hash = shortHash(JSON.stringify([program, folder, hostname(), namespaces()]))
  return path.join(folder, `resident-${VERSION}-${hash}.sock`)
}
