import type { Permission } from "../approvals/Permission.ts"

/** Something that a user can name in a prompt. A folder or a file is an absolute path, and a host is in lower case. */
export interface Name {
  readonly kind: "host" | "port" | "package" | "path"
  readonly value: string
}

/** The facts about a session that make one question needless. Any one of the three is enough. */
export interface Exemptions {
  /** A person has given all of these. A yes to the question gives them. */
  readonly permissions?: ReadonlyArray<Permission> | undefined
  /** The user's own prompts name all of these. */
  readonly named?: ReadonlyArray<Name> | undefined
  /** The session created each of these absolute paths, or a folder above it. */
  readonly created?: ReadonlyArray<string> | undefined
}
