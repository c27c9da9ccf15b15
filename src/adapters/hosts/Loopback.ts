/** Any port, so that a server can be reached through a forwarded one. */
const LOOPBACK = /^(?:127\.0\.0\.1|localhost|\[::1\])(?::\d+)?$/i

/** Whether a `Host` header names this machine. A site that points its own name here still sends that name. */
export const isLoopbackHost = (host: string): boolean => LOOPBACK.test(host)

/** Browsers name the page behind a request in `Origin`. Other clients send none. */
export const isOwnOrigin = (origin: string | undefined, host: string): boolean =>
  origin === undefined || origin.toLowerCase() === `http://${host.toLowerCase()}`
