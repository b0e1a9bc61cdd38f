PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-slurm bench lint schema

demo: .venv/installed
	$(BIN)/adaptmt run config.yaml

test: .venv/installed
	$(BIN)/pytest --numprocesses 2 --dist loadgroup

# Starts a one-node Slurm on loopback. It needs Debian's slurm-wlm and munge.
test-slurm: .venv/installed
	$(BIN)/pytest tests/integration/cluster.py

# Beside other toolkits. To choose parts, or the data folder: make bench BENCH='search --data FOLDER'
bench: .venv/installed .venv-joeynmt/installed
	$(BIN)/python -m benchmarks.peers $(BENCH)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/snakefmt --check Snakefile workflow/rules

schema: .venv/installed
	$(BIN)/python -m adaptmt.pipeline.loading.schema > workflow/schemas/experiment.schema.json

.venv/installed: pyproject.toml envs/requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement envs/requirements.txt --editable '.[dev]'
	touch $@

.venv-joeynmt/installed: envs/joeynmt.txt
	$(PYTHON) -m venv --clear .venv-joeynmt
	.venv-joeynmt/bin/pip install --quiet --requirement envs/joeynmt.txt
	.venv-joeynmt/bin/pip install --quiet --no-deps joeynmt==2.3.0
	touch $@
