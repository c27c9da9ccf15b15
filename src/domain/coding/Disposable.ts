/** Tells by their names which files a tool can make again, and which ignored files nothing can. */

const OUTPUT_FOLDER = new RegExp(
  `^(?:${[
    "node_modules|bower_components|dist|htmlcov|test-results|playwright-report|storybook-static|_build|_site",
    "__pycache__|\\.?venv|.*\\.egg-info|DerivedData|Pods|CMakeFiles|cmake-build-.*|\\.?zig-(?:cache|out)|\\..*cache",
    "\\.(?:next|nuxt|output|svelte-kit|astro|turbo|vite|angular|docusaurus|nyc_output|tox|nox|gradle|dart_tool|terraform)",
  ].join("|")})$`,
)

/** Some projects keep source in a folder of such a name. */
const LIKELY_OUTPUT_FOLDER = /^(?:build|out|target|obj|coverage|\.?te?mp)$/
const SOURCE_FOLDER = /^(?:src|source|lib|internal|pkg)$/

const OUTPUT_FILE =
  /\.(?:log|te?mp|pid|py[co]|[oa]|so|dylib|class|tsbuildinfo|[cm]?js\.map|orig|rej|sw[op]|out|prof)$|\/(?:\.DS_Store|Thumbs\.db|\.coverage|\.eslintcache|coverage\.xml|lcov\.info)$/

const DATABASE = /\.(?:db3?|sqlite3?|duckdb|mdb|accdb|rdb|aof|realm|ldb|ibd|wt)(?:-wal)?$|\/(?:PG_VERSION|ibdata1)$/i

/** `name` is relative to the project, so that the folders above the project do not count. */
export const isOutput = (name: string): boolean =>
  OUTPUT_FILE.test(`/${name}`) || name.split("/").some((segment) => OUTPUT_FOLDER.test(segment))

/** The first folder on the way that holds build output, provided that git tracks nothing in it. */
export const likelyOutputFolder = (name: string, isFolder: boolean): string | undefined => {
  const folders = name.split("/").slice(0, isFolder ? undefined : -1)
  const at = folders.findIndex((segment) => LIKELY_OUTPUT_FOLDER.test(segment))
  const isAmongSource = folders.slice(0, at).some((segment) => SOURCE_FOLDER.test(segment))
  return at === -1 || isAmongSource ? undefined : folders.slice(0, at + 1).join("/")
}

/** A database that is named as a test's or a cache is left out, because each run makes it again. */
export const isDatabase = (name: string): boolean =>
  DATABASE.test(`/${name}`) && !/(?:^|[^a-z])(?:tests?|cache)[^a-z][^/]*$/i.test(name.replace(/.*\//, ""))
