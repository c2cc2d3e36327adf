# PROFILE=dev makes build, install and dist use a debug build.
PROFILE ?= release
# Passed on to `cargo test`, as in `make test TEST_ARGS='--test plugin'`.
TEST_ARGS ?=

RUN_PROVIDER = cargo run --locked --quiet --bin terraform-provider-dataflow
DOCS = $(RUN_PROVIDER) -- docs --examples examples --out docs
WITH_CLI = DATAFLOW_TEST_CLI="$$(scripts/find-cli.sh)" && export DATAFLOW_TEST_CLI CHECKPOINT_DISABLE=1 &&

.PHONY: build install fmt lint generate check-docs dist test testacc demo bench

build:
	cargo build --locked --profile $(PROFILE)

install: build
	$(RUN_PROVIDER) --profile $(PROFILE) -- install

fmt:
	cargo fmt

lint:
	cargo fmt --check
	cargo clippy --locked --all-targets -- -D warnings

generate:
	$(DOCS)

check-docs:
	$(DOCS) --check
	cargo build --locked
	$(WITH_CLI) scripts/check-readme.sh

# Writes the Registry's release files to dist/, signed if GPG_FINGERPRINT names a key. dist/mirror is a filesystem mirror.
dist:
	rm -rf dist
	PROFILE=$(PROFILE) scripts/dist.sh package dist
	scripts/dist.sh seal dist

test:
	$(WITH_CLI) cargo test --locked $(TEST_ARGS)

# Launches real jobs in a real project, which costs money.
testacc:
	$(WITH_CLI) TF_ACC=1 cargo test --locked --test scenarios -- --ignored acceptance::

demo:
	cargo build --locked
	$(WITH_CLI) scripts/demo.sh

# Times the release programs against hashicorp/google. BENCH=sizes and BENCH=rollouts time everything else.
# The harness only starts them, so it is a debug build, which shares its dependencies with the tests.
bench:
	cargo build --locked --release
	$(WITH_CLI) cargo bench --locked --profile dev --bench compare -- $(BENCH)
