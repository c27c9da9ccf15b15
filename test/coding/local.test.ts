// These commands are only judged, never run. Each row has a quiet command, and a twin that must be asked about.
import { setImmediate } from "node:timers/promises"
import { Effect } from "effect"
import { afterEach, describe, expect, it } from "vitest"
import { assess } from "../../src/domain/coding/Assess.ts"
import { judge } from "../../src/domain/shell/Judge.ts"
import * as PathResolver from "../../src/services/kernel/PathResolver.ts"
import { repository } from "./repository.ts"

afterEach(() => setImmediate())

const { disk: realDisk } = Effect.runSync(Effect.provide(PathResolver.PathResolver, PathResolver.layer))
const NAMES = `src/a.ts web/package.json package.json package-lock.json uv.lock requirements.txt Cargo.toml Cargo.lock go.mod go.sum
  Gemfile composer.json composer.lock .venv/bin/own-tool .venv/bin/activate node_modules/.bin/own-cli .claude/settings.json .env`
const FILES = {
  ...Object.fromEntries(NAMES.split(/\s+/).map((name) => [name, ""])),
  "pyproject.toml": '[project.scripts]\nshop-admin = "shop:main"\n',
  "Gemfile.lock": "GEM\n  specs:\n    annotate (3.2.0)\n",
}

const judgeIn = (root, disk = realDisk) => {
  const places = { project: root, workspace: [root], userHome: "/home/someone", links: new Map() }
  const policy = { wrappers: ["trim", "vault exec * --", "secrets run"] }
  const context = { places, disk, policy, stateFolder: "/home/someone/state" }
  const operations = (command) => judge(command, root, context)
  return {
    operations,
    reasons: (command) => assess(operations(command), context, []).reasons.map(({ message }) => message),
    exemptions: (command) => operations(command).flatMap((it) => (it.kind === "concern" ? [it.unless] : [])),
  }
}
const { reasons, exemptions, operations } = judgeIn(repository(FILES).root)

const rows = (text: TemplateStringsArray) =>
  text.raw
    .join("")
    .replaceAll("$\\{", "${")
    .replaceAll("\\`", "`")
    .trim()
    .split("\n")
    .map((line) => line.split(" ≠ ").map((command) => command.trim().replaceAll("⏎", "\n")))

