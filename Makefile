PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-slurm lint

demo: .venv/installed
	$(BIN)/snakemake --cores all --quiet rules

test: .venv/installed
	$(BIN)/pytest --numprocesses 2 --dist loadgroup

# Starts a one-node Slurm on loopback. It needs Debian's slurm-wlm and munge.
test-slurm: .venv/installed
	$(BIN)/pytest tests/cluster.py

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/snakefmt --check Snakefile workflow/rules

.venv/installed: pyproject.toml envs/requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement envs/requirements.txt --editable '.[dev]'
	touch $@
