#!/usr/bin/env bash
# Checks the example modules with Google's SQL analyzer, and replays with Google's Pub/Sub emulator.
#
# Needs Python, Java, the Cloud SDK with its pubsub-emulator component, and DATAFLOW_TEST_PEER_MIRROR, which names a
# filesystem mirror that holds hashicorp/google. Installs the rest into .tools/. Arguments go to the tests.
set -euo pipefail
cd "$(dirname "$0")/.."

fail() {
  echo "$*" >&2
  exit 1
}

[[ -n ${DATAFLOW_TEST_PEER_MIRROR:-} ]] || fail "Set DATAFLOW_TEST_PEER_MIRROR to a mirror that holds hashicorp/google."
command -v java >/dev/null || fail "Google's Pub/Sub emulator needs Java. Install a JRE."
gcloud=$(command -v gcloud) || fail "Google's Pub/Sub emulator comes with the Cloud SDK. Install that."
jars=("$(dirname "$(realpath "$gcloud")")"/../platform/pubsub-emulator/lib/cloud-pubsub-emulator-*.jar)
[[ -f ${jars[0]} ]] || fail "The Cloud SDK lacks the Pub/Sub emulator. Run 'gcloud components install pubsub-emulator'," \
  "or install the package google-cloud-cli-pubsub-emulator."

tools=$PWD/.tools/judges
export XDG_CACHE_HOME=$tools/cache
requirements=tests/judges/requirements.txt
if ! cmp -s "$requirements" "$tools/requirements.txt"; then
  rm -rf "$tools"
  python3 -m venv "$tools"
  "$tools/bin/pip" install --quiet --disable-pip-version-check --requirement "$requirements"
  # With nothing to check, this only compiles the analyzer into the cache.
  "$tools/bin/python" tests/judges/analyze_sql.py <(echo "[]") >/dev/null
  cp "$requirements" "$tools"
fi

"$tools/bin/ruff" check --no-cache --line-length 120 --extend-select ANN,B,E,I,UP tests/judges
"$tools/bin/ruff" format --no-cache --line-length 120 --check tests/judges
"$tools/bin/mypy" --strict --cache-dir "$tools/mypy" --config-file tests/judges/mypy.ini tests/judges
cargo clippy --locked --test judges -- -D warnings

DATAFLOW_TEST_CLI=$(scripts/find-cli.sh)
export DATAFLOW_TEST_CLI DATAFLOW_TEST_PUBSUB_JAR=${jars[0]} DATAFLOW_TEST_PYTHON=$tools/bin/python
cargo test --locked --test judges -- "$@"
