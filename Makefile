# Every target installs what it needs, without root: Python packages into .venv, and the
# simulators into the user's cache folder.

PYTHON ?= python3
DESIGN ?= gaussian-1d
BIN := .venv/bin
LOCK := requirements-dev.txt
UV ?= $(or $(shell command -v uv),$(BIN)/uv)

# Tests run side by side, and their arrays are too small to gain from threads.
export OMP_NUM_THREADS := 1
export OPENBLAS_NUM_THREADS := 1
# They start Python hundreds of times, which is slow if it compiles every module afresh.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: test lint bench demo bitstream simulators lock

test: simulators
	$(BIN)/pytest --numprocesses 2 --dist worksteal

lint: .venv/installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

bench: simulators
	$(BIN)/python -m benchmarks

demo: .venv/installed
	mkdir -p build/demo
	$(BIN)/bellwork fit examples/sensor.csv --x counts --y celsius \
		-o build/demo/sensor.json --report build/demo/sensor.html

bitstream: .venv/installed
	$(if $(BOARD),,$(error name a board, as in: make bitstream BOARD=icebreaker))
	$(BIN)/bellwork build "$(DESIGN)" --board "$(BOARD)" -o "build/$(BOARD)"

simulators: .venv/installed
	$(BIN)/python -m bellwork_sim.install

lock: | $(UV)
	$(UV) pip compile pyproject.toml --quiet --all-extras --group dev --universal \
		--python-version 3.11 --no-annotate --custom-compile-command "make lock" -o $(LOCK)

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint $(LOCK) uv

.venv/installed: $(LOCK) pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --requirements $(LOCK) --editable .
	touch $@
