# Every target does its own set-up. It needs Python 3.11 or later, and the tests need git.
PYTHON ?= python3
UV_VERSION := 0.14.0
UV_HOME := .tools/uv-$(UV_VERSION)
UV := $(UV_HOME)/bin/uv
RUN := $(UV) run --locked
REAL := real_model or container or browser

# Trust what this machine trusts, and use the Python that it has.
export UV_SYSTEM_CERTS ?= true
export UV_PYTHON_DOWNLOADS ?= never

.PHONY: demo test test-real test-tools lint format

demo: $(UV)
	$(RUN) --no-dev evalbot check --config examples/support/evalbot.yml

test: $(UV)
	$(RUN) pytest -n auto -m "not ($(REAL))" $(ARGS)

# One process, because each would start a model server and build the image of its own.
test-real: $(UV)
	$(RUN) pytest -m "$(REAL)" $(ARGS)

test-tools:
	bash .ci/install-tools

lint: $(UV)
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy --strict evalbot
	$(RUN) lint-imports --no-cache
	$(RUN) python .ci/import_cycles.py

format: $(UV)
	$(RUN) ruff check --fix-only .
	$(RUN) ruff format .

$(UV):
	$(PYTHON) -m venv $(UV_HOME)
	$(UV_HOME)/bin/python -m pip install --quiet --disable-pip-version-check uv==$(UV_VERSION)
