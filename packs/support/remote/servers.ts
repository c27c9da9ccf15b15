import * as http from "node:http"
import * as net from "node:net"
import { createInterface } from "node:readline"
import { text } from "node:stream/consumers"
import * as Effect from "effect/Effect"

export const LOOPBACK = ["127.0.0.1/32"]

/** Gives the server's port on loopback. It closes with the scope, and so do its connections. */
export const listen = (server: net.Server) => {
  const sockets = new Set<net.Socket>()
  server.on("connection", (socket) => sockets.add(socket.on("error", () => {})))
  return Effect.acquireRelease(
    Effect.async<number>((resume) => {
      server.listen(0, "127.0.0.1", () => resume(Effect.succeed((server.address() as net.AddressInfo).port)))
    }),
    () =>
      Effect.sync(() => {
        server.close()
        for (const socket of sockets) socket.destroy()
      }),
  )
}

export interface Received {
  readonly method: string
  readonly path: string
  readonly headers: http.IncomingHttpHeaders
  readonly body: string
}

/** An HTTP server that lists what it received. */
export const webServer = Effect.fnUntraced(function* (
  answer: (request: Received, response: http.ServerResponse) => unknown,
) {
  const received: Array<Received> = []
  const server = http.createServer(async (message, response) => {
    const body = await text(message).catch(() => "")
    const request = { method: message.method ?? "", path: message.url ?? "", headers: message.headers, body }
    received.push(request)
    answer(request, response)
  })
  const port = yield* listen(server)
  return { url: `http://127.0.0.1:${port}`, port, received }
})

/** As much of SMTP as it takes to receive a mail. */
export const mailServer = Effect.gen(function* () {
  const mails: Array<{ readonly envelope: ReadonlyArray<string>; readonly content: string }> = []
  const server = net.createServer((socket) => {
    const envelope: Array<string> = []
    let content: Array<string> | undefined
    socket.write("220 ready\r\n")
    const lines = createInterface({ input: socket, crlfDelay: Number.POSITIVE_INFINITY }).on("error", () => {})
    lines.on("line", (line) => {
      if (content !== undefined && line !== ".") return content.push(line)
      if (content !== undefined) mails.push({ envelope, content: content.join("\n") })
      content = line === "DATA" ? [] : undefined
      envelope.push(...(/^(?:MAIL FROM|RCPT TO):<(.*)>/.exec(line)?.slice(1) ?? []))
      return socket.write(content === undefined ? "250 ok\r\n" : "354 go on\r\n")
    })
  })
  return { port: yield* listen(server), mails }
})
