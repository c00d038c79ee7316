PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
JOBS ?= auto
# NO_SKIPS=1 fails each test that lacks a tool, as CI does.
PYTEST = "$(BIN)/pytest" -q -n $(JOBS) --dist worksteal $(if $(NO_SKIPS),-p support.no_skips)
export PATH := $(BIN):$(PATH)

.PHONY: demo test test-native test-cpp sweep bench pytest lit lint api docs venv compiler clean

demo: venv
	"$(BIN)/python" examples/demo.py

test: pytest lit

pytest: compiler
	$(PYTEST) -m "not sweep_only"

# Reruns every test that calls `musair.compile`, with the native engine's results.
test-native: compiler
	$(PYTEST) --engine native -m both_engines

# Reruns the tests that compile C++. MUSAIR_CLANG chooses the compiler.
test-cpp: compiler
	$(PYTEST) -m cpp

# The cases that `make test` leaves out, and the whole of the tests that it runs a sample of.
sweep: compiler
	$(PYTEST) -m sweep_only
	MUSAIR_SWEEP=full $(PYTEST) -m sweep

# PEER_PYTHON has pyopencl, triton and torch. Without them, those peers are left out.
# BEFORE holds the commands of another version. A figure beyond its bound fails this, at the end.
BENCHMARKS = "latency.py $(if $(BEFORE),--before $(BEFORE))" \
	"run_time.py $(if $(PEER_PYTHON),--peer-python $(PEER_PYTHON))" \
	"resnet18.py --no-peer" "resnet18.py --no-peer --engine native" \
	checker_scaling.py check_cost.py growth.py compile_time.py
bench: compiler
	status=0; for each in $(BENCHMARKS); do \
		"$(BIN)/python" benchmarks/$$each || status=1; echo; done; exit $$status

# FILECHECK=filecheck runs the suite as on a machine without LLVM's FileCheck.
lit: compiler
	"$(BIN)/lit" -sv --timeout 400 lit_tests $(if $(FILECHECK),-DFILECHECK=$(FILECHECK))

lint: $(VENV)/.lint
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports"

api: venv
	"$(BIN)/python" -m musair.cpp.api_header

docs: venv
	"$(BIN)/python" docs/generate_reference.py

venv: $(VENV)/.test

# MUSA C++ needs a clang. Without one on the path, the `cc` extra brings it.
# The tests start thousands of commands, which need bytecode even where Python may write none.
compiler: venv
	"$(BIN)/python" -m compileall -q musair
	"$(BIN)/musa-cc" --version >/dev/null 2>&1 || \
	  "$(BIN)/pip" install --quiet --disable-pip-version-check -e '.[cc]'

$(VENV)/.test: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	"$(BIN)/pip" install --quiet --disable-pip-version-check -e '.[test]'
	touch $@

$(VENV)/.lint: $(VENV)/.test
	"$(BIN)/pip" install --quiet --disable-pip-version-check -e '.[lint]'
	touch $@

clean:
	rm -rf $(VENV) build
