PYTHON ?= python3
BIN := .venv/bin
SOURCE := cli daemon migrations peers storage
# Without bytecode every import costs three times as much.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo test lint generate bench clean

install: .venv/installed

$(BIN)/python:
	$(PYTHON) -m venv .venv

# A real install, not an editable one: tests and figures then see what users get.
# The folders are listed too, so that a deleted file also causes a new install.
.venv/installed: pyproject.toml $(shell find $(SOURCE) -name __pycache__ -prune -o -print) | $(BIN)/python
	rm -rf build
	$(BIN)/python -m pip install --quiet .
	rm -rf build roost.egg-info
	touch $@

.venv/tools: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet '.[test]'
	rm -rf build roost.egg-info
	touch $@

demo: install
	$(BIN)/python labs/tour.py

lint: .venv/tools install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/basedpyright --pythonpath $(BIN)/python

test: lint
	$(BIN)/pytest -q -n 3

generate: .venv/tools install
	$(BIN)/python docs/generate

.bench/python: | $(BIN)/python
	$(BIN)/python -m pip install --quiet --target $@ hcom==0.7.31 'redis[hiredis]>=8,<9'

# Without Redis the benchmark still runs, and says which rows it skips. This HOME keeps micromamba's records in .bench.
.bench/redis:
	-command -v redis-server >/dev/null || ! command -v micromamba >/dev/null || \
		HOME="$(CURDIR)/.bench/mamba" micromamba create --quiet --yes --root-prefix "$(CURDIR)/.bench/mamba" \
		--prefix "$(CURDIR)/$@" --override-channels --channel conda-forge redis-server

bench: install .bench/python .bench/redis
	$(BIN)/python labs/bench $(SECTIONS)

clean:
	rm -rf .venv .bench build roost.egg-info
