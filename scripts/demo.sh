#!/usr/bin/env bash
# Takes one streaming job through each kind of upgrade, with the real CLI and the emulator. Run it with `make demo`.
set -euo pipefail
# shellcheck source=scripts/sandbox.sh
source "$(dirname "$0")/sandbox.sh"

demo=$repository/examples/demo
job=$work/module/job.tf
steps=0
# What the last plan named in `rollout_risks`, and the pipeline's totals before its apply.
risks=
lost=0 repeated=0 pauses=0

# control METHOD PATH [BODY] calls the emulator's control API, through bash's own sockets.
control() {
  local body=${3:-} answer
  exec 3<>"/dev/tcp/${emulator_host%:*}/${emulator_host#*:}"
  printf '%s /emulator/%s HTTP/1.0\r\nHost: %s\r\nContent-Length: %d\r\n\r\n%s' \
    "$1" "$2" "$emulator_host" "${#body}" "$body" >&3
  answer=$(cat <&3)
  exec 3<&-
  [[ $answer == HTTP/1.?" 2"* ]] || fail "the emulator answered: $answer"
  printf '%s\n' "${answer#*$'\r\n\r\n'}"
}

heading() {
  printf '\n%d. %s\n' $((++steps)) "$1"
}

# Wraps its input beside the label $1.
say() {
  local label=$1 line
  fold -s -w 100 | while IFS= read -r line; do
    printf '   %-7s %s\n' "$label" "${line% }"
    label=
  done
}

# Prints, unwrapped, the paragraphs of the CLI's last output that match $1.
reported() {
  awk -v RS= -v wanted="$1" '{ gsub(/\n/, " ") } $0 ~ wanted { print; found = 1 } END { exit !found }' "$work/log" ||
    fail "expected \"$1\" in:"$'\n'"$(cat "$work/log")"
}

# Switches to the configuration steps/$1.tf, and shows its new lines and, after its blank line, its strategy.
edit() {
  awk 'FILENAME == ARGV[1] { old[$0]; next } !NF { strategy = 1 } /^  / && (strategy || !($0 in old))' \
    "$job" "$demo/steps/$1.tf" | cut -c3- | say edit
  cp "$demo/steps/$1.tf" "$job"
}

# Saves a plan, whose `rollout_action` must be $1.
plan() {
  local decision
  quietly plan -out saved.tfplan
  decision=$(cli show -json saved.tfplan |
    sed -n 's/.*"planned_values":{"outputs":{"decision":{[^}]*"value":"\([^"]*\)".*/\1/p')
  say plan <<<"${decision% [*}"
  risks=${decision##*[}
  risks=${risks%]}
  [[ $decision == "$1: "* ]] || fail "the plan should be $1"
}

# One line for each job that the emulator has seen, oldest first: how it was launched, and its state.
jobs_seen() {
  control GET timeline | awk '/^orders/ { print $2, $NF }'
}

