const HEADER =
  /^(?:[ \t]*\*\*\* (?:(?:Add|Update|Delete) File|Move to): (?<whole>.+)|(?:rename|copy) (?:from|to) (?<moved>.+)|(?:---|\+\+\+|Index:) (?<side>[^\t\n]+).*|diff --git (?<old>\S+) (?<new>\S+))$/gm

/** The files that a unified diff or a Codex patch would change. A diff's names are given with and without `a/`. */
export const filesInPatch = (patch: string): Array<string> => [
  ...new Set(
    Array.from(patch.replaceAll("\r", "").matchAll(HEADER), ({ groups = {} }) => {
      const name = (text: string | undefined): Array<string> =>
        text === undefined ? [] : [text.trim().replace(/^"|"$/g, "")]
      const prefixed = [groups.side, groups.old, groups.new].flatMap(name).filter((it) => it !== "/dev/null")
      return [
        ...name(groups.whole),
        ...name(groups.moved),
        ...prefixed.flatMap((it) => [it, it.replace(/^[^/]+\//, "")]),
      ]
    }).flat(),
  ),
]

/** The files that a Codex patch would delete. Unlike a diff, it does not carry their text. */
export const deletedByPatch = (patch: string): Array<string> =>
  Array.from(patch.matchAll(/^[ \t]*\*\*\* Delete File: (.+)$/gm), ([, name = ""]) => name.trim())
