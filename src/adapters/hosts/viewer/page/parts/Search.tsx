import type { VNode } from "preact"
import { useEffect, useRef } from "preact/hooks"
import { Icon } from "./Icon.tsx"

const PAUSE_MILLIS = 150

interface Props {
  readonly label: string
  readonly value: string | undefined
  readonly onSearch: (text: string) => void
}

export const Search = ({ label, value = "", onSearch }: Props): VNode => {
  const input = useRef<HTMLInputElement>(null)
  const timer = useRef<number | undefined>(undefined)
  // While someone types, the field is ahead of the address.
  useEffect(() => {
    if (input.current !== null && input.current !== document.activeElement) input.current.value = value
  }, [value])
  useEffect(() => () => clearTimeout(timer.current), [])
  const typed = (text: string): void => {
    clearTimeout(timer.current)
    timer.current = window.setTimeout(() => onSearch(text.trim()), PAUSE_MILLIS)
  }
  return (
    <label class="search">
      <Icon name="search" />
      <input
        ref={input}
        type="search"
        maxLength={200}
        spellcheck={false}
        placeholder={label}
        aria-label={label}
        aria-keyshortcuts="/"
        onInput={(event) => typed(event.currentTarget.value)}
      />
      <kbd class="for-keyboards">/</kbd>
    </label>
  )
}
