// Reads the public names out of a report in the format of api.txt.

/** A class is both a type and a value, and a program may depend on either. */
const meaningsOf = (name: string, description: string): ReadonlyArray<string> => {
  if (description === "class") return [name, `type ${name}`]
  return /^type( |$)/.test(description) ? [`type ${name}`] : [name]
}

/** Each name with the module that exports it, such as `effect-lodestar/probe Rig#home`. Optional members count too. */
export const namesOf = (report: string): Array<string> =>
  report.split(/^# /m).flatMap((section) => {
    const [module] = section.split(/\s/, 1)
    return Array.from(section.matchAll(/^(\S+?)\??: (.*)$/gm), ([, name = "", description = ""]) =>
      meaningsOf(name, description).map((meaning) => `${module} ${meaning}`),
    ).flat()
  })

/** The names of `released`, which has one on each line, that are no longer in the report. */
export const lostNames = (released: string, report: string): Array<string> => {
  const current = new Set(namesOf(report))
  return released.split(/\r?\n/).filter((name) => name !== "" && !current.has(name))
}
