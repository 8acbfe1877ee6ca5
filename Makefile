PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
INSTALLED := .venv/installed
# Without compiled files, where Python may not write them, every import takes three times as long.
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --editable '.[dev]'
PYTEST := -m pytest --numprocesses 2 --dist loadfile --max-worker-restart 0

.PHONY: install demo lint test test-latest test-lowest requirements

install: $(INSTALLED)

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

# requirements.txt is the tested set of versions.
$(INSTALLED): pyproject.toml requirements.txt | $(BIN)/uv
	$(INSTALL) --python .venv --constraint requirements.txt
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
	$(BIN)/python $(PYTEST)

# The newest and the oldest libraries that pyproject.toml allows, each in a new environment.
test-latest: RESOLUTION := highest
test-lowest: RESOLUTION := lowest-direct
test-latest test-lowest: test-%: | $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv-$*
	$(INSTALL) --python .venv-$* --resolution $(RESOLUTION)
	$(BIN)/uv pip list --python .venv-$* | grep -E '^(av|mlflow|numpy|openvino|pandas|snakemake|torch) '
	.venv-$*/bin/python $(PYTEST)

requirements: | $(BIN)/uv
	$(BIN)/uv pip compile --quiet --upgrade --universal --all-extras \
		--no-header --no-annotate pyproject.toml --output-file requirements.txt