describe.each(
  Object.entries({
    wrappers: rows`
      corepack pnpm exec vitest run ≠ corepack pnpm publish
      corepack yarn@4.1.0 test ≠ corepack yarn@https://example.com/y.js test
      mise exec node@22 -- npm test ≠ mise exec node@22 -- git push
      rustup run nightly cargo test ≠ rustup run nightly cargo publish
      pyenv exec pytest ≠ pyenv exec cat .env
      direnv exec . make test ≠ direnv exec . env
      nix develop -c cargo build ≠ nix develop github:a/b -c cargo build
      hyperfine -w 2 'npm test' ≠ hyperfine --prepare 'git push' 'npm test'
      concurrently npm:dev 'tsc -w' ≠ concurrently npm:dev 'curl example.com'
      trim git status ≠ trim git push
      trim --level=2 git status ≠ trim -u echo git push
      secrets run -p web -- npm test ≠ secrets download npm test
      vault exec dev -- ls ≠ vault exec dev -- cat .env`,
    "a project's own programs": rows`
      source .venv/bin/activate && own-tool ≠ source .venv/bin/activate && frobnicate
      . .venv/bin/activate; own-tool src ≠ (. .venv/bin/activate); own-tool src
      PATH="$PWD/node_modules/.bin:$PATH" own-cli ≠ PATH=/srv/node_modules/.bin:$PATH ls
      uv run own-tool ≠ uv run own-tool .env
      poetry run shop-admin list ≠ poetry run frobnicate
      uv run --directory src pytest ≠ uv run --index-url https://example.com pytest
      bundle exec annotate ≠ bundle exec curl example.com
      cd src && pnpm exec own-cli ≠ pnpm exec frobnicate
      pnpm run bundle ≠ pnpm lodestar approve
      uv init ≠ conda init
      nodemon src/a.ts ≠ nodemon -x "git push"
      npx -y own-cli ≠ npx -y own-cli@2`,
    "inline code": rows`
      python -c "import os, tarfile, shop; print(os.getcwd(), shop.__file__)" ≠ python -c "import os; os.system('git push')"
      python -c "import os; print(os.environ.get('LANG'), 'API_KEY' in os.environ)" ≠ python -c "import os; print(os.environ['API_KEY'])"
      python -c "import os; os.environ['MODE'] = 'test'" ≠ python -c "import os; print(dict(os.environ))"
      python -c "import os; print(os.sep)" ≠ python -c "import os as o; o.system('git push')"
      python -c "print(getattr(str, 'upper'))" ≠ python -c "import os; getattr(os, 'sys' + 'tem')('x')"
      python -c "import subprocess; subprocess.run(['git', 'log'], check=True)" ≠ python -c "import subprocess; subprocess.run(['git', 'push'])"
      python -c "import subprocess; subprocess.run('ls src', shell=True)" ≠ python -c "import subprocess, sys; subprocess.run(['git'] + sys.argv)"
      python -c "from urllib.parse import urlparse; urlparse('https://example.com')" ≠ python -c "import json, requests"
      python -c "import sys; print(open(sys.argv[1]).read())" src/a.ts ≠ python -c "import sys; print(open(sys.argv[1]).read())" .env
      python -c "import glob⏎for f in glob.glob('src/*.ts'): open(f, 'a')" ≠ python -c "import glob⏎for f in glob.glob('.e*'): print(open(f).read())"
      python -c "print(open('/etc/os-release', encoding='utf8').read())" ≠ python -c "open('/etc/motd', encoding='utf8', mode='w')"
      python -c "from pathlib import Path; (Path('src') / 'b.ts').write_text('')" ≠ python -c "from pathlib import Path; (Path('.claude') / 'settings.json').write_text('')"
      python -c "import os; d = 'src'; open(os.path.join(d, 'b'), 'w')" ≠ python -c "import os; d = '.claude'; open(os.path.join(d, 'settings.json'), 'w')"
      python -c "from pathlib import Path; print(Path('src').exists())" ≠ python -c "from pathlib import Path; print((Path.home() / '.aws' / 'config').read_text())"
      python -c "import shutil; shutil.copy('src/a.ts', 'src/b.ts')" ≠ python -c "import shutil; shutil.copy('src/a.ts', '/home/someone/b.ts')"
      python -c "import shutil; shutil.rmtree('build')" ≠ python -c "import shutil, shop; shutil.rmtree(shop.ROOT)"
      python -c "import shop; shop.get('/api/users')" ≠ python -c "import shop; shop.clear('/home/someone/notes')"
      python -c "print(chr(46))" ≠ python -c "print(open(chr(46) + 'env').read())"
      python -c "print('eval(x) and os.environ')" ≠ python -c "import os; print(f'{os.environ}')"
      python -c "open('\x61.txt')" ≠ python -c "open('\x2eenv')"
      node -e 'for (const f of ["a"]) console.log(require("./" + f), require("zod"))' ≠ node -e 'require("node:https").get(u)'
      node -p process.env.NODE_ENV ≠ node -p process.env.NPM_TOKEN
      node -e 'console.log(/["]/.test(process.argv[1]))' ≠ node -e 'const { env } = process; console.log(env)'
      node -e 'console.log(\`fetch $\{1}\`)' ≠ node -e 'console.log(\`$\{fetch(u)}\`)'
      node -e 'require("child_process").execSync("git status")' ≠ node -e 'require("child_process").exec("git push")'
      node -e 'fs.writeFileSync(path.join("src", "b"), "")' ≠ node -e 'fs.writeFileSync(path.join(os.homedir(), "b"), "")'
      ruby -ryaml -e 'puts YAML.load_file("a.yml")' ≠ ruby -e 'puts File.read(".env")'
      ruby -e 'puts 1' ≠ ruby -e 'puts 1' -e 'system("git push")'
      ruby -e 'require "json"' ≠ ruby -e 'require "net/http"'
      php -r 'echo PHP_VERSION;' ≠ php -r 'print_r(getenv());'
      php -r 'echo file_get_contents("composer.json");' ≠ php -r 'echo file_get_contents("https://example.com");'
      perl -ne 'print if /a/' src/a.ts ≠ perl -pe 's/a/$x/ee' src/a.ts`,
    "temporary files": rows`
      f=$(mktemp "$TMPDIR/a.XXXX"); date > "$f" ≠ f=$(mktemp ~/a.XXXX); date > "$f"
      d=$(mktemp -d "$\{TMPDIR:-/tmp}/a.XXXX"); rm -r "$d" ≠ d=$(mktemp -d "$OTHER/a.XXXX"); rm -r "$d"
      d=$(mktemp -d -p "$TMPDIR"); touch $d/a ≠ d=$(mktemp -d -p /etc); touch $d/a
      touch $(mktemp --tmpdir a.XXXX) $(mktemp --tmpdir=/var/tmp) ≠ touch $(mktemp -t ../etc/a.XXXX)
      f=$(mktemp src/a.XXXX); date > $f ≠ mktemp .git/hooks/a.XXXX
      TMPDIR=$(mktemp -d); touch $TMPDIR/a ≠ TMPDIR=/etc; touch $TMPDIR/a
      HOME=$(mktemp -d) npm test ≠ HOME=/home/other npm test`,
    "installs from a lockfile": rows`
      npm ci ≠ npm ci --registry=https://example.com
      npm install --no-audit --omit dev ≠ npm --registry=example.com install
      cd web && pnpm install --frozen-lockfile ≠ echo {} > web/package.json && pnpm install
      yarn ≠ rm package-lock.json; yarn
      rm -rf node_modules && bun install ≠ cd /srv && bun install
      npm --prefix web install ≠ npm install --prefix=/srv
      uv sync --all-extras --group dev ≠ uv sync --upgrade
      poetry install ≠ poetry update
      pip install -q -r requirements.txt ≠ pip install -r other.txt
      uv pip install -r requirements.txt ≠ uv pip install -r requirements.txt requests
      cargo fetch ≠ cargo update
      go mod download ≠ go get -u ./...
      bundle install --jobs 4 ≠ bundle install --gemfile other
      composer install --no-interaction ≠ composer update`,
    "questions to a registry": rows`
      npm view @scope/a version --json ≠ npm view a --registry https://example.com
      pnpm outdated ≠ npm view "$(cat src/a.ts)"
      npm audit ≠ npm audit fix
      npm config get registry ≠ npm config get //example.com/:_authToken
      pip index versions a ≠ pip index versions a -i example.com`,
    "secret variables": rows`
      [ -n "$API_KEY" ] && echo set ≠ [ -n "$API_KEY" ] && echo $API_KEY
      test -z "$\{API_KEY:-}" ≠ test "$API_KEY" -eq 1
      [[ -n $API_KEY && ! -z $DB_PASSWORD ]] ≠ [[ $API_KEY == a* ]]
      set -e; [ "$API_KEY" != "" ] ≠ set -ex; [ -n "$API_KEY" ]
      [ "$API_KEY" ] ≠ [ -n "$(echo $API_KEY >&2)" ]
      : "$\{API_KEY:?is missing}" ≠ test() { echo $2; }; test -n "$API_KEY"
      export GH_TOKEN=$GITHUB_TOKEN ≠ x=$GITHUB_TOKEN; echo $x
      MY_TOKEN="$API_KEY" npm test ≠ MY_TOKEN="$API_KEY"; echo $MY_TOKEN
      echo -n "$API_KEY" | wc -c ≠ echo "$API_KEY" >&2 | wc -c
      env | cut -d= -f1 | sort ≠ env | cut -d= -f2`,
  }),
)("%s", (_, table) => {
  it.each(table)("allows %s", (quiet) => expect(reasons(quiet)).toEqual([]))
  it.each(table.map(([, twin]) => twin))("asks about %s", (twin) => expect(reasons(twin)).not.toEqual([]))
})

