import { spawn } from "node:child_process"
import { once } from "node:events"
import { existsSync } from "node:fs"
import { get } from "node:http"
import { delimiter, join } from "node:path"
import { createInterface } from "node:readline"
import { text } from "node:stream/consumers"
import { Effect } from "effect"
import { Rig } from "effect-lodestar/probe"

/** The built command, running until the scope closes. Gives the link that it prints. */
export const startViewer = Effect.fnUntraced(function* (args = [], env = {}) {
  const { launch } = yield* Rig
  const child = yield* Effect.acquireRelease(
    Effect.sync(() =>
      spawn(process.execPath, [launch.bin, "view", "--port", "0", ...args], {
        env: { ...launch.env, ...env },
        stdio: ["ignore", "pipe", "inherit"],
      }),
    ),
    (child) => stop(child),
  )
  const first = yield* Effect.promise(() => createInterface(child.stdout)[Symbol.asyncIterator]().next())
  return { link: new URL(first.value), stop: stop(child) }
})

const stop = (child) =>
  Effect.promise(async () => {
    if (child.exitCode === null && child.kill("SIGINT")) await once(child, "exit")
  })

/** With node:http, since `fetch` does not let a test set `Host`. */
export const request = (link, path, headers = {}) =>
  Effect.promise(async () => {
    const [response] = await once(get({ host: link.hostname, port: link.port, path, headers }), "response")
    return { status: response.statusCode, headers: response.headers, body: await text(response) }
  })

export const bearer = (link) => ({ authorization: `Bearer ${link.searchParams.get("token")}` })

export const ask = (link, name, params = {}) =>
  Effect.map(request(link, `/api/${name}?${new URLSearchParams(params)}`, bearer(link)), ({ body }) => JSON.parse(body))

export const askUntil = (link, name, params, until) =>
  Effect.repeat(Effect.delay(ask(link, name, params), "50 millis"), { until })

export const chromiumPath = ["chromium", "chromium-browser", "google-chrome"]
  .flatMap((name) => (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, name)))
  .find(existsSync)

export const launchChromium = async (home) =>
  (await import("playwright-core")).chromium.launch({
    executablePath: chromiumPath,
    env: { HOME: home, PATH: process.env.PATH },
    args: [
      "--disable-gpu",
      "--disable-quic",
      "--no-first-run",
      "--disable-background-networking",
      "--disable-component-update",
      "--disable-sync",
      "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ],
  })
