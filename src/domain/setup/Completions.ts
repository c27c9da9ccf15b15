export interface Flag {
  readonly name: string
  /** What may follow it. An empty list stands for any text, and `undefined` for a flag that takes no value. */
  readonly values: ReadonlyArray<string> | undefined
}

/** A command or subcommand, such as `lodestar approve grant`. */
export interface Level {
  readonly path: string
  readonly flags: ReadonlyArray<Flag>
  /** Its subcommands, and the fixed words that its arguments may be. */
  readonly words: ReadonlyArray<string>
}

/** What to offer, by the command so far and then `:` for a word, `:-` for a flag, or `:FLAG` for that flag's value. */
const offers = (levels: ReadonlyArray<Level>): Array<readonly [key: string, words: string]> =>
  levels.flatMap(({ path, flags, words }) => [
    [`${path}:`, words.join(" ")] as const,
    [`${path}:-`, flags.map(({ name }) => name).join(" ")] as const,
    ...flags.flatMap(({ name, values }) =>
      values === undefined ? [] : [[`${path}:${name}`, values.join(" ")] as const],
    ),
  ])

/** For bash and zsh. It is given the words up to the cursor, and sets `offered`, which is empty where a file may come. */
const shellFunction = (levels: ReadonlyArray<Level>): string => `_lodestar_table() {
  case "$1" in
${offers(levels)
  .map(([key, words]) => `    "${key}") offered="${words}" ;;`)
  .join("\n")}
    *) return 1 ;;
  esac
}

_lodestar_offer() {
  local level=lodestar flag=
  while [ $# -gt 1 ]; do
    if [ "$1" = -- ]; then offered=; return
    elif [ -n "$flag" ]; then flag=
    elif _lodestar_table "$level $1:"; then level="$level $1"
    elif [[ $1 == --?* ]] && _lodestar_table "$level:$1"; then flag=$1
    fi
    shift
  done
  if [[ -z $flag && $1 == -* ]]; then flag=-; fi
  _lodestar_table "$level:$flag"
}
`

const bash = (levels: ReadonlyArray<Level>): string => `${shellFunction(levels)}
_lodestar() {
  local offered
  _lodestar_offer "\${COMP_WORDS[@]:1:COMP_CWORD}"
  COMPREPLY=($(compgen -W "$offered" -- "\${COMP_WORDS[COMP_CWORD]}"))
}

complete -o default -F _lodestar lodestar
`

const zsh = (levels: ReadonlyArray<Level>): string => `#compdef lodestar

${shellFunction(levels)}
_lodestar() {
  local offered
  _lodestar_offer "\${(@)words[2,CURRENT]}"
  if [[ -n $offered ]]; then compadd -- \${=offered}; else _files; fi
}

if [[ $funcstack[1] == _lodestar ]]; then _lodestar "$@"; else compdef _lodestar lodestar; fi
`

const fish = (levels: ReadonlyArray<Level>): string => `function __lodestar_table
  switch $argv[1]
${offers(levels)
  .map(([key, words]) => `    case "${key}"; string split -n " " -- "${words}"`)
  .join("\n")}
    case "*"; return 1
  end
  return 0
end

function __lodestar_offer
  set -l level lodestar
  set -l flag
  for word in (commandline -opc)[2..]
    if test "$word" = --; return 1
    else if test -n "$flag"; set flag
    else if __lodestar_table "$level $word:" >/dev/null; set level "$level $word"
    else if string match -q -- "--*" $word; and __lodestar_table "$level:$word" >/dev/null; set flag $word
    end
  end
  if test -z "$flag"; and string match -q -- "-*" (commandline -ct); set flag -; end
  __lodestar_table "$level:$flag" | string match -- "*"
end

complete -c lodestar -n "__lodestar_offer >/dev/null" -f -a "(__lodestar_offer)"
`

export const SCRIPTS = { bash, zsh, fish } as const
