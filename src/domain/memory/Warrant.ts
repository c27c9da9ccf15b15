import type { Mover } from "./Lifecycle.ts"

declare const brand: unique symbol

/**
 * The right to move beliefs under one authority. A warrant is known by its identity, so a copy or a string is none,
 * and the package does not export this module. People have no warrant: they sign.
 */
export interface Warrant {
  readonly [brand]: true
}

const issued = new WeakMap<object, Mover>()

const issue = (mover: Exclude<Mover, "user">): Warrant => {
  const warrant = Object.freeze({}) as Warrant
  issued.set(warrant, mover)
  return warrant
}

export const autoObservation = issue("auto_observation")
export const policy = issue("policy")
export const probe = issue("probe")
export const reflection = issue("reflection")
export const sentinel = issue("sentinel")
export const system = issue("system")

export const moverOf = (warrant: Warrant): Mover | undefined => issued.get(warrant)
