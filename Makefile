PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# Each is a version, a command or a path. uv downloads a version that is not installed.
LOWEST_PYTHON ?= 3.11
NEWEST_PYTHON ?= 3.15
# What test-lowest and test-newest run: a quick part of the suite that reads, trains, resumes and reports.
TESTS ?= tests/data tests/metrics tests/report/test_pages.py tests/runs/test_folder.py tests/runs/test_released.py \
	tests/training/test_cache.py tests/test_analyze.py tests/test_libraries.py tests/test_package.py \
	tests/test_cli.py::test_a_mistake_gets_one_message_and_writes_nothing -k "not grounded"

.PHONY: demo test test-lowest test-newest lint site install extras

demo: install
	$(BIN)/emcom train grounded

test: $(VENV)/.dev
	$(BIN)/pytest -q -n 2 --dist loadfile

test-lowest: $(VENV)/.dev
	$(BIN)/uv venv --quiet --clear --python $(LOWEST_PYTHON) .venvs/lowest
	$(BIN)/uv pip compile --quiet --python .venvs/lowest --resolution lowest-direct pyproject.toml \
		$(addprefix --extra=,hdf5 jaxmarl pettingzoo ray slurm tensorboard) --output-file .venvs/lowest/floors.txt
	$(BIN)/uv pip install --quiet --python .venvs/lowest --requirements .venvs/lowest/floors.txt --editable ".[test]"
	.venvs/lowest/bin/pytest -q -n 2 --dist loadfile --disable-warnings $(TESTS)

# An older Python would get an older JAX in silence.
test-newest: $(VENV)/.dev
	$(BIN)/uv venv --quiet --clear --python $(NEWEST_PYTHON) .venvs/newest
	$(BIN)/uv pip install --quiet --python .venvs/newest --upgrade "jax>=0.12" --editable ".[test,jaxmarl]"
	.venvs/newest/bin/pytest -q -n 2 --dist loadfile $(TESTS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

site: $(VENV)/.dev
	$(BIN)/python docs/reference.py > docs/reference.md
	$(BIN)/mkdocs build --strict

install: $(VENV)/.installed

# Without these, the tests of JaxMARL and of embed are skipped. pip takes a CPU build of torch where it is offered one.
extras: $(VENV)/.dev
	$(BIN)/pip install --quiet --no-compile torch==2.13.0
	$(BIN)/uv pip install --quiet --python $(VENV) --editable ".[embed,jaxmarl]"

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.dev: $(VENV)/.installed
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@