# The newest jobs must be the arguments, and no older one may still be active.
expect_jobs() {
  local seen
  seen=$(jobs_seen)
  [[ $(tail -n $# <<<"$seen") == "$(printf '%s\n' "$@")" ]] || fail "the last jobs should be: $*"$'\n'"$seen"
  [[ $(grep -cvE 'updated|drained|failed' <<<"$seen") -le 1 ]] || fail "an old job is still active:"$'\n'"$seen"
}

# Prints the plan's risks beside what the emulator has measured since the last call, which they must cover.
# With the argument `crash`, the records that a crashed job held are lost, which no plan can foresee.
account() {
  local records now_lost now_repeated now_pauses pause
  # The new job's workers have to start before it reads.
  control POST clock '{"advance": "5m"}' >/dev/null
  records=$(control GET records/orders | tr -d ' \n')
  read -r now_lost now_repeated now_pauses pause < <(awk -v known="$pauses" '
    function number(name) { match($0, "\"" name "\":[0-9]+"); return substr($0, RSTART + length(name) + 3) + 0 }
    function seconds(time, part) { split(substr(time, 12, 8), part, ":"); return part[1] * 3600 + part[2] * 60 + part[3] }
    {
      match($0, /"pauses":[^]]*/)
      words = split(substr($0, RSTART, RLENGTH), word, "\"")
      for (at = 4; at < words; at += 8) {
        time[word[at]] = seconds(word[at + 2])
        time[word[at + 4]] = seconds(word[at + 6])
        took = (time["end"] - time["start"] + 86400) % 86400
        if (++count > known && took > longest) longest = took
      }
      print number("lost"), number("repeated"), count + 0, longest + 0
    }' <<<"$records")
  say risks <<<"${risks:-none}"
  say records <<<"$((now_lost - lost)) lost, $((now_repeated - repeated)) repeated, longest pause $pause s"
  [[ ${1:-} != crash ]] || say "" <<<"The lost records were in the job when it crashed. The rollback lost none."
  [[ $now_lost == "$lost" || $risks == *data_loss* || (${1:-} == crash && $((now_lost - lost)) -le 5) ]] ||
    fail "the plan did not name a loss"
  [[ $now_repeated == "$repeated" || $risks == *duplicates* ]] || fail "the plan did not name duplicates"
  [[ $now_pauses == "$pauses" || $risks == *pause* ]] || fail "the plan did not name a pause"
  lost=$now_lost repeated=$now_repeated pauses=$now_pauses
}

# apply WORDS JOB... applies the saved plan, and says WORDS once the emulator's jobs bear them out.
apply() {
  quietly apply saved.tfplan
  expect_jobs "${@:2}"
  say apply <<<"$1"
  account
}

# The two newest jobs must have run at the same time for at least $1 minutes, or not at all if that is 0.
expect_overlap() {
  control GET timeline | awk -v wanted=$(($1 * 60)) '
    function seconds(time, part) { split(time, part, ":"); return part[1] * 3600 + part[2] * 60 + part[3] }
    /^orders/ { overlap = ended - seconds($(NF - 2)); ended = seconds($(NF - 1)) }
    END { exit !(wanted ? overlap >= wanted : overlap <= 0) }
  ' || fail "the jobs should overlap for $1 minutes:"$'\n'"$(control GET timeline)"
}

expect_max_workers() {
  control POST clock '{"advance": "1m"}' >/dev/null
  [[ $(control GET 'jobs?active=true' | tr -d ' \n') == *'"scaling":{'*"\"maxWorkers\":$1,"* ]] ||
    fail "the job should allow $1 workers"
}

use_debug_build
cp "$demo"/*.tf "$work/module"
: >"$job"
quietly init
echo "$(cli version | sed -n 1p), against an emulator of Dataflow whose clock runs at 500 times real speed."

for side in a b; do
  control POST subscriptions \
    "{\"name\": \"projects/my-project/subscriptions/orders-$side\", \"topic\": \"projects/my-project/topics/orders\"}" >/dev/null
done

heading "Create the job"
edit 1-create
plan create
apply "The job runs." "create running"

heading "Scale it"
edit 2-scale
plan in_flight
apply "The same job runs on." "create running"
expect_max_workers 20

heading "Update it in place"
edit 3-update-in-place
plan in_place
apply "A new job has taken over the old one's state." "create updated" "in_place running"

heading "Stop and replace"
edit 4-stop-and-replace
plan stop_and_replace
apply "Dataflow drained the old job, then started the new one." "in_place drained" "stop_and_replace running"
expect_overlap 0

heading "Replace it in parallel"
edit 5-parallel-replace
plan parallel_replace
apply "Both jobs ran, then Dataflow drained the old one." "stop_and_replace drained" "parallel_replace running"
expect_overlap 10

heading "Release blue-green"
edit 6-blue-green
plan blue_green
apply "Both watermarks passed a whole window, then the provider drained the old job." \
  "parallel_replace drained" "create running"
expect_overlap 5

heading "Release a bad version, which runs out of memory after four minutes"
edit 7-bad-release
plan in_place
if cli apply saved.tfplan >"$work/log" 2>&1; then fail "the apply should fail"; fi
reported '^Error|OutOfMemory' | say apply
reported 'was rolled back' | say ""
expect_jobs "create updated" "in_place failed" "create running"
account crash

heading "Ask for two strategies at once"
edit 8-conflict
before=$(jobs_seen)
if cli plan >"$work/log" 2>&1; then fail "the plan should be refused"; fi
reported '^Error: Conflicting update strategies' | say plan
reported 'choose different strategies|Remove one' | say ""
[[ $(jobs_seen) == "$before" ]] || fail "a refused plan should change nothing"

heading "Detect drift: someone raises the job's worker limit to 80 by hand"
cp "$demo/steps/6-blue-green.tf" "$job"
job_id=$(control GET 'jobs?active=true' | grep -o '"id": *"[^"]*' | cut -d\" -f4)
control POST "jobs/$job_id" '{"rescale": {"maxWorkers": 80}}' >/dev/null
# The new limit shows in Cloud Monitoring a few minutes later.
control POST clock '{"advance": "10m"}' >/dev/null
expect_max_workers 80
plan in_flight
reported '^Warning: .* was rescaled outside Terraform' | say ""
apply "The limit is 20 again." "in_place failed" "create running"
expect_max_workers 20

heading "Destroy"
quietly destroy -auto-approve
expect_jobs "in_place failed" "create drained"
say apply <<<"The job was drained."

printf '\nWhich job ran when:\n\n'
control GET timeline
