# The entry points for a fresh Debian or Ubuntu machine with Rust. Each installs what it lacks.

.PHONY: demo test lint real bench dist install-test sample

PROVSCOPE = $(CURDIR)/target/release/provscope
# Where `make real` builds hypre. Remove it to build again.
REAL = $(CURDIR)/build/real

demo:
	scripts/install-packages demo
	cargo build --locked --release
	scripts/demo $(PROVSCOPE)

test: lint
	cargo test --locked --no-fail-fast

lint:
	scripts/install-packages test
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	cargo clippy --locked --test real -- -D warnings
	shellcheck $$(grep -rlE '^#!.*/(env )?(ba)?sh' .ci scripts exs tests $(wildcard bench fuzz/run))

real:
	scripts/install-packages real
	cargo build --locked --release
	scripts/build-hypre $(REAL) plain "$$(scripts/plain-cc $(PROVSCOPE))"
	scripts/build-hypre $(REAL) traced "$(PROVSCOPE) cc"
	scripts/build-hypre $(REAL) openmp "$(PROVSCOPE) cc" --with-openmp
	REAL=$(REAL) cargo test --locked --release --test real -- --test-threads 1 --nocapture

bench:
	scripts/install-packages bench
	bench/run
