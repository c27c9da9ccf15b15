/** Judges a command that is an argument of another, such as what `ssh` runs, and keeps its operations apart. */

import { type Operation, unclear } from "../coding/Operation.ts"
import type { Disk } from "../kernel/Analysis.ts"
import type { Shell } from "./Shell.ts"

/** Stands for the home folder on another machine, where its commands are taken to start. */
const REMOTE_HOME = "/home/remote"

const NO_DISK: Disk = { follow: (location) => location, list: () => [], kind: () => "unseen" }

export const preview = (shell: Shell, work: () => void, changed: Partial<Shell> = {}): Array<Operation> => {
  const before = { ...shell }
  const fresh: Partial<Shell> = {
    operations: [],
    exits: [],
    made: { ...shell.made, folders: new Set(), links: new Set(), removed: new Set() },
    written: new Map(),
    uncalled: new Set(),
    traps: [],
    readOnly: new Set(),
  }
  // The shell's own functions refer to this object, so its fields are swapped and then put back.
  Object.assign(shell, fresh, changed)
  try {
    shell.nested(work)
    const defersCode = shell.traps.length > 0 || shell.uncalled.size > 0
    return [...shell.operations, ...(defersCode ? [unclear("it defines code that may run later")] : [])]
  } finally {
    Object.assign(shell, before)
  }
}

export const remotely = (shell: Shell, work: () => void): Array<Operation> => {
  const { context } = shell
  const variables = new Map(Object.entries({ HOME: REMOTE_HOME, PATH: "/usr/bin" }))
  const operations = preview(shell, work, {
    context: { ...context, disk: NO_DISK, places: { ...context.places, userHome: REMOTE_HOME } },
    scope: { folders: [REMOTE_HOME], variables, functions: new Map() },
    environment: new Map(),
  })
  shell.operations.push(...operations.filter(({ kind }) => kind === "run"))
  return operations
}
