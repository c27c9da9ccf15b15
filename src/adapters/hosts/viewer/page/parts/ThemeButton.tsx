import type { VNode } from "preact"
import { Icon } from "./Icon.tsx"

const THEME = "lodestar-theme"

export const restoreTheme = (): void => {
  document.documentElement.style.colorScheme = localStorage.getItem(THEME) ?? ""
}

/** Choosing the system's own theme goes back to following the system. */
const toggle = (): void => {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light"
  const next = (localStorage.getItem(THEME) ?? system) === "dark" ? "light" : "dark"
  if (next === system) localStorage.removeItem(THEME)
  else localStorage.setItem(THEME, next)
  restoreTheme()
}

export const ThemeButton = (): VNode => (
  <button
    type="button"
    class="quiet"
    aria-label="Light or dark"
    title="Light or dark"
    aria-keyshortcuts="t"
    onClick={toggle}
  >
    <Icon name="contrast" />
  </button>
)
