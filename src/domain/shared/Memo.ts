/** These let slow, pure work be done before the store's write lock is taken, and be reused under it. */

/** Computes the value when it is first asked for. */
export const once = <A>(compute: () => A): (() => A) => {
  let known: { readonly value: A } | undefined
  return () => {
    known ??= { value: compute() }
    return known.value
  }
}

/** Computes again only when the input differs from the one before. */
export const rememberingLast = <In, Out>(
  isSame: (left: In, right: In) => boolean,
  compute: (input: In) => Out,
): ((input: In) => Out) => {
  let last: { readonly input: In; readonly output: Out } | undefined
  return (input) => {
    if (last === undefined || !isSame(last.input, input)) last = { input, output: compute(input) }
    return last.output
  }
}