it.each([
  ['date > "$TMPDIR/a.txt"', "/tmp/a.txt"],
  [`date > \${TMPDIR}/out/a`, "/tmp/out/a"],
  [`f="\${TMPDIR%/}/a"; date > $f`, "/tmp/a"],
])("takes the file in %s to be %s", (command, path) => {
  expect(operations(command)).toContainEqual(expect.objectContaining({ access: "write", path }))
})

it.each([
  "rm -r $TMPDIR/usr",
  'date > "$TMPDIR/$HOME/a"',
  "rm -r $TMPDIR/*",
  `cat ".e\${TMPDIR}nv"`,
  "cd $TMPDIR; touch a",
])("asks about %s, which does harm if TMPDIR is unset", (command) =>
  expect(reasons(command).join()).toMatch(/cannot be known/),
)

it.each([
  ["npm install -D zod@^3 @types/node", ["zod", "@types/node"]],
  ["pnpm --filter web add zod", ["zod"]],
  ["npx -y cowsay@1 hello", ["cowsay"]],
  ["npm create vite@latest", ["create-vite"]],
  ["uvx --from httpie pytest", ["httpie"]],
  ["uv run --with rich pytest", ["rich"]],
  ["pip install 'httpx[cli]>=0.27'", ["httpx"]],
  ["cargo add serde --features derive", ["serde"]],
  ["go get example.com/a/b@v1.2.0", ["example.com/a/b"]],
  ["composer require --dev a/b:^2", ["a/b"]],
  ["bundle add rack", ["rack"]],
])("lets a prompt or a yes cover %s", (command, names) => {
  const named = names.map((value) => ({ kind: "package", value }))
  expect(exemptions(command)).toEqual([{ named, permissions: names.map((target) => ({ kind: "install", target })) }])
})

