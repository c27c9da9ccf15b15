import { printable } from "../../../domain/shared/Text.ts"
import { BROKEN_TITLE, shortId } from "../../../domain/story/Words.ts"
import type { Entry, Outline, Part } from "./Outline.ts"

const text = (raw: string): string => printable(raw).replace(/[&<>"']/g, (char) => `&#${char.charCodeAt(0)};`)

const STYLE = `
:root { color-scheme: light dark; --page: #f6f7f9; --card: #fff; --ink: #1c2128; --faint: #59636e; --line: #d8dee4;
  --bad: #c4232d; --warning: #9a6700; --good: #1a7f37; --mark: #fff3c4 }
@media (prefers-color-scheme: dark) { :root { --page: #0f1319; --card: #181d25; --ink: #e6edf3; --faint: #9aa5b1;
  --line: #2f3742; --bad: #ff7b72; --warning: #e3b341; --good: #56d364; --mark: #3d3210 } }
body { max-width: 60rem; margin: 0 auto; padding: 1.5rem 1rem; background: var(--page); color: var(--ink);
  font: 15px/1.5 system-ui, sans-serif; overflow-wrap: anywhere }
h1 { margin: 0; font-size: 1.4rem } h2 { margin: 1.6rem 0 .5rem; font-size: 1rem; color: var(--tone) }
p { margin: .25rem 0 } code, blockquote { font: .9em/1.5 ui-monospace, monospace }
ul { margin: 0; padding: 0; list-style: none; background: var(--card); border: 1px solid var(--line);
  border-left: 4px solid var(--tone); border-radius: 6px }
li { padding: .5rem .8rem; break-inside: avoid } li + li { border-top: 1px solid var(--line) }
blockquote { margin: .4rem 0; padding: .4rem .7rem; background: var(--mark); border-radius: 4px }
.id { float: right; margin-left: 1rem; color: var(--faint); user-select: all }
.faint, footer { color: var(--faint) } footer { margin-top: 1.6rem; font-size: .9em }
.bad { --tone: var(--bad) } .warning { --tone: var(--warning) } .good { --tone: var(--good) }
.broken { margin-bottom: 1.2rem; padding: .8rem 1rem; background: #b3121d; color: #fff; border-radius: 6px }
`

const entry = ({ id, name, detail, notes }: Entry): string =>
  [
    "<li>",
    id === undefined ? "" : `<code class="id">lodestar why ${text(shortId(id))}</code>`,
    `<strong><bdi>${text(name)}</bdi></strong> <code><bdi>${text(detail)}</bdi></code>`,
    ...notes.map((note) =>
      note.isQuote ? `<blockquote>${text(note.text)}</blockquote>` : `<p>${text(note.text)}</p>`,
    ),
    "</li>",
  ].join("")

const part = ({ title, tone, entries, more }: Part): string =>
  [
    `<section class="${tone}"><h2>${text(title)}</h2><ul>`,
    ...entries.map(entry),
    ...(more === undefined ? [] : [`<li class="faint">${text(more)}</li>`]),
    "</ul></section>",
  ].join("\n")

/** One file with no script. Its own policy forbids it to run or load anything. */
export const html = ({
  session,
  project,
  period,
  summary,
  broken,
  parts,
  footnotes,
}: Outline): string => `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Lodestar report: ${text(session)}</title>
<style>${STYLE}</style>
</head>
<body>
${broken === undefined ? "" : `<div class="broken" role="alert"><strong>${BROKEN_TITLE}</strong><p>${text(broken)}</p></div>`}
<header>
<h1>${text(summary)}</h1>
<p class="faint">Session <code>${text(session)}</code> in <code>${text(project)}</code><br>${text(period)}</p>
</header>
<main>
${parts.map(part).join("\n")}
</main>
<footer>${footnotes.map((note) => `<p>${text(note)}</p>`).join("")}</footer>
</body>
</html>
`
