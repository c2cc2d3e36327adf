#!/usr/bin/env bash
# Makes the Terraform Registry's release files, in two steps because each platform's zip is built on its own machine.
#
#   dist.sh package DIR   builds the zip for this platform, or for the Rust target in TARGET
#   dist.sh seal DIR      adds the manifest, the checksums, a signature if GPG_FINGERPRINT is set, and DIR/mirror
set -euo pipefail

if [[ $# -ne 2 || ($1 != package && $1 != seal) ]]; then
  echo "usage: $0 package|seal DIR" >&2
  exit 2
fi
mkdir -p "$2"
out=$(cd "$2" && pwd)
cd "$(dirname "$0")/.."

name=terraform-provider-dataflow
version=$(sed -n 's/^version = "\(.*\)".*/\1/p' Cargo.toml)
release=${name}_$version

package() {
  local profile=${PROFILE:-release} folder
  stage=$(mktemp -d)
  trap 'rm -rf "$stage"' EXIT
  # The installer already knows the Registry's names for the platform and the executable.
  cargo run --locked --profile "$profile" ${TARGET:+--target "$TARGET"} --bin "$name" -- install --dir "$stage" >/dev/null
  folder=$(echo "$stage/terraform.local/local/dataflow/$version"/*)
  cp LICENSE "$folder"
  zip --quiet --junk-paths -X "$out/${release}_$(basename "$folder").zip" "$folder"/*
}

seal() {
  cp terraform-registry-manifest.json "$out/${release}_manifest.json"
  cd "$out"
  shasum --algorithm 256 "$release"_*.zip "${release}_manifest.json" >"${release}_SHA256SUMS"
  if [[ -n ${GPG_FINGERPRINT:-} ]]; then
    gpg --batch --yes --local-user "$GPG_FINGERPRINT" --detach-sign "${release}_SHA256SUMS"
  fi
  mkdir -p mirror/terraform.local/local/dataflow
  cp "$release"_*.zip mirror/terraform.local/local/dataflow
  echo "The release files are in $out, and $out/mirror is a filesystem mirror."
}

case $1 in
  package) package ;;
  seal) seal ;;
esac
