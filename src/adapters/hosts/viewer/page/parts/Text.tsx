import type { VNode } from "preact"
import { printable } from "../../../../../domain/shared/Text.ts"

/** Text from the record. What is invisible, or would reorder its neighbours, is spelt out. */
export const Line = ({ text }: { readonly text: string }): VNode => <bdi>{printable(text)}</bdi>

/** The same, keeping line breaks and tabs. */
export const visible = (text: string): string => text.replaceAll("\r\n", "\n").replace(/[^\n\t]+/g, printable)

export const number = (n: number): string => n.toLocaleString("en")

export const counted = (n: number, noun: string): string => `${number(n)} ${noun}${n === 1 ? "" : "s"}`

export const percent = (share: number): string => `${Math.round(share * 100)}%`

export const spaced = (keyword: string): string => keyword.replaceAll("_", " ")
