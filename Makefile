PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode --constraints requirements.lock

.PHONY: run test test-slow test-cluster test-lowest docs lint bench images lock

run: .venv/.base  ## The default experiment, on simulated bearings
	QEXP_OFFLINE=1 $(BIN)/qexp

test: .venv/.dev
	$(BIN)/pytest -n auto --dist worksteal -m "not slow and not cluster"

test-slow: .venv/.dev  ## Whole jobs, the guides and the figures on real data
	$(BIN)/pytest -n auto --dist worksteal -m slow

test-cluster: .venv/.dev  ## Needs root, Slurm and PostgreSQL; see docs/sweeps.md
	scripts/cluster.sh $(BIN)/pytest -m cluster tests/cluster

test-lowest: | $(BIN)/uv  ## The stored formats, the logs and preprocessing, on the lowest versions that pyproject.toml allows
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv/lowest
	$(BIN)/uv pip install --quiet --python .venv/lowest/bin/python --resolution lowest-direct --editable .
	$(BIN)/uv pip install --quiet --python .venv/lowest/bin/python --constraints requirements.lock pytest hypothesis
	NUMBA_CACHE_DIR="$(CURDIR)"/.venv/lowest/numba .venv/lowest/bin/pytest -q \
		tests/stored tests/learning/test_conversion.py tests/preprocessing tests/data/test_logs.py

docs: .venv/.dev  ## The manual, in site/
	$(BIN)/mkdocs build --strict

lint: .venv/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.bench .venv/.catalyst  ## SUITES="recurrent noise" picks some
	$(BIN)/python -m scripts.bench $(SUITES)

images: .venv/.base  ## The images extra. Torch is by far the largest download, so nothing else installs it
	$(BIN)/pip install --quiet --constraint requirements.lock torch==2.13.0
	$(INSTALL) --editable ".[images]"

lock: $(BIN)/uv
	echo torch | $(BIN)/uv pip compile pyproject.toml --quiet --all-extras --group dev --group docs --group bench --excludes - \
		--universal --python-version 3.11 --no-header --no-annotate --output-file requirements.lock

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv==0.14.0

.venv/.base: pyproject.toml requirements.lock | $(BIN)/uv
	$(INSTALL) --editable .
	@touch $@

.venv/.dev: .venv/.base
	$(INSTALL) --editable ".[devices,cluster]" --group dev --group docs
	@touch $@

.venv/.bench: .venv/.base
	$(INSTALL) --editable ".[devices]" --group bench
	@touch $@

# Catalyst pins an older JAX, which must not slow the other peers.
.venv/.catalyst: | $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv/catalyst
	$(BIN)/uv pip install --quiet --python .venv/catalyst/bin/python \
		pennylane-catalyst==0.15.0 pennylane==0.45.1 pennylane-lightning==0.45.0 jax==0.7.1
	@touch $@
