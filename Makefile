# The Python of .python-version where it is installed, and otherwise python3.
WANTED := python$(shell cat .python-version)
PYTHON ?= $(shell $(WANTED) -c '' 2>/dev/null && echo $(WANTED) || echo python3)
TORCH ?= torch
BIN := .venv/bin
# Written last, and named after the interpreter. A .venv without it is half made or another Python's, and is made again.
WHICH := import sys, zlib; print(zlib.crc32((sys.version + sys.base_prefix + sys.argv[1]).encode()))
MADE := .venv/.made-$(shell $(PYTHON) -c '$(WHICH)' "$(CURDIR)")
READY := .venv/.installed
PYTEST := $(BIN)/pytest -q -n 2 --dist worksteal
# With this set, every process that a test starts would compile ffbench again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-slow lint tables paper bench install

run: $(READY)
	$(BIN)/ffbench fit --config experiments/swe_fieldformer.yaml

test: $(READY)
	$(PYTEST) -m "not slow"

test-slow: $(READY)
	$(PYTEST) -m slow

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

tables: $(READY)
	$(BIN)/ffbench tables runs experiments/results

paper: $(READY)
	$(BIN)/ffbench sweep experiments/paper.yaml

bench: $(READY)
	$(BIN)/python benchmarks/bench.py

install: $(READY)

# uv downloads, unpacks and compiles on every core. It does not read pip's settings, so pip takes over where it fails.
PACKAGES = "$(TORCH)" -e ".[dev]"
UV = $(BIN)/uv pip install -q --python $(BIN)/python --system-certs --compile-bytecode
INSTALL = { $(BIN)/pip install -q uv && $(UV) $(PACKAGES); } || $(BIN)/pip install -q $(PACKAGES)

$(MADE):
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 14) or sys.exit("ffbench needs Python 3.14 or later; pass PYTHON=...")'
	$(PYTHON) -m venv --clear .venv
	$(INSTALL)
	touch $@ $(READY)

$(READY): setup.cfg | $(MADE)
	@[ $@ -nt setup.cfg ] || $(INSTALL)
	@touch $@
