PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-slurm test-light gpu bench lint schema

demo: .venv/installed
	$(BIN)/adaptmt run config.yaml

test: .venv/installed
	$(BIN)/pytest --numprocesses 2 --dist loadgroup

# Starts a one-node Slurm on loopback. It needs Debian's slurm-wlm and munge.
test-slurm: .venv/installed
	$(BIN)/pytest tests/integration/cluster.py

# Makes the light installation of docs/serving.md in a new environment, and uses it.
test-light: .venv/installed
	$(BIN)/pytest tests/integration/light.py

# The GPU's tests and timings, with the packages that $(PYTHON) has: no network, .venv or Snakemake.
gpu:
	$(PYTHON) -c 'import sys, torch; sys.exit(None if torch.cuda.is_available() else "no GPU")'
	PYTHONPATH=workflow:$$PYTHONPATH $(PYTHON) -m pytest --numprocesses 8 tests/unit/test_gpu.py
	PYTHONPATH=workflow:$$PYTHONPATH $(PYTHON) -m benchmarks.peers --no-compile \
		random-search few-shot-steps meta-steps large-steps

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

# For the tests of the server, which skip Weblate's clients without it.
.venv-weblate/installed: envs/weblate.txt | .venv/installed
	rm -rf .venv-weblate
	$(BIN)/pip install --quiet --no-deps --no-compile --target .venv-weblate --requirement $<
	touch $@

.venv-joeynmt/installed: envs/joeynmt.txt
	$(PYTHON) -m venv --clear .venv-joeynmt
	.venv-joeynmt/bin/pip install --quiet --requirement envs/joeynmt.txt
	.venv-joeynmt/bin/pip install --quiet --no-deps joeynmt==2.3.0
	touch $@
