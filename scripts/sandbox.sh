# shellcheck shell=bash
# Sourced by the scripts that run the CLI against an emulator. Everything they write is in $work, which goes at exit.

repository=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
work=$(mktemp -d)
emulator_pid=

leave_sandbox() {
  # A second Ctrl-C must not cut the cleaning short.
  trap '' INT TERM HUP PIPE
  if [[ -n $emulator_pid ]]; then
    kill "$emulator_pid" 2>/dev/null || true
    wait "$emulator_pid" 2>/dev/null || true
  fi
  rm -rf "$work"
}
trap leave_sandbox EXIT
# With a trap, bash lets the running command end first, so the CLI is gone before its folder is.
trap 'exit 130' INT
trap 'exit 143' TERM HUP PIPE

fail() {
  printf '\nFAILED: %s\n' "$*" >&2
  exit 1
}

# start_emulator PROGRAM TEMPLATES sets $emulator_host.
start_emulator() {
  local announcement
  mkfifo "$work/announcement"
  "$1" --listen 127.0.0.1:0 --time-scale 500 --templates "$2" >"$work/announcement" &
  emulator_pid=$!
  read -r announcement <"$work/announcement" || fail "the emulator did not start"
  emulator_host=${announcement#*=}
}

# isolated HOME COMMAND... hides the user's credentials, proxies and CLI settings from the command.
isolated() {
  local home=$1
  shift
  env -i "PATH=$PATH" "HOME=$home" "TMPDIR=$work" CHECKPOINT_DISABLE=1 TF_IN_AUTOMATION=1 TF_INPUT=0 \
    TF_CLI_ARGS=-no-color "DATAFLOW_EMULATOR_HOST=$emulator_host" "$@"
}

# Prepares `cli`, with the debug build and the demo's templates.
use_debug_build() {
  local build=${CARGO_TARGET_DIR:-$repository/target}/debug
  [[ -x $build/terraform-provider-dataflow && -x $build/dataflow-emulator ]] || fail "run \`cargo build\` first"
  cli_program=$("$repository/scripts/find-cli.sh")
  "$build/terraform-provider-dataflow" install --dir "$work/mirror" >/dev/null
  printf 'provider_installation {\n  filesystem_mirror { path = "%s" }\n}\n' "$work/mirror" >"$work/.terraformrc"
  start_emulator "$build/dataflow-emulator" "$repository/examples/demo/templates"
  mkdir "$work/module"
}

# Runs the CLI in $work/module.
cli() {
  (cd "$work/module" && isolated "$work" "$cli_program" "$@")
}

# Runs `cli` with its output in $work/log, which is shown only if it fails.
quietly() {
  cli "$@" >"$work/log" 2>&1 || fail "$1 printed:"$'\n'"$(cat "$work/log")"
}
