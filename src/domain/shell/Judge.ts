import { type Deed, unclear } from "../coding/Deed.ts"
import type { Surroundings } from "../Survey.ts"

/** All that a command line would do. */
export const judge = (_command: string, _cwd: string, _surroundings: Surroundings): Array<Deed> => [
  unclear("a shell command cannot be known before it runs"),
]
