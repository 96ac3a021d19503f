PYTHON ?= python3
BIN := .venv/bin
PORT ?= 8000

.PHONY: demo test install up up-demo .env

demo: install
	$(BIN)/ddcf demo --port $(PORT)

test: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy
	$(BIN)/pytest -n 2

install: .venv/.train

.venv/.train: EXTRAS := train
.venv/.dev: EXTRAS := train,text,dev
.venv/.train .venv/.dev: pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --disable-pip-version-check --constraint constraints.txt --editable '.[$(EXTRAS)]'
	touch .venv/.train $@

up: .env
	mkdir -p data
	docker compose up --build --wait

# A project of its own, so that the synthetic sample never enters the real database.
up-demo: .env
	COMPOSE_PROJECT_NAME=ddcf-demo RATINGS=/sample/ratings.csv ITEMS=/sample/items.csv PORT=$(PORT) $(MAKE) up
	@echo "Waiting for the first model"
	@curl -fs --retry 150 --retry-delay 2 --retry-all-errors -o /dev/null http://127.0.0.1:$(PORT)/readyz
	@. ./.env && curl -H "Authorization: Bearer $$DDCF_READ_KEY" http://127.0.0.1:$(PORT)/users/1/recommendations
	@printf '\nExplore at http://127.0.0.1:$(PORT), with DDCF_API_KEY from .env\n'

# Adds the secrets that the file lacks, and keeps all else in it.
.env:
	@umask 077; touch $@; for name in DDCF_API_KEY DDCF_READ_KEY POSTGRES_PASSWORD GRAFANA_PASSWORD; do \
		grep -Eq "^ *(export +)?$$name *= *[^[:space:]]" $@ && continue; \
		chmod go= $@; [ -z "$$(tail -c 1 $@)" ] || echo >> $@; \
		echo "$$name=$$(od -An -N24 -tx1 /dev/urandom | tr -d ' \n')" >> $@; \
	done
