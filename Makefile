PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test install

demo: install
	$(BIN)/ddcf demo

test: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -n 2

install: .venv/.train

.venv/.train .venv/.dev: pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[train,$(subst .,,$(@F))]'
	touch $@
