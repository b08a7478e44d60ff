VERSION := $(shell cat .python-version)
PYTHON ?= python$(VERSION)
BIN := .venv/bin

.PHONY: setup install demo test check bench

setup:
	@[ .venv/ready -nt pyproject.toml ] || $(MAKE) --no-print-directory install

install:
	@test -x $(BIN)/pip || $(PYTHON) -m venv .venv || { \
	  echo "error: cannot make .venv with $(PYTHON). Install Python $(VERSION) with its venv module," \
	       "or give PYTHON=/path/to/python$(VERSION)." >&2; exit 2; }
	$(BIN)/python -m pip install --editable ".[datagen,dev]"
	$(BIN)/python -c "from showonce.datagen.blender.environment import *; blender_python()"
	touch .venv/ready

demo: setup
	$(BIN)/python evaluate.py config=configs/evaluate/demo.yaml

# A process per core, of one thread each. A file's tests stay together, and share its fixtures.
test: setup
	OMP_NUM_THREADS=1 LP_NUM_THREADS=1 $(BIN)/python -m pytest -n auto --maxprocesses=4 --dist=loadfile

# On an idle machine. It rewrites the table in docs/speed.md; `ARGS=only=train` repeats some rows.
bench: setup
	$(BIN)/python benchmarks/bench.py $(ARGS)

# Static tools take a package's name from its folder, so they see the root through a link.
check: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	mkdir -p .venv/typing && ln -sfn ../.. .venv/typing/showonce
	cd .venv/typing && ../bin/mypy --config-file ../../pyproject.toml -p showonce
	cd .venv/typing && ../bin/lint-imports ../../pyproject.toml
