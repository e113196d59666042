PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: setup demo test lint bench constraints dags

setup: $(INSTALLED)
	@scripts/install-program postgresql
	@$(BIN)/python -m compileall -q fraud_core

demo: setup
	$(BIN)/fraud demo

# Without Redis the Celery test is skipped, with its reason. A file's tests share their fixtures.
# Three workers keep two cores busy while the Airflow tests wait.
test: setup
	@scripts/install-program redis || true
	OMP_NUM_THREADS=1 POLARS_MAX_THREADS=1 $(BIN)/pytest -n 3 --dist loadfile --no-loadscope-reorder $(ARGS)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: setup
	$(BIN)/python -m benchmarks.speed $(ARGS)

# After a change to the night's steps, or to the defaults of [airflow].
dags: $(INSTALLED)
	$(BIN)/python -m fraud_core.local.dag_file

# After a change to pyproject.toml. Versions already pinned stay, unless ARGS=--upgrade.
constraints: $(BIN)/uv
	echo uv | $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --all-extras \
		--no-header --no-annotate pyproject.toml - --output-file constraints.txt $(ARGS)

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed. Name one: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt uv

# uv is many times faster, but only pip reads pip's settings, such as a company's mirror.
# Compiling now saves every later command seconds of importing.
$(INSTALLED): pyproject.toml constraints.txt | $(BIN)/uv
	$(BIN)/uv pip install --system-certs --compile-bytecode --python $(BIN)/python --constraint constraints.txt --editable '.[dev]' \
		|| $(BIN)/python -m pip install --constraint constraints.txt --editable '.[dev]'
	@touch $@
