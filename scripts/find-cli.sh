#!/usr/bin/env bash
# Prints the full path of the Terraform or OpenTofu CLI for the tests and the demo. DATAFLOW_TEST_CLI chooses one.
set -euo pipefail

tools=$(cd "$(dirname "$0")/.." && pwd)/.tools/cli

if [[ -n ${DATAFLOW_TEST_CLI:-} ]]; then
  if ! cli=$(command -v "$DATAFLOW_TEST_CLI"); then
    echo "DATAFLOW_TEST_CLI is $DATAFLOW_TEST_CLI, which is not a program." >&2
    exit 1
  fi
elif ! cli=$(command -v terraform || command -v tofu || command -v "$tools/bin/terraform"); then
  if ! command -v micromamba >/dev/null; then
    echo "Install Terraform or OpenTofu, version 1.11 or later, so that terraform or tofu is on your PATH." >&2
    exit 1
  fi
  echo "Found neither terraform nor tofu. Installing Terraform into $tools." >&2
  micromamba create --yes --quiet --prefix "$tools" --channel conda-forge terraform >&2
  cli=$tools/bin/terraform
fi

echo "$(cd "$(dirname "$cli")" && pwd)/$(basename "$cli")"
