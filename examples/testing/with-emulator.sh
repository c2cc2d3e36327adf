#!/usr/bin/env bash
# Runs a command against an emulator of its own, as in `with-emulator.sh terraform test`.
# gs://BUCKET/PATH is the file tests/templates/BUCKET/PATH, under the current folder.
set -euo pipefail

if [[ $# -eq 0 ]]; then
  echo "Usage: $0 COMMAND [ARGUMENT...]" >&2
  exit 1
fi

exec 3< <(exec dataflow-emulator --listen 127.0.0.1:0 --time-scale 500 --templates tests/templates)
emulator=$!
trap 'kill "$emulator" 2>/dev/null || true' EXIT

# Without the variable the provider would call Google, so the command must not run.
if ! read -r first_line <&3 || [[ $first_line != DATAFLOW_EMULATOR_HOST=?* ]]; then
  echo "dataflow-emulator did not start." >&2
  exit 1
fi

# A test that runs the CLI itself finds it in TEST_CLI.
DATAFLOW_EMULATOR_HOST=${first_line#*=} TEST_CLI=$1 "$@"
