import type { ComponentChildren, VNode } from "preact"

/** One row of a `<dl class="facts">`. */
export const Fact = (props: { readonly name: ComponentChildren; readonly children: ComponentChildren }): VNode => (
  <>
    <dt>{props.name}</dt>
    <dd>{props.children}</dd>
  </>
)
