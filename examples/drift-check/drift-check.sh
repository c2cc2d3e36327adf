#!/usr/bin/env bash
# Plans the configuration in the current folder and changes nothing. Arguments go to `plan`. Needs jq.
# Exits with 0 if all is well, 1 if the plan fails, 2 on drift, and 3 if there is no drift but a check fails.
set -euo pipefail

cli=${TF_CLI:-terraform}
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT

finish() {
  echo "$2"
  exit "$1"
}

# Prints the results of a jq filter over the plan, on one line.
from_plan() {
  "$cli" show -json "$folder/plan" | jq -r "[$1] | join(\", \")"
}

# Without the lock, a check neither waits for a long rollout nor holds one up.
status=0
"$cli" plan -detailed-exitcode -input=false -lock=false -out="$folder/plan" "$@" || status=$?
[[ $status == 0 || $status == 2 ]] || finish 1 "The plan failed, so nothing was checked."

# A data source inside a check block is read again at every apply, and that alone gives exit code 2.
if [[ $status == 2 ]]; then
  changed=$(from_plan '.resource_changes[]? | select(.mode == "managed" and .change.actions != ["no-op"]) | .address') ||
    finish 1 "The plan could not be read."
  [[ -z $changed ]] || finish 2 "Drift in: $changed"
fi

# A failed check is only a warning and does not change the plan's exit code.
failed=$(from_plan '.checks[]? | select(.status != "pass") | .address.to_display') ||
  finish 1 "The plan could not be read."
[[ -z $failed ]] || finish 3 "No drift, but these checks did not pass: $failed"

finish 0 "No drift, and every check passed."
