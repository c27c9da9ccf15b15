import type { Mover } from "./Lifecycle.ts"

declare const brand: unique symbol

/**
 * The right to move beliefs under one authority. A capability is known by its identity, so a copy or a string is none,
 * and the package does not export this module. People have no capability: they sign.
 */
export interface Capability {
  readonly [brand]: true
}

const issued = new WeakMap<object, Mover>()

const issue = (mover: Exclude<Mover, "user">): Capability => {
  const capability = Object.freeze({}) as Capability
  issued.set(capability, mover)
  return capability
}

export const autoObservation = issue("auto_observation")
export const policy = issue("policy")
export const probe = issue("probe")
export const reflection = issue("reflection")
export const sentinel = issue("sentinel")
export const system = issue("system")

export const moverOf = (capability: Capability): Mover | undefined => issued.get(capability)
