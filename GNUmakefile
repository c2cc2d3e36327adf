# PROFILE=dev makes build, install and dist use a debug build.
PROFILE ?= release
# Passed on to `cargo test`, as in `make test TEST_ARGS='--test plugin'`.
TEST_ARGS ?=

# A test spends about half of its time waiting for the emulator's clock.
RUST_TEST_THREADS ?= $(shell echo $$((3 * $$(getconf _NPROCESSORS_ONLN))))

CARGO_FOR_TESTS = cargo --config .cargo/optimised.toml
DOCS = "$${CARGO_TARGET_DIR:-target}/debug/terraform-provider-dataflow" docs --examples examples --out docs
WITH_CLI = DATAFLOW_TEST_CLI="$$(scripts/find-cli.sh)" && export DATAFLOW_TEST_CLI CHECKPOINT_DISABLE=1 &&

.PHONY: build debug-build install fmt lint generate check-docs dist test testacc demo bench

build:
	cargo build --locked --profile $(PROFILE)

install: build
	cargo run --locked --quiet --bin terraform-provider-dataflow --profile $(PROFILE) -- install

fmt:
	cargo fmt

lint:
	cargo fmt --check
	cargo clippy --locked --all-targets -- -D warnings

# `make test` also leaves these programs, so after it `make --old-file=debug-build demo` saves a second build.
debug-build:
	cargo build --locked

generate: debug-build
	$(DOCS)

check-docs: debug-build
	$(DOCS) --check
	$(WITH_CLI) scripts/check-readme.sh

# Writes the Registry's release files to dist/, signed if GPG_FINGERPRINT names a key. dist/mirror is a filesystem mirror.
dist:
	rm -rf dist
	PROFILE=$(PROFILE) scripts/dist.sh package dist
	scripts/dist.sh seal dist

test:
	$(WITH_CLI) RUST_TEST_THREADS=$(RUST_TEST_THREADS) $(CARGO_FOR_TESTS) test --locked $(TEST_ARGS)

# Launches real jobs in a real project, which costs money. Ctrl-C is ignored here so that cargo waits for the clean-up.
testacc:
	$(CARGO_FOR_TESTS) test --locked --test live --no-run
	trap '' INT; $(WITH_CLI) TF_ACC=1 $(CARGO_FOR_TESTS) test --locked --test live -- --ignored --nocapture --exact acceptance::in_a_project

demo: debug-build
	$(WITH_CLI) scripts/demo.sh

# Times the release programs against hashicorp/google. BENCH=sizes and BENCH=rollouts time everything else.
# The harness only starts them, so it is a debug build, which shares its dependencies with the tests.
bench:
	cargo build --locked --release
	$(WITH_CLI) $(CARGO_FOR_TESTS) bench --locked --profile dev --bench compare -- $(BENCH)