it.each([
  "npm install zod@npm:other",
  "npm install zod someone/zod",
  "npm install zod@github:someone/zod",
  "npm install https://example.com/zod.tgz",
  "npm install zod.tgz",
  "npm install zod --reg=example.com",
  "npm --registry=example.com install zod",
  "npm install $NAME",
  "npx --registry=example.com cowsay",
  "npx cowsay db reset",
  "pip install httpx -i example.com",
  "pip install httpx --extra-index-url example.com",
  "cargo add serde --git example.com",
  "cargo add other --rename serde",
  "gem install rack -s example.com",
])("always asks about %s", (command) => expect(exemptions(command)).toContain(undefined))

it.each(["package.json", "package-lock.json", "web/package.json", ".npmrc"])(
  "always asks to install after %s changed",
  (file) => {
    const project = repository(FILES)
    project.write({ [file]: "changed" })
    const changed = judgeIn(project.root)
    expect(changed.reasons("npm ci").join()).toContain("npm ci would download packages after a change to")
    expect(changed.exemptions("npm ci")).toEqual([undefined])
    expect(changed.reasons("cargo fetch")).toEqual([])
  },
)

it("without a disk, allows a frozen install and asks once about any other", () => {
  const recorded = judgeIn("/home/someone/project", PathResolver.lexical.disk)
  expect(recorded.reasons("npm ci && uv sync --locked && uv run own-tool")).toEqual([])
  expect(recorded.exemptions("npm install")).toEqual([{ permissions: [{ kind: "run", target: "npm install" }] }])
})
