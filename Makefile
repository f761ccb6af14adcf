PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
# Containers often set this, and each process that a test starts would then compile torch anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint pytest gpu-check

demo: .venv/installed
	$(BIN)/scr-usb demo

# Side by side: on a fresh machine, mypy would leave the other cores idle for a minute.
test: .venv/installed
	$(MAKE) --jobs 2 lint pytest

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

pytest: .venv/installed
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

gpu-check: .venv/installed
	$(BIN)/python -m benchmarks.gpu_check

# uv unpacks torch's gigabytes on every core, where pip has one.
.venv/installed: setup.cfg pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --editable ".[dev]"
	touch $@
