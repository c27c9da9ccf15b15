export const SHORTCUTS: ReadonlyArray<readonly [keys: ReadonlyArray<string>, does: string]> = [
  [["j", "k"], "Next and previous item"],
  [["Enter"], "Open it"],
  [["u"], "Back to the list"],
  [["/"], "Search"],
  [["1", "2", "3", "4"], "Sessions, holds, beliefs, calibration"],
  [["c"], "Copy a link to this action"],
  [["t"], "Light or dark"],
  [["?"], "This help"],
]

const step = (by: number): void => {
  const items = Array.from(document.querySelectorAll<HTMLElement>("[data-item]"))
  const at = items.findIndex((item) => item.contains(document.activeElement))
  items[at === -1 ? 0 : at + by]?.focus()
}

/** A control names its own key in `aria-keyshortcuts`, so a key works exactly where its control is shown. */
const press = (key: string): boolean => {
  const control = document.querySelector<HTMLElement>(`[aria-keyshortcuts="${CSS.escape(key)}"]`)
  if (control instanceof HTMLInputElement) control.focus()
  else control?.click()
  return control !== null
}

export const listenForKeys = (): void =>
  addEventListener("keydown", (event) => {
    const { key, target } = event
    if (event.ctrlKey || event.metaKey || event.altKey || target instanceof HTMLSelectElement) return
    if (target instanceof HTMLInputElement) {
      if (key === "Escape") target.blur()
      if (key !== "ArrowDown" && key !== "Enter") return
      step(1)
    } else if (key === "j" || key === "k") step(key === "j" ? 1 : -1)
    else if (!press(key)) return
    event.preventDefault()
  })
