# Each target sets up what it needs in .venv. It takes Python 3.14, Rust 1.100 and make.
PYTHON ?= python3
BIN := .venv/bin
SOURCES := Cargo.toml Cargo.lock pyproject.toml $(shell find src -name '*.rs')

.PHONY: demo test lint bench dist

demo: .venv/with-plot
	$(BIN)/facepca demo

test: .venv/with-test
	cargo test --release --locked --lib
	$(BIN)/pytest

lint: .venv/with-lint
	cargo fmt --check
	PYO3_PYTHON="$(CURDIR)/$(BIN)/python" cargo clippy --locked --all-targets --all-features -- -D warnings
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest facepca_rs._core --mypy-config-file pyproject.toml
	$(BIN)/lint-imports

bench: .venv/with-bench
	$(BIN)/python benches/compare.py

dist: .venv/with-dist
	rm -rf dist
	PATH="$(CURDIR)/$(BIN):$$PATH" maturin build --release --locked --sdist --zig --compatibility manylinux2014 --out dist
	$(BIN)/auditwheel show dist/*.whl
	$(BIN)/twine check --strict dist/*

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/with-%: $(SOURCES) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
