# Every target sets up what it needs in $(VENV). `make test PYTHON=python3.12` picks the Python.
VENV ?= .venv
PYTHON ?= $(shell for python in python3 python3.12 python3.11; do \
	$$python -c 'import sys; assert (3, 11) <= sys.version_info < (3, 13)' 2>/dev/null \
	&& echo $$python && break; done)
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet
TORCH := torch==2.13.0
PEERS = $(shell $(BIN)/python -c "import tomllib; \
	print(*tomllib.load(open('pyproject.toml', 'rb'))['project']['optional-dependencies']['peers'])")

.PHONY: install peers test lint train bench bench-full bench-models reproduce check-kernels clean

install: $(VENV)/.installed $(VENV)/.compiled

peers: install $(VENV)/.peers

test: install
	$(BIN)/python -m pytest $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

train: install
	$(BIN)/gnnx train $(ARGS)

bench: peers
	$(BIN)/python -m benchmarks $(ARGS)

bench-full: peers
	$(BIN)/python -m benchmarks --full $(ARGS)

bench-models: peers
	$(BIN)/python -m benchmarks.models --out results/models.json $(ARGS)

reproduce: install
	$(BIN)/python -m benchmarks.reproduce $(or $(ARGS),--page docs/results.md)
	$(if $(ARGS),,$(BIN)/python -m benchmarks.robustness --runs runs/reproduce --page docs/robustness.md)
	$(if $(ARGS),,$(BIN)/python -m benchmarks.planted)

# Install the kernels alone in a fresh environment and run the README's example there.
check-kernels:
	folder=$$(mktemp -d) && trap 'rm -rf $$folder' EXIT \
	&& $(PYTHON) -m venv $$folder && cp -r kernels $$folder/source \
	&& $$folder/bin/python -m pip install --quiet $$folder/source \
	&& $$folder/bin/python -I -m doctest README.md && echo "The README's example runs."

clean:
	rm -rf $(VENV) build kernels/build

$(BIN)/python:
	@test -n "$(PYTHON)" || { echo "gnnx needs Python 3.11 or 3.12; pass PYTHON=..."; exit 1; }
	$(PYTHON) -m venv $(VENV)

# On Linux, PyPI's torch brings gigabytes of CUDA. Without a GPU, take the CPU build: from pip's
# own sources if they have it, or else from PyTorch's index.
$(VENV)/.installed: pyproject.toml setup.py | $(BIN)/python
	@nvidia-smi >/dev/null 2>&1 \
	|| $(PIP) '$(TORCH)+cpu' 2>/dev/null \
	|| $(PIP) --retries 1 --no-deps --index-url https://download.pytorch.org/whl/cpu '$(TORCH)' \
	|| echo "No CPU build of torch was found, so the default one is used."
	$(PIP) --editable '.[dev]'
	@touch $@

# Numba does not notice an edit to a callee in another file, so any edit drops its cache.
$(VENV)/.compiled: $(shell find kernels/gnnx_kernels gnnx -name '*.py') | $(BIN)/python
	@find kernels/gnnx_kernels gnnx -name '*.nb[ic]' -delete
	@touch $@

# One at a time, so that a peer that does not build here is skipped alone.
$(VENV)/.peers: $(VENV)/.installed
	@for peer in $(PEERS); do $(PIP) $$peer || echo "The benchmark will skip $$peer."; done
	@# Its declared requirements need compiling, and its Nettack uses none of those.
	@$(PIP) --no-deps deeprobust || echo "The benchmark will skip deeprobust."
	@touch $@
