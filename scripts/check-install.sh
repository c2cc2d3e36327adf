#!/usr/bin/env bash
# Installs the last commit in both documented ways, as a new user with an empty home folder would, and then runs a job
# on the emulator under Terraform and under OpenTofu. PROFILE=dev skips the release build.
set -euo pipefail

repository=$(cd "$(dirname "$0")/.." && pwd)
name=terraform-provider-dataflow
work=$(mktemp -d)
emulator=

clean_up() {
  [[ -z $emulator ]] || kill "$emulator" || true
  GNUPGHOME=$work/keys gpgconf --kill all || true
  rm -rf "$work"
}
trap clean_up EXIT

export PROFILE=${PROFILE:-release}
export CARGO_HOME=${CARGO_HOME:-$HOME/.cargo} RUSTUP_HOME=${RUSTUP_HOME:-$HOME/.rustup}
# Both builds share one folder and the setting that `make dist` uses, so that the dependencies compile once.
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$repository/target/check-install} AWS_LC_SYS_NO_JITTER_ENTROPY=1
# A build that called for protoc would now fail, even on a machine that has it.
export PROTOC=$work/no-protoc
cd "$work"

start_emulator() {
  mkdir -p templates/my-bucket
  echo '{"image": "example.invalid/orders:1"}' >templates/my-bucket/orders.json
  mkfifo announcement
  cargo/bin/dataflow-emulator --listen 127.0.0.1:0 --time-scale 1000 --templates templates >announcement &
  emulator=$!
  read -r emulator_setting <announcement
}

# Runs a job under each CLI, with nothing in the environment but the home folder $1 and the emulator's address.
apply_under_each_cli() {
  local home=$1 cli run
  for cli in terraform tofu; do
    echo "-- $cli, with the provider from $home"
    mkdir "$home/$cli"
    cat >"$home/$cli/main.tf" <<EOF
terraform {
  required_providers {
    dataflow = { source = "terraform.local/local/dataflow" }
  }
}

resource "dataflow_streaming_job" "orders" {
  project                 = "my-project"
  region                  = "us-central1"
  name                    = "orders-$home-$cli"
  container_spec_gcs_path = "gs://my-bucket/orders.json"
}

output "state" {
  value = dataflow_streaming_job.orders.state
}
EOF
    run=(env -i "PATH=$PATH" "HOME=$work/$home" CHECKPOINT_DISABLE=1 "$emulator_setting" "$cli" "-chdir=$home/$cli")
    "${run[@]}" init -no-color -input=false
    "${run[@]}" apply -no-color -input=false -auto-approve
    "${run[@]}" output -raw state | grep RUNNING
  done
}

echo "-- cargo install"
mkdir source
HOME=$work/source cargo install --locked --profile "$PROFILE" --root cargo --git "file://$repository" "$name"
HOME=$work/source "cargo/bin/$name" install
start_emulator
apply_under_each_cli source

echo "-- make dist"
mkdir release
mkdir -m 700 keys
export GNUPGHOME=$work/keys
gpg --batch --quiet --passphrase '' --quick-generate-key throwaway@example.invalid rsa3072 sign 1d
git clone --quiet "$repository" clone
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
