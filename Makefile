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

bench: install
	$(BIN)/python labs/bench

clean:
	rm -rf .venv .bench build roost.egg-info
