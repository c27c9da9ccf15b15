// Writes api.txt: every public name with its type. With --check, it fails if that file is stale.
// It always fails if a name in api-released.txt is gone. With --release, it adds the new names to that list.
import { readFileSync, writeFileSync } from "node:fs"
import ts from "typescript"
import manifest from "../package.json" with { type: "json" }
import { lostNames, namesOf } from "./api-names.ts"

const REPORT = "api.txt"
const RELEASED = "api-released.txt"
const FLAGS = ts.TypeFormatFlags.NoTruncation | ts.TypeFormatFlags.UseAliasDefinedOutsideCurrentScope

const entries = Object.entries(manifest.exports).flatMap(([subpath, target]) =>
  typeof target === "string" ? [] : [{ subpath, file: target["lodestar-source"] }],
)
const { options } = ts.parseJsonConfigFileContent(
  ts.readConfigFile("tsconfig.json", ts.sys.readFile).config,
  ts.sys,
  ".",
)
const program = ts.createProgram({ rootNames: entries.map(({ file }) => file), options })
const checker = program.getTypeChecker()

const isOurs = (symbol: ts.Symbol): boolean =>
  symbol.declarations?.some((it) => !it.getSourceFile().fileName.includes("node_modules")) ?? true

const members = (name: string, type: ts.Type): Array<string> =>
  type
    .getProperties()
    .filter((member) => isOurs(member) && !member.name.startsWith("__@"))
    .map((member) => {
      const mark = member.flags & ts.SymbolFlags.Optional ? "?" : ""
      return `${name}#${member.name}${mark}: ${checker.typeToString(checker.getTypeOfSymbol(member), undefined, FLAGS)}`
    })

const describe = (prefix: string, exported: ts.Symbol): Array<string> => {
  const name = `${prefix}${exported.name}`
  const symbol = exported.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(exported) : exported
  if (symbol.flags & ts.SymbolFlags.ValueModule) return namesIn(`${name}.`, symbol)
  const value = checker.getTypeOfSymbol(symbol)
  const declared = checker.getDeclaredTypeOfSymbol(symbol)
  if (symbol.flags & ts.SymbolFlags.Class) {
    const service = value.getProperty("Service")
    return [`${name}: class`, ...members(name, service === undefined ? declared : checker.getTypeOfSymbol(service))]
  }
  const lines: Array<string> = []
  if (symbol.flags & ts.SymbolFlags.Value) {
    // A schema's own type repeats its whole definition, and the type of the same name says what matters.
    const isSchema = value.getProperty("ast") !== undefined
    lines.push(`${name}: ${isSchema ? "Schema" : checker.typeToString(value, undefined, FLAGS)}`)
  }
  if (symbol.flags & ts.SymbolFlags.Type) {
    const fields = declared.isUnion() ? [] : members(name, declared)
    const whole = (): string => checker.typeToString(declared, undefined, FLAGS | ts.TypeFormatFlags.InTypeAlias)
    lines.push(...(fields.length > 0 ? [`${name}: type`, ...fields] : [`${name}: type ${whole()}`]))
  }
  return lines
}

const namesIn = (prefix: string, module: ts.Symbol): Array<string> =>
  checker
    .getExportsOfModule(module)
    .toSorted((left, right) => (left.name < right.name ? -1 : 1))
    .flatMap((symbol) => describe(prefix, symbol))

const report = entries
  .flatMap(({ subpath, file }) => {
    const source = program.getSourceFile(file)
    const module = source && checker.getSymbolAtLocation(source)
    if (module === undefined) throw new TypeError(`${file} is not a module`)
    return [`# ${manifest.name}${subpath.slice(1)}`, ...namesIn("", module), ""]
  })
  .join("\n")
  .replaceAll(process.cwd(), ".")

if (!process.argv.includes("--check")) writeFileSync(REPORT, report)
else if (readFileSync(REPORT, "utf8") !== report) {
  console.error(`The public API has changed. Run \`npm run api\`, and review the change in ${REPORT}.`)
  process.exitCode = 1
}

const lost = lostNames(readFileSync(RELEASED, "utf8"), report)
if (lost.length > 0) {
  console.error(["These released names are gone. Programs depend on them, so put them back:", ...lost].join("\n  "))
  process.exitCode = 1
} else if (process.argv.includes("--release")) writeFileSync(RELEASED, `${namesOf(report).join("\n")}\n`)
