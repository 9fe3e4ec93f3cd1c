PYTHON ?= python3
TORCH ?= torch==2.13.0
BIN := .venv/bin
READY := .venv/.installed

.PHONY: run test lint tables paper bench install

run: $(READY)
	$(BIN)/ffbench fit --config experiments/swe_fieldformer.yaml

test: $(READY)
	$(BIN)/pytest -q -n 2 --dist worksteal

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

tables: $(READY)
	$(BIN)/ffbench tables runs experiments/results

paper: $(READY)
	$(BIN)/ffbench sweep experiments/paper.yaml

bench: $(READY)
	$(BIN)/python benchmarks/bench.py

install: $(READY)

$(READY): setup.cfg
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q "$(TORCH)" -e ".[dev]"
	touch $@
