import type { IncomingHttpHeaders } from "node:http"
import * as Redacted from "effect/Redacted"
import { isSameSecret } from "../../../domain/shared/Hash.ts"
import { isLoopbackHost, isOwnOrigin } from "../Loopback.ts"

export interface Access {
  /** The address that is listened on. */
  readonly host: string
  readonly token: Redacted.Redacted | undefined
}

export interface Rejection {
  readonly status: number
  readonly problem: string
}

/** As it stands in a URL. */
export const bracketed = (address: string): string => (address.includes(":") ? `[${address}]` : address)

export const isLocal = (address: string): boolean => isLoopbackHost(bracketed(address))

const presents = (authorization: string | undefined, token: Redacted.Redacted): boolean => {
  const given = /^Bearer +(.+)$/i.exec(authorization ?? "")?.[1] ?? ""
  return isSameSecret(given, Redacted.value(token))
}

/** On another address than loopback the machine's names are unknown, and it is the token that keeps web pages out. */
export const rejectionOf = (
  access: Access,
  { host = "", origin, authorization }: IncomingHttpHeaders,
): Rejection | undefined => {
  if (isLocal(access.host) && !isLoopbackHost(host)) return { status: 403, problem: "the Host is not this machine" }
  if (!isOwnOrigin(origin, host)) {
    return { status: 403, problem: "the Origin is another site" }
  }
  const isAllowed = access.token === undefined ? isLocal(access.host) : presents(authorization, access.token)
  return isAllowed ? undefined : { status: 401, problem: "the bearer token is missing or wrong" }
}
