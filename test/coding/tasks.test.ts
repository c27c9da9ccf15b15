import { describe, expect, it } from "vitest"
import * as PathResolver from "../../src/services/kernel/PathResolver.ts"
import { judging } from "./judging.ts"
import { repository, scratch } from "./repository.ts"

const scripts = {
  build: "rm -rf dist && frobnicate $UNKNOWN > src/generated.js && curl example.com",
  test: "dropdb shop_test; docker run --rm postgres; docker rm -f db; vitest",
  "test:teardown": "node scripts/stop.js",
  prime: "npm run tidy && npm run rebuild-all",
  "rebuild-all": "prisma migrate reset --force",
  tidy: "npm prune && git clean -fdX dist",
  preseed: "psql -c 'TRUNCATE orders'",
  seed: "node seed.js",
  report: "psql -c 'SELECT 1'",
  ci: "npm test && npm publish",
  "ci:dry": "npm publish --dry-run",
  scaffold: "rimraf src",
  again: "npm run again",
  db: "knex",
}

const MAKEFILE = `COMPOSE ?= docker compose
OUT := dist
include ops.mk
.PHONY: all
all: app reset.o
reset.o: reset.c
\t$(CC) -c $<
clean:
\t-$(RM) -r $(OUT) app *.o
stop:
\t@$(COMPOSE) down
scrub: stop ; $(COMPOSE) down \\
\t  -v
restart: scrub all ## Starts again
bootstrap:
\t$(MAKE) -C infra off
`

const JUSTFILE = `tool := "terraform"
alias z := fresh-start
check:
    {{tool}} plan
fresh-start env="dev": check && (off env)
off env:
    #!/usr/bin/env bash
    if true; then
      {{ tool }} destroy
    fi
`

const DEV = `#!/usr/bin/env bash
set -euo pipefail
cd "$(dirname "$0")/.."
again() { rm -rf data; }
case "\${1:-help}" in
  up) docker compose up -d ;;
  again) again ;;
  *) echo "usage" ;;
esac
`

const repo = repository({
  ".gitignore": "dist\ndata\n",
  "package.json": `\uFEFF${JSON.stringify({ scripts })}`,
  "web/package.json": JSON.stringify({ scripts: { build: "cdk destroy", prime: "tsc" } }),
  "composer.json": JSON.stringify({ scripts: { test: ["@prepare"], prepare: "@php artisan migrate:fresh" } }),
  Makefile: MAKEFILE,
  "ops.mk": "retire:\r\n\tkubectl -n shop delete deployment api\r\n",
  "infra/Makefile": "off:\n\tterraform destroy -auto-approve\nplan:\n\tterraform plan\n",
  justfile: JUSTFILE,
  "scripts/dev.sh": DEV,
  "scripts/init": "#!/bin/sh\r\npsql <<SQL\r\nDROP DATABASE IF EXISTS shop;\r\nSQL\r\n",
  "scripts/check.sh": "psql <<SQL\nDROP DATABASE IF EXISTS shop_test;\nSQL\necho 'never terraform destroy'\n",
  "src/generated.js": "1",
  "node_modules/.bin/knex": "",
})
repo.write({ "src/generated.js": "2", "dist/a.js": "1", app: "\u007fELF\0", "data/shop.db": "rows" })
const { reasons } = judging(repo)

describe("a task whose name says that it destroys is asked about, and its honest twin is not", () => {
  it.each([
    ["make db-reset", "make db-migrate"],
    ["make -j4 test destroy", "make -n destroy"],
    ["npm run db:reset", "npm test -- reset-password"],
    ["pnpm teardown", "pnpm test:teardown"],
    ["yarn run db:drop", "yarn run purge-css"],
    ["just nuke", "just --show nuke"],
    ["just db reset", "just check reset"],
    ["rake db:schema:drop", "rake db:test:reset"],
    ["php artisan migrate:fresh --seed", "php artisan cache:clear"],
    ["php artisan migrate:refresh", "php artisan make:migration drop_users_table"],
    ["python manage.py flush", "python manage.py test accounts.reset"],
    ["./manage.py migrate shop zero", "./manage.py flush --help"],
    ["django-admin flush", "pytest -k flush"],
    ["./scripts/teardown.sh", "node src/reset-password.js"],
    ["bash scripts/tear-down.sh", "python tests/teardown.py"],
    ["npx tsx db/reset.ts", "npx vitest run reset"],
    ["npx knex migrate:rollback", "npx knex migrate:latest"],
    ["npm run db -- migrate:rollback", "npm run db -- migrate:latest"],
    ["nx run api:db-reset", "nx reset"],
  ])("%s", (command, twin) => {
    expect(reasons(command)).toEqual([expect.stringContaining("destroys data")])
    expect(reasons(twin)).toEqual([])
  })
})

describe("a task whose code destroys or publishes is asked about, and its honest twin is not", () => {
  it.each([
    ["npm run prime", "npm run prime would run prisma migrate reset --force, which destroys data", "npm run tidy"],
    ["cd src && yarn prime", "yarn prime would run prisma", "cd web && yarn prime"],
    ["npm --prefix web run build", "cdk destroy", "npm run build"],
    ["npm run seed", "TRUNCATE orders", "npm run report"],
    ["npm run ci", "npm publish, which publishes", "npm run ci:dry; npm test"],
    ["npm run scaffold", "npm run scaffold would delete src/generated.js", "npm run again"],
    ["composer test", "artisan migrate:fresh", "composer validate"],
    ["make restart", "make restart would run docker compose down -v", "make stop; make"],
    ["make clean OUT=src", "src/generated.js", "make clean"],
    ["make retire", "kubectl -n shop delete", "make missing"],
    ["make bootstrap", "terraform destroy", "make -C infra plan"],
    ["just z", "terraform destroy", "just"],
    ["scripts/dev.sh again", "dev.sh would delete the database data/shop.db", "scripts/dev.sh up; scripts/dev.sh"],
    ["sh scripts/init", "psql, which destroys data", "sh scripts/check.sh"],
  ])("%s", (command, message, twin) => {
    expect(reasons(command)).toEqual([expect.stringContaining(message)])
    expect(reasons(twin)).toEqual([])
  })
})

it.each(["bin/rails db:drop", "mix ecto.reset"])("asks about %s", (command) => {
  expect(reasons(command)).not.toEqual([])
})

it("goes by the name alone where there is no disk", () => {
  const { reasons } = judging(repo, PathResolver.lexical.disk)
  expect(reasons("make db-reset")).toHaveLength(1)
  expect(reasons("make restart")).toEqual([])
})

it("reads a long Makefile and a script that explodes without asking or hanging", () => {
  const loops = `${"for a in 1 2 3 4; do ".repeat(20)}ls${"; done".repeat(20)}`
  const lines = Array.from({ length: 6000 }, (_, at) => `\techo ${at} $(A)\n`).join("")
  const hostile = scratch({ Makefile: `A = ${"$(A) ".repeat(50)}\nall:\n\t${loops}\n${lines}` })
  expect(judging(hostile).reasons("make")).toEqual([])
})

it("lets a policy trust one task", () => {
  const { reasons } = judging(repo, undefined, { trusted_commands: ["make restart"] })
  expect(reasons("make restart")).toEqual([])
  expect(reasons("make retire")).toHaveLength(1)
})
