import type { Answers } from "../../Api.ts"
import { type Params, queryOf } from "./Route.ts"

const TOKEN = "lodestar-token"

/**
 * Moves the token out of the address, so that no copied link holds it. It goes to storage that belongs to this port;
 * a cookie would be sent to every server on this machine.
 */
export const keepToken = (): void => {
  const token = new URLSearchParams(location.search).get("token")
  if (token === null) return
  localStorage.setItem(TOKEN, token)
  history.replaceState(null, "", `/${location.hash}`)
}

export interface Failure {
  /** 0 when the server did not answer. */
  readonly status: number
  readonly problem: string
}

export type Reply<A> =
  { readonly data: A; readonly failure?: never } | { readonly data?: never; readonly failure: Failure }

export const ask = async <Name extends keyof Answers>(
  name: Name,
  params: Params,
  signal: AbortSignal,
): Promise<Reply<Answers[Name]>> => {
  try {
    const headers = { authorization: `Bearer ${localStorage.getItem(TOKEN)}` }
    const response = await fetch(`/api/${name}${queryOf(params)}`, { headers, signal })
    const body = await response.json()
    return response.ok ? { data: body } : { failure: { status: response.status, problem: body.problem } }
  } catch {
    return { failure: { status: 0, problem: "The viewer does not answer" } }
  }
}
