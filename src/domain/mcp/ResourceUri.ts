import { unescape as percentDecode } from "node:querystring"
import type * as Json from "../shared/Json.ts"
import { wildcard } from "../shared/Text.ts"

export const isWeb = (uri: string): boolean => /^\s*https?:/i.test(uri)

/** Servers either parse a URI or just cut its scheme off, and the two can lead to different files. */
const pathsOf = (uri: string): Array<string> => {
  const cut = uri.trim().replace(/^(?:file:\/\/localhost(?=\/)|[a-z][a-z0-9+.-]*:(?:\/\/)?)/i, "")
  const parsed = /^\s*file:/i.test(uri) && URL.canParse(uri) ? [new URL(uri).pathname] : []
  const spellings = [cut, cut.replace(/[?#].*/s, ""), cut.replace(/[\t\n\r]|[?#].*/gs, ""), ...parsed]
  return [...new Set(spellings.map((it) => percentDecode(it)))]
}

/** A read as the gate sees it. It has the argument that rules about files, or about sites, are written for. */
export const argumentsOf = (uri: string): Json.JsonObject => {
  if (isWeb(uri)) return { uri, url: uri }
  const [path = "", ...others] = pathsOf(uri)
  return { uri, path: others.length === 0 ? path : [path, ...others] }
}

/** Loosely: each RFC 6570 expression stands for any text. */
export const fitsTemplate = (template: string, uri: string): boolean =>
  wildcard(template.replace(/\{[^{}]*\}/g, "*"), uri)
