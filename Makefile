PYTHON ?= python3
VENV ?= .venv
WORKERS ?= 2
DIST ?= dist
BIN := $(VENV)/bin

.PHONY: demo test format qgis

demo: $(VENV)/installed
	$(BIN)/python main.py --image examples/drawn_park.tif --text "the second tennis court from the left" --out runs/demo

test: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy
	OMP_NUM_THREADS=1 $(BIN)/pytest -n $(WORKERS) --dist loadfile --no-loadscope-reorder

format: $(VENV)/installed-dev
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .
	$(BIN)/python docs/tables.py

# The plugin, as QGIS's "Install from ZIP" takes it.
qgis:
	rm -rf $(DIST)/deixis_processing
	mkdir -p $(DIST)/deixis_processing
	cp qgis/deixis_processing/*.py qgis/deixis_processing/metadata.txt LICENSE $(DIST)/deixis_processing
	$(PYTHON) -m zipfile -c $(DIST)/deixis-qgis.zip $(DIST)/deixis_processing

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Deixis needs Python 3.11 or later: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -r requirements.txt
	touch $@

$(VENV)/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -e '.[dev]'
	touch $@ $(VENV)/installed
