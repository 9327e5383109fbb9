# Every target installs what it needs and the machine lacks (scripts/install-tools).
TOOLS := target/tools
NODE_TOOLS := tests/browser/node_modules/.bin
EXTENDED_TESTS := $(shell grep -o '^[a-z][a-z0-9_:]*' tests/extended.txt)
SCRIPTS := .ci/run $(wildcard scripts/*) $(wildcard packaging/*.sh) harness/afl.sh
BROWSER_BINARY := target/browser/suitecov
FIREFOX_TESTS ?= tests/browser/*.test.js
FUZZ_SECONDS ?= 600

.PHONY: demo release test test-all lint lint-all test-extended test-slurm test-chromium test-firefox test-packages bench fuzz differential dist

demo: release
	target/release/suitecov run sv-samples/controlflow/vending_machine.yml \
	    --suite sv-samples/suites/coverage-branches/vending_machine.yml/test-suite --output target/demo
	@echo "The report is target/demo/report.html"

release:
	scripts/install-tools demo
	cargo build --release --locked

# It needs only the compilers and Rust.
test: lint
	TEST_WITH_COMPILERS_ONLY=1 cargo test --locked -- --exact $(EXTENDED_TESTS:%=--skip %)

test-all: test lint-all
	$(MAKE) --jobs 2 --output-sync test-extended test-slurm
	install -D target/debug/suitecov $(BROWSER_BINARY)
	$(MAKE) --jobs 2 --output-sync test-packages test-firefox test-chromium

test-extended:
	cargo test --locked --tests -- --exact $(EXTENDED_TESTS)

# The browsers have a copy of the binary, as the tests of the packages link it anew meanwhile.
test-chromium:
	BROWSER_ENGINE=chromium SUITECOV=$(BROWSER_BINARY) node --test tests/browser/*.test.js

test-firefox:
	BROWSER_ENGINE=firefox SUITECOV=$(BROWSER_BINARY) node --test $(FIREFOX_TESTS)

test-packages:
	MAKEFLAGS= scripts/test-wheel
	MAKEFLAGS= scripts/test-install

lint:
	scripts/install-tools test
	cargo fmt --all --check
	rustfmt --check --edition 2024 fuzz/fuzz_targets/*.rs
	cargo clippy --all-targets --locked -- --deny warnings --cfg fuzzing

lint-all: lint
	scripts/install-tools test-all
	shellcheck $(SCRIPTS)
	for bits in 32 64; do gcc -m$$bits -Wall -Wextra -Werror -fsyntax-only harness/afl.c || exit; done
	$(TOOLS)/venv/bin/ruff check --config tests/ruff.toml .
	$(TOOLS)/venv/bin/ruff format --config tests/ruff.toml --check .
	$(TOOLS)/venv/bin/mypy --strict python bench examples
	$(NODE_TOOLS)/eslint --config tests/browser/eslint.config.js --max-warnings 0 .
	$(NODE_TOOLS)/tsc --project tests/browser/jsconfig.json
	$(TOOLS)/actionlint/bin/actionlint

test-slurm:
	scripts/install-tools slurm
	scripts/with-slurm cargo test --locked --test e2e -- --ignored slurm

bench: release
	scripts/install-tools bench
	$(TOOLS)/venv/bin/python bench/validation.py
	$(TOOLS)/venv/bin/python bench/batch.py
	$(TOOLS)/venv/bin/python bench/large_batch.py
	$(TOOLS)/venv/bin/python bench/judging.py
	$(TOOLS)/venv/bin/python bench/reports.py
	$(TOOLS)/venv/bin/python bench/places.py
	$(TOOLS)/venv/bin/python bench/pages.py
	$(TOOLS)/venv/bin/python bench/serving.py

fuzz: release
	scripts/install-tools fuzz
	scripts/fuzz $(FUZZ_SECONDS)
	python3 bench/csmith.py

# tests/differential/main.rs explains the variables.
differential: export DIFFERENTIAL_FUNCTIONS ?= 20000
differential: export DIFFERENTIAL_COMPARE ?= testcov-branches,output,in-place
differential: export DIFFERENTIAL_TOOLCHAINS ?= rotating
differential: export DIFFERENTIAL_REWRITINGS ?= 2
differential:
	scripts/install-tools test-all
	cargo test --locked --test differential -- --nocapture show_no_difference

dist:
	scripts/install-tools dist
	scripts/make-dist release dist
