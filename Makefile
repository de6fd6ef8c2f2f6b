# Each target sets up what it needs, in .venv.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint install-check minimum-check notebooks proofs benchmarks

demo: .venv/.core
	$(BIN)/sosproofs demo

# The tests start many processes, and each would compile the package where Python is told to keep no bytecode.
test: .venv/.dev
	$(BIN)/python -m compileall -q sosproofs
	$(BIN)/pytest --numprocesses auto --maxprocesses 4

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install-check: .venv/.dev
	bash .ci/install-check $(BIN)/python

minimum-check: | $(BIN)/python
	bash .ci/minimum-check $(BIN)/python

notebooks: .venv/.notebooks
	$(BIN)/jupyter lab notebooks

proofs: .venv/.core
	$(BIN)/python proofs/rebuild.py

# Installs the peers. Each script in benchmarks/ is then run on its own.
benchmarks: .venv/.benchmarks

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "sosproofs needs Python 3.11 or later: try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.core: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	@touch $@

.venv/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[$*]"
	@touch $@
