PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
PARALLEL := --numprocesses 2 --dist loadgroup

.PHONY: install demo demo-kafka broker test test-quick lint gpu-check pin

install: .venv/runtime.stamp

demo: install
	$(BIN)/virgule demo

demo-kafka: install
	$(BIN)/python deploy/kafka/broker.py $(BIN)/virgule demo --kafka

broker:
	exec $(PYTHON) deploy/kafka/broker.py

test: .venv/dev.stamp
	$(BIN)/python -m pytest $(PARALLEL) $(ARGS)

test-quick: .venv/dev.stamp
	$(BIN)/python -m pytest $(PARALLEL) -m 'not slow and not kafka' $(ARGS)

lint: .venv/dev.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

gpu-check: .venv/cuda.stamp
	$(BIN)/python benchmarks/gpu_check.py $(ARGS)

# After a change to the dependencies in pyproject.toml.
pin: .venv/dev.stamp
	$(BIN)/uv pip compile --quiet --all-extras --universal --python-version 3.11 --no-header --no-annotate \
		--output-file constraints.txt pyproject.toml

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/runtime.stamp: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

.venv/cuda.stamp: .venv/dev.stamp
	$(INSTALL) '.[cuda]'
	touch $@

.venv/dev.stamp: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[train,eval,dev]'
	touch $@ .venv/runtime.stamp
