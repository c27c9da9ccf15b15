import { describe, expect, it } from "vitest"
import { claims, kindOf } from "../../src/adapters/tools/filesystem/Documents.ts"

const read = (path, contents) => claims({ path, kind: kindOf(path), contents })
const said = (path, contents) => read(path, contents).map(({ statement }) => statement.slice(path.length + 1))

const MARKDOWN = `---
title: front matter
---
# Title #

Underlined
---

\`\`\`sh
# not a heading
npm install \\
  widget
\`\`\`

~~~console
$ widget --help
Usage: widget
~~~

\`\`\`\`md
\`\`\`
# inside an example
\`\`\`
\`\`\`\`

## C#
`

describe("claims in a document", () => {
  it("come from a manifest's fields and tables", () => {
    const manifest = { name: "widget", version: "1.2.0", private: true, scripts: { test: "vitest" }, engines: [] }
    expect(said("package.json", JSON.stringify(manifest))).toEqual([
      `gives the package's name as "widget"`,
      `gives the package's version as "1.2.0"`,
      `gives the script test as "vitest"`,
    ])
    for (const broken of ['{"name": "cut sh', "[]", "null", ""]) expect(said("package.json", broken)).toEqual([])
  })

  it("come from Markdown's headings and commands", () => {
    expect(said("README.md", MARKDOWN)).toEqual([
      'has the heading "Title"',
      'has the heading "Underlined"',
      'shows the command "npm install widget"',
      'shows the command "widget --help"',
      'has the heading "C#"',
    ])
  })

  it.each([
    [
      "export async function load<T>(\n  path: string,\n  done: (it: T) => void,\n) {}",
      "load(path: string, done: (it: T) => void)",
    ],
    ["export const add = (a, b): number => a + b\nconst total = (1 + 2) * 3", "add(a, b)"],
    ["/*\nfunction dead() {}\n*/\n// function gone() {}\nfunction live() {}", "live()"],
    ["def greet(name='x'):\n    def inner(): pass", "greet(name='x')"],
    ["pub fn parse(text: &str) -> u8 {}", "parse(text: &str)"],
    ["func Sum(a, b int) int {}", "Sum(a, b int)"],
  ])("come from the top-level functions of %j", (source, signature) => {
    expect(said("code", source)).toEqual([`declares the function ${signature}`])
  })

  it("are the same with a BOM, CRLF and another letter case", () => {
    expect(said("README.MD", `\uFEFF${MARKDOWN.replaceAll("\n", "\r\n")}`)).toEqual(said("README.md", MARKDOWN))
    expect(said("Package.json", '\uFEFF{"name":"a"}\r\n')).toHaveLength(1)
  })

  it("cite the file, are never observations, and are neither repeated nor long", () => {
    const many = read("a.md", Array.from({ length: 1000 }, (_, n) => `# ${n >> 1} ${"x".repeat(900)}`).join("\n"))
    expect(new Set(many.map(({ predicate }) => predicate.relation)).size).toBe(500)
    expect(many).toHaveLength(500)
    for (const claim of many) {
      expect(claim).toMatchObject({ quality: "external_document", source: "a.md" })
      expect(claim.statement.length).toBeLessThan(350)
    }
  })
})
