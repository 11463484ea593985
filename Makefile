PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
LOWEST := $(VENV)-lowest
# Modules are compiled when first imported; most of those installed never are.
INSTALL := $(BIN)/pip install -q --no-compile
# The others that reach kernels take many minutes in plain Python.
KERNEL_TESTS := tests/metrics tests/splitters tests/reducers tests/stats \
	tests/core/test_rare_kernels.py \
	tests/procedures/fixed/test_evaluate_predictions.py::test_counting_equals_scoring_the_drawn_rows \
	tests/fitters/paths/test_trees_path.py::test_on_the_same_bootstrap_samples_a_forest_is_scikit_learns \
	tests/fitters/steps/test_step_contract.py::test_a_step_is_scikit_learns_own \
	tests/fitters/paths/test_fast_path_contract.py

# Without bytecode, every worker process would compile its imports again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-no-jit lint docs bench check-install test-lowest

demo: $(VENV)/.with-core
	$(BIN)/python -m fastresample

test: $(VENV)/.with-test
	$(BIN)/pytest -q -n 2 --dist loadgroup $(ARGS)

# In plain Python an index past an array's end raises, where compiled code would read on.
test-no-jit: $(VENV)/.with-test
	NUMBA_DISABLE_JIT=1 $(BIN)/pytest -q -n 2 --dist loadgroup $(KERNEL_TESTS) $(ARGS)

lint: $(VENV)/.with-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.with-docs
	PATH="$(abspath $(BIN)):$$PATH" mkdocs build --strict

bench: $(VENV)/.with-bench
	$(BIN)/pytest -q benchmarks --benchmark-quiet --benchmark-autosave $(ARGS)

check-install:
	PYTHON="$(PYTHON)" .ci/check-install $(FROM)

# scikit-survival lags behind scikit-learn, so in the test extra it would hold that back.
test-lowest:
	mkdir -p $(LOWEST)
	$(PYTHON) .ci/lowest_versions.py > $(LOWEST)/pins.txt
	$(MAKE) test VENV=$(LOWEST) PINS="-c $(LOWEST)/pins.txt" ALSO=scikit-survival

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.with-core: pyproject.toml | $(BIN)/python
	$(INSTALL) -e .
	touch $@

$(VENV)/.with-%: pyproject.toml | $(BIN)/python
	$(INSTALL) $(PINS) -e ".[$*]" $(ALSO)
	touch $@
