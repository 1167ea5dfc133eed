PYTHON ?= $(shell for p in python3 python3.14 python3.13 python3.12 python3.11; do \
	$$p -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$p && break; done)
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt

.PHONY: compiled run test lint screenshots

run: .venv/.run compiled
	@$(BIN)/foldchat $(ARGS)

test: .venv/.dev compiled
	$(BIN)/pytest -q -n auto --dist worksteal $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTHONPATH=.typing $(BIN)/lint-imports

screenshots: .venv/.dev
	$(BIN)/python screenshots/make.py

# Compiled ahead, since Python may be set to keep no bytecode, and that would slow every start.
compiled: | $(BIN)/python
	@$(BIN)/python -m compileall -q app widgets folding

$(BIN)/python:
	@test -n "$(PYTHON)" || { echo "foldchat needs Python 3.11 or later." >&2; exit 1; }
	$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing foldchat into .venv ..."
	@$(INSTALL) --only-binary mistralrs -e '.[local]' 2>/dev/null || { $(INSTALL) -e . && \
		echo "The built-in model has no wheel for this machine; everything else works."; }
	@touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e '.[dev]'
	@touch $@
