# Needs only Python 3.11 or newer. Everything else goes into .venv, at the versions in uv.lock.
PYTHON ?= python3
BIN := .venv/bin
SYNC := $(BIN)/uv sync --frozen --inexact --quiet --extra local

.PHONY: run test lint benchmark
# bakeoff exits 1 when the run finished and some cells failed, errored or were blocked.
run: .venv/.installed
	@$(BIN)/bakeoff run $(ARGS) || test $$? = 1

test: .venv/.installed-dev
	$(BIN)/pytest -n auto --dist worksteal $(ARGS)

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/snakefmt --check Snakefile workflow
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/.installed
	@$(BIN)/python -m benchmark $(ARGS)

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "bakeoff needs Python 3.11 or newer: make PYTHON=python3.11")'
	@echo "Setting up .venv"
	@$(PYTHON) -m venv .venv
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check uv

.venv/.installed: pyproject.toml uv.lock | $(BIN)/uv
	@$(SYNC) --no-dev --python $(BIN)/python
	@touch $@

.venv/.installed-dev: pyproject.toml uv.lock | $(BIN)/uv
	@$(SYNC) --python $(BIN)/python
	@touch $@
