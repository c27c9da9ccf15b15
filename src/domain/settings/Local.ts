/** The policy's `adapters` keys for tools that act on this machine. */
export const localAdapters = {}
