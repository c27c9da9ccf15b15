# Sourced. Starts a scratch Postgres with pgvector on loopback, sets LODESTAR_TEST_DATABASE_URL, and stops it at exit.
# It does nothing if that variable is already set.

if [[ -n ${LODESTAR_TEST_DATABASE_URL:-} ]]; then return; fi

if ! command -v micromamba >/dev/null; then
  echo "The tests need Postgres with pgvector: install micromamba, or set LODESTAR_TEST_DATABASE_URL." >&2
  exit 1
fi

scratch=$(mktemp -d /tmp/lodestar-postgres.XXXXXX)

# Postgres refuses to run as root.
as_owner=()
if ((EUID == 0)); then as_owner=(setpriv --reuid=65534 --regid=65534 --clear-groups); fi
pg() { (cd "$scratch" && "${as_owner[@]}" "tools/bin/$1" -D data "${@:2}"); }

stop_postgres() {
  if [[ -f $scratch/data/postmaster.pid ]]; then pg pg_ctl -s -m immediate stop; fi
  rm -rf "$scratch"
}
# This replaces the caller's trap, so it also waits for the caller's background jobs.
trap 'stop_postgres; wait' EXIT

# Debian has no pgvector.
micromamba create -qy -p "$scratch/tools" -c conda-forge postgresql pgvector

password=$(node -p 'crypto.randomUUID()')
port=$(node -e 'const s = net.createServer().listen(0, "127.0.0.1", () => { console.log(`${s.address().port}`); s.close() })')
echo "$password" >"$scratch/password"
if ((EUID == 0)); then chown 65534:65534 "$scratch" "$scratch/password"; fi

# A linguistic collation, as most real servers have, so that no query can count on byte order.
pg initdb -U lodestar -A scram-sha-256 --pwfile=password -E UTF8 --locale=C --locale-provider=icu --icu-locale=en-US \
  --no-sync >/dev/null
pg pg_ctl -s -w -l log -o "-h 127.0.0.1 -p $port -k '' -c fsync=off -c max_connections=300" start

export LODESTAR_TEST_DATABASE_URL="postgres://lodestar:$password@127.0.0.1:$port/postgres"
# For the test that stops a server, which starts one of its own.
export LODESTAR_TEST_POSTGRES_BIN="$scratch/tools/bin"
