import type { VNode } from "preact"
import { CopyButton } from "../parts/Copy.tsx"
import { whyLink } from "../state/Route.ts"

/** The link names the thing, and holds no token. */
export const ShareButton = ({ id }: { readonly id: string }): VNode => (
  <CopyButton text={`${location.origin}/${whyLink(id)}`} label="Copy link" shortcut="c" />
)
