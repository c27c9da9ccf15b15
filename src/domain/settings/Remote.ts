/** The policy's `adapters` keys for tools that reach a server. */
export const remoteAdapters = {}
