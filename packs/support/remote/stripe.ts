import type { ServerResponse } from "node:http"
import * as Effect from "effect/Effect"
import { webServer } from "./servers.ts"

/** Takes the place of the next answer. `pay` makes the transfer, and `answer` says so. */
export type Fault = (response: ServerResponse, pay: () => void, answer: () => void) => unknown

/** The transfer is made, and the connection breaks before the answer. */
export const lostAnswer: Fault = (response, pay) => {
  pay()
  response.destroy()
}

/** Stands in for Stripe's Transfers API, with its rules for idempotency keys. */
export const stripe = Effect.gen(function* () {
  const transfers: Array<Record<string, unknown>> = []
  const keys = new Map<unknown, { readonly form: string; readonly transfer: object }>()
  const faults: Array<Fault> = []
  const server = yield* webServer(({ method, path, headers, body }, response) => {
    const json = (status: number, value: object, more = {}) =>
      response.writeHead(status, more).end(JSON.stringify(value))
    if (method === "GET") {
      const group = new URLSearchParams(path.split("?")[1]).get("transfer_group")
      return json(200, { object: "list", data: transfers.filter((transfer) => transfer.transfer_group === group) })
    }
    const key = headers["idempotency-key"]
    const earlier = keys.get(key)
    const pay = (): void => {
      if (keys.has(key)) return
      const form = Object.fromEntries(new URLSearchParams(body))
      const transfer = { ...form, object: "transfer", id: `tr_${transfers.length + 1}`, amount: Number(form.amount) }
      transfers.push(transfer)
      keys.set(key, { form: body, transfer })
    }
    const answer = (): void => {
      pay()
      if (keys.get(key)?.form !== body) json(400, { error: { type: "idempotency_error", message: "Other parameters" } })
      else json(200, keys.get(key)?.transfer ?? {}, earlier === undefined ? {} : { "idempotent-replayed": "true" })
    }
    return (faults.shift() ?? answer)(response, pay, answer)
  })
  return { ...server, transfers, keys, faults }
})
