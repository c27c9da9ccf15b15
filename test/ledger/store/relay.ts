import { once } from "node:events"
import { connect, createServer } from "node:net"
import { Effect } from "effect"

/** A loopback relay to a database, whose line a test can break. */
export const relayTo = (database: string) =>
  Effect.acquireRelease(
    Effect.promise(async () => {
      const target = new URL(database)
      const sockets = new Set()
      let state = "up"
      const server = createServer({ allowHalfOpen: true }, (client) => {
        if (state === "down") return client.destroy()
        const upstream = connect(Number(target.port || 5432), target.hostname)
        for (const [from, to] of [
          [client, upstream],
          [upstream, client],
        ]) {
          sockets.add(from)
          from.lost = state === "silent"
          from.setNoDelay().on("error", () => {})
          from.on("data", (bytes) => from.lost || to.write(bytes))
          for (const ending of ["end", "close"]) from.on(ending, () => from.lost || to.end())
        }
      })
      await once(server.listen(0, "127.0.0.1"), "listening")
      const url = new URL(database)
      url.host = `127.0.0.1:${server.address().port}`
      const become = (next, affect = () => {}) =>
        Effect.sync(() => {
          state = next
          sockets.forEach(affect)
        })
      return {
        url: url.href,
        server,
        /** Closes every connection, and refuses new ones. */
        cut: become("down", (socket) => socket.destroy()),
        /** Drops all traffic, and tells neither side. These connections never work again. */
        silence: become("silent", (socket) => Object.assign(socket, { lost: true })),
        restore: become("up"),
      }
    }),
    (relay) => Effect.map(relay.cut, () => relay.server.close()),
  )
