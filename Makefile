# Every target sets up .venv by itself. It needs only Python 3.11 or later.
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip --quiet --disable-pip-version-check
PACKAGES := actors cli config core demo gateway inspector models store tools

.PHONY: demo test lint bench eval soak lock FORCE

demo: .venv/.package
	@$(BIN)/wakeful demo

test: .venv/.package .venv/.dev
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/pytest -n auto --dist worksteal $(ARGS)

# The installed package is under build/, which the `exclude` in pyproject.toml would hide from mypy.
lint: .venv/.package .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict --config-file= -p wakeful
	$(BIN)/lint-imports

bench: .venv/.package .venv/.dev
	PYTHONPATH=tests $(BIN)/python -m bench $(ARGS)

# Calls a real model, so it runs only when asked for: make eval ARGS="--home ~/.wakeful"
eval: .venv/.package
	$(BIN)/python -m evals $(ARGS)

soak: .venv/.package .venv/.dev
	$(BIN)/python tests/soak/run.py $(ARGS)

# Pins the newest versions that pyproject.toml allows. soupsieve's would not install on Debian 12,
# whose Python is 3.11.2.
lock:
	$(PYTHON) -m venv --clear build/lock
	build/lock/bin/pip --quiet install ".[agents,dev,email,postgres,slack,telegram]"
	build/lock/bin/pip freeze --all --exclude pip --exclude soupsieve --exclude wakeful > requirements.lock

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Wakeful needs Python 3.11 or later: try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

# The package is linked file by file, so it is installed again when the list of files changes.
.venv/.files: FORCE | $(BIN)/python
	@{ pwd; find *.py $(PACKAGES) -type f ! -name '*.pyc' | sort; } > $@.new
	@cmp -s $@.new $@ && rm $@.new || mv $@.new $@

.venv/.package: .venv/.files pyproject.toml requirements.lock
	@echo "Installing Wakeful into .venv"
	@$(PIP) install -c requirements.lock -e . --config-settings editable_mode=strict
	@touch $@

.venv/.dev: requirements.lock | $(BIN)/python
	@echo "Installing the development tools into .venv"
	@$(PIP) install -r requirements.lock
	@touch $@
