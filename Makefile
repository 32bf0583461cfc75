# The entry points for a fresh Debian or Ubuntu machine with Rust. Each installs what it lacks.

# These three have targets of their own.
SUITES = $(filter-out test-real test-accuracy test-cluster,$(patsubst tests/%/main.rs,test-%,$(wildcard tests/*/main.rs)))
# Some tests run make, which must not inherit our options.
CARGO_TEST = MAKEFLAGS= cargo test --locked --no-fail-fast -p provscope -p provscope-trace -p provscope-plan -p provscope-intercept

.PHONY: demo test $(SUITES) test-units lint real accuracy conformance cluster-test bench dist install-test sample release

RELEASE = $(CURDIR)/target/release
PROVSCOPE = $(RELEASE)/provscope
# Where `make real` and `make bench` build hypre and MUMPS.
REAL = $(CURDIR)/build/real

# A newer clang may be installed too, but without the OpenMP runtime that the tests need.
PINNED = PROVSCOPE_CLANG=$${PROVSCOPE_CLANG:-$$(command -v clang-19)}

demo:
	scripts/install-packages demo
	$(MAKE) release
	scripts/demo "$(PROVSCOPE)"

# Tests often wait for a job or a library's build, and a suite ends on one test, so three suites run at once.
test: lint
	$(CARGO_TEST) --no-run
	$(MAKE) --jobs=3 --keep-going --output-sync --no-print-directory $(SUITES) test-units

$(SUITES): test-%:
	$(CARGO_TEST) --test $*

test-units:
	$(CARGO_TEST) --lib --bins
	$(CARGO_TEST) --doc

lint:
	scripts/install-packages test
	cargo fmt --all --check
	rustfmt --check --edition 2024 .fuzz/readers.rs
	cargo clippy --locked --workspace --all-targets -- -D warnings
	cargo clippy --locked --workspace --test real --test cluster --test accuracy -- -D warnings
	shellcheck -x $$(grep -rIlE '^#!.*/(env )?(ba)?sh' .ci scripts exs tests $(wildcard bench) .fuzz/run .fuzz/instrument)

real:
	scripts/install-packages real
	$(MAKE) release
	$(PINNED) PATH="$(RELEASE):$$PATH" scripts/build-real "$(REAL)"
	REAL="$(REAL)" cargo test --locked --release --test real -- --test-threads 1 --nocapture

accuracy:
	scripts/install-packages real
	$(MAKE) release
	$(PINNED) PATH="$(RELEASE):$$PATH" scripts/build-real "$(REAL)"
	$(PINNED) PATH="$(RELEASE):$$PATH" scripts/build-sundials "$(REAL)"
	REAL="$(REAL)" cargo test --locked --release --test accuracy -- --test-threads 1 --nocapture

conformance:
	scripts/install-packages real
	$(MAKE) release
	PATH="$(RELEASE):$$PATH" scripts/conformance "$(REAL)" openmpi
	PATH="$(RELEASE):$$PATH" scripts/conformance "$(REAL)" mpich

cluster-test:
	scripts/install-packages test
	scripts/install-packages cluster
	scripts/cluster-test "$(CURDIR)/build/mpis"

bench:
	scripts/install-packages bench
	$(PINNED) bench/run

dist:
	cargo build --locked --release --bins --example manual
	scripts/dist "$(RELEASE)"

install-test:
	scripts/install-packages demo
	scripts/install-test

sample: release
	$(PINNED) scripts/record-sample "$(PROVSCOPE)"

release:
	cargo build --locked --release
