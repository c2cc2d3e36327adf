#!/usr/bin/env bash
# Installs the last commit in both documented ways, as a new user with an empty home folder would, and then runs a job
# on the emulator under Terraform and under OpenTofu. PROFILE=dev skips the release build.
set -euo pipefail
# shellcheck source=scripts/sandbox.sh
source "$(dirname "$0")/sandbox.sh"

name=terraform-provider-dataflow
export GNUPGHOME=$work/keys
trap 'gpgconf --kill all || true; leave_sandbox' EXIT

export PROFILE=${PROFILE:-release}
export CARGO_HOME=${CARGO_HOME:-$HOME/.cargo} RUSTUP_HOME=${RUSTUP_HOME:-$HOME/.rustup}
# Not the working tree's own folder: cargo would take a build of the last commit for one of uncommitted changes.
export CARGO_TARGET_DIR=$repository/target/check-install
# `make dist` gets this from .cargo/config.toml. Without it here, the two routes could not share one build.
export AWS_LC_SYS_NO_JITTER_ENTROPY=1
# A build that called for protoc would now fail, even on a machine that has it.
export PROTOC=$work/no-protoc
cd "$work"

# Creates a job under each CLI, with the provider that the home folder $1 leads to.
apply_under_each_cli() {
  local home=$work/$1 program
  for program in terraform tofu; do
    echo "-- $program, with the provider from $1"
    mkdir "$home/$program"
    cp "$repository"/examples/demo/{main.tf,outputs.tf,steps/1-create.tf} "$home/$program"
    (
      cd "$home/$program"
      isolated "$home" "$program" init >/dev/null
      isolated "$home" "$program" apply -auto-approve | grep 'Apply complete! Resources: 1 added'
      grep '"state": *"JOB_STATE_RUNNING"' terraform.tfstate >/dev/null || fail "the job is not running"
      isolated "$home" "$program" destroy -auto-approve | grep 'Destroy complete! Resources: 1 destroyed'
    )
  done
}

echo "-- cargo install"
mkdir source
# Cargo judges by file times, so a build of a later commit would pass for this one. Dependencies are kept.
cargo clean --quiet --manifest-path "$repository/Cargo.toml" --profile "$PROFILE" --package "$name"
HOME=$work/source cargo install --locked --profile "$PROFILE" --root cargo --git "file://$repository" "$name"
HOME=$work/source "cargo/bin/$name" install
start_emulator cargo/bin/dataflow-emulator "$repository/examples/demo/templates"
apply_under_each_cli source

echo "-- make dist"
mkdir release
mkdir -m 700 keys
gpg --batch --quiet --passphrase '' --quick-generate-key throwaway@example.invalid rsa3072 sign 1d
git clone --quiet "$repository" clone
# These are the files that were just built. Dated before that build, they are not compiled again.
find clone -name .git -prune -o -exec touch -t 200001010000 {} +
HOME=$work/release GPG_FINGERPRINT=throwaway@example.invalid make -C clone dist
(
  cd clone/dist
  gpg --verify "$name"_*_SHA256SUMS.sig "$name"_*_SHA256SUMS
  shasum --algorithm 256 --check "$name"_*_SHA256SUMS
)
cat >release/.terraformrc <<EOF
provider_installation {
  filesystem_mirror {
    path = "$work/clone/dist/mirror"
  }
}
EOF
apply_under_each_cli release

echo "Both ways of installing work under both CLIs."
