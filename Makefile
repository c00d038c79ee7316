PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
JOBS ?= auto
export PATH := $(BIN):$(PATH)

.PHONY: demo test pytest lit lint docs venv clean

demo: venv
	"$(BIN)/python" examples/demo.py

test: pytest lit

pytest: venv
	"$(BIN)/pytest" -q -n $(JOBS)

# FILECHECK=/path/to/FileCheck runs the suite with LLVM's tool in place of PyPI's.
lit: venv
	"$(BIN)/lit" -sv lit_tests $(if $(FILECHECK),-DFILECHECK=$(FILECHECK))

lint: $(VENV)/.lint
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports"

docs: venv
	"$(BIN)/python" docs/generate_reference.py

venv: $(VENV)/.test

$(VENV)/.test: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	"$(BIN)/pip" install --quiet --disable-pip-version-check -e '.[test]'
	touch $@

$(VENV)/.lint: $(VENV)/.test
	"$(BIN)/pip" install --quiet --disable-pip-version-check -e '.[lint]'
	touch $@

clean:
	rm -rf $(VENV) build
