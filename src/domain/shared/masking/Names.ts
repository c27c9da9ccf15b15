/** Judges the name of a variable, field, header or option by whether its value would be a credential. */

import { wordsOf } from "../Text.ts"
import { remembered } from "./Remembered.ts"

const KEY_KINDS =
  "api|access|private|priv|secret|signing|encryption|master|account|app|application|auth|license|licence|subscription|shared|hmac|jwt|consumer|role"

const SECRET_NAME = new RegExp(
  `(?:^| )(?:${[
    "pass(?:words?|wd|phrase|code)?|[a-z]+(?:password|passwd|secret)|pw|psk|(?:store|key|require|ssh|db|bind)pass|(?:root|bind)pw",
    "secrets?|(?:api|auth|access|refresh|identity|session)?token|(?:master)?auth|authorization|credentials?|cookie|dockerconfigjson|dockercfg",
    `(?:${KEY_KINDS}) ?keys?(?: base)?|client key data|secret (?:string|value)`,
  ].join("|")})$`,
)

/** Every secret name has one of these. */
const SECRET_WORD = /pass|pw|psk|secret|token|auth|cred|cookie|key|docker/i
/** Every name that may be secret has one of these. */
const MAYBE_WORD = /key|sk|sig|salt|pepper|sess|sid|jwt|pat|pwd|token|secret|bearer|cred/i

/** Such endings tell one credential from another, as in `API_KEY_2` and `DB_PASSWORD_PROD`. */
const VARIANT = /(?: (?:v?\d+|prod|production|staging|dev|test|live|old|new|b64|base64|hex|plain)){1,2}$|\d{1,2}$/

const NOT_SECRET_KEY = /(?:public|publishable|primary|foreign|sort|partition|cache|idempotency|storage|query|row) ?key$/

const phraseOf = remembered((name) => wordsOf(name.slice(-64)).join(" ").replace(VARIANT, ""))

/** Judged by its last words, so `github_token` and `OPENAI_KEY` are secrets, and `token_count` and `PWD` are not. */
export const isSecretName: (name: string) => boolean = remembered((name) => {
  if (!SECRET_WORD.test(name) || /^existing/i.test(name)) return false
  const phrase = phraseOf(name)
  if (SECRET_NAME.test(phrase) || /^pwd$|^Pwd$|[\w.-](?:Pwd|[_.-]pwd|_PWD)$/.test(name)) return true
  return /[A-Z0-9]_KEY(?:_?\d+)?$/.test(name) && !NOT_SECRET_KEY.test(phrase)
})

/** A name such as `key`, `sig` or `session` holds a credential only sometimes, so its value has to decide. */
const maybeSecretName = remembered((name) => {
  if (!MAYBE_WORD.test(name)) return false
  const phrase = phraseOf(name)
  return (
    /(?:key|keys|sessid|sessionid|session id)$|(?:^| )(?:sk|sig|signature|salt|pepper|session|sid|jwt|pat|pwd|tokens|bearer|creds|secret id)$/.test(
      phrase,
    ) && !NOT_SECRET_KEY.test(phrase)
  )
})

/** A name from its telling word to its end. Few names have such a word, so this is faster than judging them all. */
const NAME_ENDING = new RegExp(`(?:${SECRET_WORD.source}|${MAYBE_WORD.source})[\\w.-]*`, "gi")
const NAME_CHARACTER = /[\w.-]/

/** The names in a text that are secret or may be, in order. */
export function* secretNamesIn(text: string): Generator<{ readonly name: string; readonly index: number }> {
  for (const { 0: ending, index: from } of text.matchAll(NAME_ENDING)) {
    let index = from
    while (NAME_CHARACTER.test(text.charAt(index - 1))) index--
    const name = text.slice(index, from + ending.length)
    if (isSecretName(name) || maybeSecretName(name)) yield { name, index }
  }
}

/** People choose passwords, so a password may be a plain word. Keys and tokens hardly ever are. */
export const isPasswordName = (name: string): boolean => /pass|pw|secret/i.test(name)
