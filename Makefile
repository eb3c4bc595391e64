PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --constraint constraints.txt

# A strict editable install links each file, so it is redone whenever a folder gains or loses one.
SOURCE_FOLDERS := $(shell find client migrations reasoning scheduler storage worker \
	-type d -not -name __pycache__)

.PHONY: install demo test test-gpu

install: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt $(SOURCE_FOLDERS)
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(PIP) --editable '.[dev]' --config-settings editable_mode=strict
	touch $@

DEMO := demo-$(shell date +%m%d-%H%M%S)

demo: install
	$(BIN)/cobeam run examples/problems.jsonl --name $(DEMO) --method cbs \
		--model HuggingFaceTB/SmolLM2-360M-Instruct --model ibm-granite/granite-4.0-350m
	$(BIN)/cobeam show $(DEMO) bakery

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p cobeam
	$(BIN)/lint-imports
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist worksteal

# Without the first line, these tests would pass on the CPU of a node whose card is out of order.
test-gpu: install
	$(BIN)/python -c 'import torch; torch.cuda.init()'
	HF_HUB_OFFLINE=1 OMP_NUM_THREADS=1 $(BIN)/pytest -m gpu --numprocesses 4 --dist worksteal
