# Every target installs what it needs, without root: the Python that .python-version names and its
# packages into .venv, and the simulators into the user's cache folder.

DESIGN ?= gaussian-1d
BIN := .venv/bin
LOCK := requirements-dev.txt
# The uv in .venv, which the tests use, cannot make .venv afresh.
UV ?= $(or $(filter-out $(CURDIR)/.venv/%,$(shell command -v uv)),.tools/bin/uv)

# Tests run side by side, and their arrays are too small to gain from threads.
export OMP_NUM_THREADS := 1
export OPENBLAS_NUM_THREADS := 1
# They start Python hundreds of times, which is slow if it compiles every module afresh.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: test test-slow lint bench demo bitstream simulators lock

test: simulators
	$(BIN)/pytest --numprocesses 2 --dist worksteal -m "not slow"

test-slow: simulators
	$(BIN)/pytest --numprocesses 2 --dist worksteal -m slow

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
	$(BIN)/python -m bellwork_sim.testing.install

lock: | $(UV)
	$(UV) pip compile pyproject.toml --quiet --upgrade --all-extras --group dev --universal \
		--no-annotate --custom-compile-command "make lock" -o $(LOCK)

# From another folder, since pyenv would hold python3 to .python-version, which it may lack.
.tools/bin/uv:
	cd / && python3 -m venv "$(CURDIR)/.tools"
	.tools/bin/pip install --quiet --constraint $(LOCK) uv

.venv/installed: .python-version $(LOCK) pyproject.toml | $(UV)
	$(UV) venv --quiet --clear .venv
	$(UV) pip install --quiet --python $(BIN)/python --requirements $(LOCK) --editable .
	touch $@
