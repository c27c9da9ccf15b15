/**
 * What a hook and the resident process say to each other. Each message is a frame: four bytes of length, then the bytes.
 *
 * 1. The hook sends a `Hello`.
 * 2. The resident process, once it is free, sends a `Turn`. Until then the hook may leave and do the work itself.
 * 3. The hook creates the file that the turn names, and sends the event.
 * 4. The resident process sends the `Answer`.
 *
 * Every hook loads this module, so it imports nothing from Effect.
 */
import { connect, type Socket } from "node:net"
import * as path from "node:path"
import type { Variables } from "../../adapters/hosts/hooks/Agent.ts"

export interface Hello {
  /** The words after `lodestar hook`. */
  readonly words: ReadonlyArray<string>
  readonly variables: Variables
  readonly cwd: string
  readonly pid: number
}

export interface Turn {
  /**
   * A file that the hook must create in the state folder. A socket can be reached on a read-only mount, so without
   * this a sandboxed command that cannot write to the database could still forge a prompt.
   */
  readonly proof: string
  readonly deadlineMillis: number
  readonly mostBytes: number
}

const HEADER_BYTES = 4

export const sendBytes = (socket: Socket, bytes: Buffer): void => {
  const header = Buffer.alloc(HEADER_BYTES)
  header.writeUInt32BE(bytes.length)
  socket.write(Buffer.concat([header, bytes]))
}

export const send = (socket: Socket, message: unknown): void => sendBytes(socket, Buffer.from(JSON.stringify(message)))

/** Gives the next frame, or undefined if the connection closes first or the frame is over the limit. */
export const receive = (socket: Socket, mostBytes: number): Promise<Buffer | undefined> =>
  new Promise((resolve) => {
    let length: number | undefined
    const finish = (frame?: Buffer): void => {
      socket.off("readable", read).off("close", closed)
      resolve(frame)
    }
    const closed = (): void => finish()
    const read = (): void => {
      if (length === undefined) {
        const header: Buffer | null = socket.read(HEADER_BYTES)
        if (header?.length !== HEADER_BYTES) return
        length = header.readUInt32BE()
      }
      if (length > mostBytes) {
        finish()
        return
      }
      const frame: Buffer | null = length === 0 ? Buffer.alloc(0) : socket.read(length)
      if (frame?.length === length) finish(frame)
    }
    if (socket.destroyed) return finish()
    socket.on("readable", read).on("close", closed)
    read()
  })

/** A socket's path may have only about 100 bytes, so it is always named from inside its folder. */
export const fromFolderOf = <A>(file: string, use: (name: string) => A): A => {
  const before = process.cwd()
  process.chdir(path.dirname(file))
  try {
    return use(`./${path.basename(file)}`)
  } finally {
    process.chdir(before)
  }
}

/** A failure closes the socket, and `errored` then has the cause. */
export const open = (file: string): Socket => fromFolderOf(file, (name) => connect(name).on("error", () => {}))
