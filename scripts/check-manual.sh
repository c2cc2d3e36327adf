#!/usr/bin/env bash
# Checks the manual against the provider: the README's plan is the real one, and the reference pages' examples validate.
set -euo pipefail
# shellcheck source=scripts/sandbox.sh
source "$(dirname "$0")/sandbox.sh"

examples=$repository/examples

# Prints the README's first code block in the language $1.
readme_block() {
  awk -v fence="\`\`\`$1" '$0 == fence { inside = 1; next } inside && /^```/ { exit } inside' "$repository/README.md"
}

use_debug_build
cp "$examples/demo/main.tf" "$work/module"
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

rm "$work"/module/{job.tf,terraform.tfstate}
for folder in "$examples"/{resources,data-sources,functions}/*; do
  for example in "$folder"/*.tf; do
    cp "$example" "$work/module/example.tf"
    # An import block needs its resource.
    [[ $example != */import-by-* ]] || cat "$folder/resource.tf" >>"$work/module/example.tf"
    echo "${example#"$repository"/}"
    quietly validate
  done
done
rm "$work/module/example.tf"
cp "$examples/provider/provider.tf" "$work/module/main.tf"
cp "$examples"/list-resources/*/*.tfquery.hcl "$work/module"
# Only Terraform 1.14 and later know queries.
if [[ $(cli validate -help) == *-query* ]]; then quietly validate -query; else quietly validate; fi
echo "The examples validate."
