# Each target sets up the environment that it needs. SKBMS_DATA names the data directory.
PYTHON ?= python3
PYTEST = .venv/bin/python -m pytest -n auto --maxprocesses 4 --dist loadgroup

.PHONY: demo test test-long test-docs test-slow test-installs lint docs bench bench-quick

# $(call environment,DIRECTORY,PIP ARGUMENTS)
environment = $(PYTHON) -m venv $(1) && $(1)/bin/python -m pip install -q $(2) && touch $@

.venv-demo/ready: pyproject.toml
	$(call environment,.venv-demo,-e ".[examples]")
.venv/ready: pyproject.toml
	$(call environment,.venv,-e ".[test]")
.venv/dev-ready: .venv/ready
	$(call environment,.venv,-e ".[dev]")
.venv-bench/ready: pyproject.toml benchmarks/requirements.txt
	$(call environment,.venv-bench,-e ".[plot]" -r benchmarks/requirements.txt)

demo: .venv-demo/ready
	.venv-demo/bin/python examples/demo.py

test: .venv/ready
	$(PYTEST)

test-long: .venv/ready
	$(PYTEST) -m "long and not slow"

test-docs: .venv/ready
	$(PYTEST) -m docs

test-slow: .venv/ready
	$(PYTEST) -m slow

test-installs: .venv/dev-ready
	.venv/bin/python -m pytest -m installs -n 3

lint: .venv/dev-ready
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

docs: .venv/dev-ready
	.venv/bin/sphinx-build -q -W --keep-going docs docs/_build

bench: .venv-bench/ready
	.venv-bench/bin/python -m benchmarks $(STUDIES)

bench-quick: .venv-bench/ready
	.venv-bench/bin/python -m benchmarks --quick $(STUDIES)
