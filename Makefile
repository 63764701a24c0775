PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint wheel benchmarks

demo: .venv/base
	$(BIN)/lagloop forecast examples/lorenz.csv --steps 200

test: .venv/test
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist worksteal

lint: .venv/test .venv/lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Build a wheel, install it alone in a new environment, and run the main job away from the checkout.
wheel: .venv/base
	folder=$$(mktemp -d) && trap 'rm -rf "$$folder"' EXIT && \
	$(BIN)/pip wheel -q --no-deps -w "$$folder" . && cp examples/sunspots.csv "$$folder" && \
	$(PYTHON) -m venv "$$folder/env" && cd "$$folder" && env/bin/pip install -q --no-compile lagloop-*.whl && \
	env/bin/lagloop forecast sunspots.csv --steps 5 --report report.html

# For a part of the whole: make benchmarks ONLY="fits commands"
benchmarks: .venv-benchmarks/installed
	.venv-benchmarks/bin/python benchmarks/everything.py $(ONLY)

# These cap Python, NumPy or pandas below lagloop's own, so their caps are ignored. statsforecast needs a C++ compiler.
CAPPED_PEERS := jax-sysid==1.1.0 statsforecast==2.1.1 sysidentpy==0.9.2

.venv-benchmarks/installed: pyproject.toml
	$(PYTHON) -m venv .venv-benchmarks
	.venv-benchmarks/bin/pip install -q -e ".[benchmarks]"
	.venv-benchmarks/bin/pip install -q --no-deps --ignore-requires-python $(CAPPED_PEERS)
	touch $@

.venv/base: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e .
	touch $@

.venv/%: .venv/base
	$(BIN)/pip install -q -e ".[$*]"
	touch $@
