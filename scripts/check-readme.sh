#!/usr/bin/env bash
# Checks that the plan in README.md is what the CLI prints for the resource above it.
set -euo pipefail
# shellcheck source=scripts/sandbox.sh
source "$(dirname "$0")/sandbox.sh"

# Prints the README's first code block in the language $1.
readme_block() {
  awk -v fence="\`\`\`$1" '$0 == fence { inside = 1; next } inside && /^```/ { exit } inside' "$repository/README.md"
}

use_debug_build
cp "$repository/examples/demo/main.tf" "$work/module"
quietly init

# The README shows the plan for its resource while the template's previous version runs.
readme_block terraform | sed 's/-v2\.json/-v1.json/' >"$work/module/job.tf"
quietly apply -auto-approve
readme_block terraform >"$work/module/job.tf"
quietly plan
# Each line must be in the plan, in order. The README leaves lines out where it says `...`.
readme_block text | awk '
  FNR == NR { if (NF && $1 != "...") shown[++count] = $0; next }
  $0 == shown[found + 1] { found++ }
  END { if (found < count || !count) { print "README.md has this line, and the plan does not:\n" shown[found + 1]; exit 1 } }
' - "$work/log" || fail "the real plan is:"$'\n'"$(cat "$work/log")"
echo "The README's plan is real."
