PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint docs bench

demo: $(VENV)/.base  ## Compare the built-in agents on every task, and write a report.
	$(BIN)/avr-gym demo

# The tests start hundreds of processes, each of which would compile the project anew if no bytecode were written.
# With these thresholds glibc reuses the memory of large arrays, where it would ask the kernel for each one anew.
test: export MALLOC_MMAP_THRESHOLD_ = 33554432
test: export MALLOC_TRIM_THRESHOLD_ = 268435456
test: $(VENV)/.dev  ## All tests. ARGS='-m "not extras"' leaves out those that need torch, a browser or a server.
	OMP_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -n auto --maxprocesses 4 --dist loadgroup --no-loadscope-reorder $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTHONPATH=.:agents:training $(BIN)/lint-imports

docs: $(VENV)/.docs  ## Build the manual, its gallery and the API reference into build/site.
	$(BIN)/python -m website

bench: $(VENV)/.dev .tools/peer  ## Time every feature. ARGS='envs files' picks sections.
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.base: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.docs: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[docs]"
	touch $@ $(VENV)/.base

$(VENV)/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@ $(VENV)/.base

# The benchmark's two yardsticks, with what reasoning-gym imports. They stay out of the environment: raven-gen is GPL.
.tools/peer: | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-deps --target $@ raven-gen==0.3.2 reasoning-gym==0.1.25 arckit==0.1.0 \
		bfi==1.0.4 cellpylib==2.4.0 magiccube==0.3.0 pyfiglet==1.0.2 pycosat==0.6.6 tabulate==0.9.0 drawsvg pytz six zss
