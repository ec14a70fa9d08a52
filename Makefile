.PHONY: demo lint interop results soak fuzz windows cross

# 50 clients against the reference server: how fast, what they cost, and how many fit.
demo:
	cargo build --release
	cargo run --quiet --release --bin linewire -- load --clients 50
	cargo run --quiet --release --bin linewire -- plan --clients 50

lint:
	cargo fmt --all --check
	cargo fmt --check --manifest-path fuzz/Cargo.toml
	cargo clippy --workspace --all-targets --all-features -- -D warnings
	cargo clippy --manifest-path fuzz/Cargo.toml --target-dir target -- -D warnings
	RUSTDOCFLAGS='-D warnings' cargo doc --no-deps --package linewire
	interop/lint

# The official clients and conformance suite. Needs npm and Python.
interop:
	interop/run

# Rebuilds results/. Needs npm, Python and a quiet Linux machine.
results:
	cargo run --package linewire-results

# 50 million mixed requests, the time for large messages and for cancels, and the bound on memory at
# full scale. Linux only.
soak:
	cargo build --release --package linewire --example test_server
	cargo test --release --package linewire --test runtime -- --ignored --nocapture --test-threads 1
	cargo test --release --package linewire --test bound -- --nocapture

# Needs a nightly toolchain and cargo-fuzz.
FUZZ_SECONDS ?= 600
fuzz: fuzz-framer fuzz-envelope
fuzz-%:
	cargo +nightly fuzz run $* -- -dict=fuzz/json.dict -max_total_time=$(FUZZ_SECONDS)

# The library's tests, as Windows programs. Needs that target, mingw-w64, and a Wine that has
# bcryptprimitives.dll, which Debian's 8.0 lacks.
CARGO ?= cargo
windows: export CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUNNER = wine
windows:
	$(CARGO) build --package linewire --target x86_64-pc-windows-gnu --examples
	$(CARGO) test --package linewire --target x86_64-pc-windows-gnu --tests

# Type-checks other systems. Needs their standard libraries, but nothing is compiled for them.
cross:
	cargo clippy --package linewire --target x86_64-pc-windows-msvc -- -D warnings
	TARGET_CC=true TARGET_CXX=true TARGET_AR=true cargo clippy --target aarch64-apple-darwin -- -D warnings
