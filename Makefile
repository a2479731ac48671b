# Every target sets up what it needs in $(VENV). `make test PYTHON=python3.12` picks the Python.
VENV ?= .venv
PYTHON ?= $(shell for python in python3 python3.12 python3.11; do \
	$$python -c 'import sys; assert (3, 11) <= sys.version_info < (3, 13)' 2>/dev/null \
	&& echo $$python && break; done)
PYTHONS ?= $(or $(shell for python in python3.11 python3.12; do \
	$$python -c '' 2>/dev/null && echo $$python; done),$(PYTHON))
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet
PEERS = $(shell $(BIN)/python -c "import tomllib; \
	print(*tomllib.load(open('pyproject.toml', 'rb'))['project']['optional-dependencies']['peers'])")

.PHONY: install peers gpu test test-gpu lint train bench bench-full bench-models bench-features reproduce
.PHONY: docs notebooks dist check-install clean

install: $(VENV)/.installed $(VENV)/.compiled

peers: install $(VENV)/.peers

gpu: install
	@! nvidia-smi >/dev/null 2>&1 || $(PIP) --editable '.[cuda]'

# A process for each core. OpenMP's threads must then sleep while they wait, and not spin.
test: install
	OMP_WAIT_POLICY=passive $(BIN)/python -m pytest --numprocesses logical --maxprocesses 8 --dist worksteal $(ARGS)

test-gpu: gpu
	$(BIN)/python -m pytest tests/kernels/test_cuda*.py tests/kernels/test_card.py tests/gpu $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

train: install
	$(BIN)/gnnx train $(ARGS)

bench: peers gpu
	$(BIN)/python -m benchmarks $(ARGS)

bench-full: peers gpu
	$(BIN)/python -m benchmarks --full $(ARGS)

bench-models: peers
	$(BIN)/python -m benchmarks.models --out results/models.json $(ARGS)

bench-features: install
	$(BIN)/python -m benchmarks.features --out results/features.json $(ARGS)

reproduce: install
	$(BIN)/python -m benchmarks.reproduce $(or $(ARGS),--page docs/results.md)
	$(if $(ARGS),,$(BIN)/python -m benchmarks.attacks --runs runs/reproduce --page docs/attacks.md)
	$(if $(ARGS),,$(BIN)/python -m benchmarks.robustness --runs runs/reproduce --page docs/robustness.md)
	$(if $(ARGS),,$(BIN)/python -m benchmarks.planted)

docs: install
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build --strict

# The notebooks are stored without outputs. These copies get them, and the link to docs keeps their
# links to the manual whole.
notebooks: install
	rm -rf build/notebooks && mkdir -p build/notebooks && cp notebooks/*.ipynb build/notebooks
	ln -sfn ../docs build/docs
	$(BIN)/jupyter-execute --inplace --timeout 300 build/notebooks/*.ipynb

dist: install
	rm -rf dist
	$(BIN)/python -m build --quiet --outdir dist .
	$(BIN)/python -m build --quiet --outdir dist kernels

check-install: dist
	for python in $(PYTHONS); do scripts/check-install $$python $(ARGS) || exit; done

clean:
	rm -rf $(VENV) build dist kernels/build

$(BIN)/python:
	@test -n "$(PYTHON)" || { echo "gnnx needs Python 3.11 or 3.12; pass PYTHON=..."; exit 1; }
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml setup.py | $(BIN)/python
	@echo "Installing gnnx and its tools into $(VENV). The first time, this can take minutes."
	@scripts/install-torch $(BIN)/python
	$(PIP) --editable '.[dev]'
	@touch $@

# Numba does not notice an edit to a callee in another file, so any edit drops its cache.
$(VENV)/.compiled: $(shell find kernels/gnnx_kernels gnnx -name '*.py') | $(BIN)/python
	@find kernels/gnnx_kernels gnnx -name '*.nb[ic]' -delete
	@touch $@

# One at a time, so that a peer that does not build here is skipped alone.
$(VENV)/.peers: $(VENV)/.installed
	@echo "Installing the libraries that the benchmark compares gnnx with."
	@for peer in $(PEERS); do $(PIP) $$peer || echo "The benchmark will skip $$peer."; done
	@# Its declared requirements need compiling, and its Nettack uses none of those.
	@$(PIP) --no-deps deeprobust || echo "The benchmark will skip deeprobust."
	@touch $@
