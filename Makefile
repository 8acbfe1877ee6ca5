PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: install demo test lint

install: $(INSTALLED)

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

demo: $(INSTALLED)
	$(BIN)/agt demo
	$(BIN)/agt run results/demo/report.html

# mypy cannot follow an editable install's mapping, so it is shown the source under the name agt.
lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	mkdir -p .venv/typed/agt
	cd .venv/typed/agt && ln -sf ../../../__*__.py ../../../pipeline ../../../extract \
		../../../train ../../../eval ../../../workflow .
	cd .venv/typed && ../bin/mypy --config-file ../../pyproject.toml --package agt

test: lint
	$(BIN)/pytest --numprocesses 2 --dist loadfile --max-worker-restart 0
