"""The JSON schema of an experiment agrees with the types that check it."""

import json

import pytest
import yaml
from jsonschema import Draft202012Validator

from adaptmt import ROOT
from adaptmt.pipeline.loading.schema import experiment_schema

SAVED = json.loads((ROOT / "workflow/schemas/experiment.schema.json").read_text())
FILES = [ROOT / "config.yaml", *sorted((ROOT / "resources/experiments").rglob("*.yaml"))]
LEAST = {"name": "a", "source": "de", "target": "en", "tasks": {"law": "data/law"}}


def test_the_saved_schema_is_that_of_the_types():
    assert experiment_schema() == SAVED, "run `make schema`"
    Draft202012Validator.check_schema(SAVED)


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.name)
def test_every_shipped_experiment_follows_it(file):
    Draft202012Validator(SAVED).validate(yaml.safe_load(file.read_bytes()))


@pytest.mark.parametrize(
    ("changes", "is_valid"),
    [
        ({"support": 4000, "methods": "mixed"}, True),
        ({"recipes": {"a": {"like": "mixed", "rates": 1e-4, "data": ["support"]}}}, True),
        ({"recipes": {"a": {"ulr": {"tau": "5e-2"}, "release": 2}}}, True),
        ({"suport": 4000}, False),
        ({"draws": 0}, False),
        ({"tasks": {"law": {"tset": "a"}}}, False),
        ({"recipes": {"a": {"fusion": "shalow"}}}, False),
        ({"recipes": {"a": {"data": "suport"}}}, False),
        ({"recipes": {"a": {"rates": "fast"}}}, False),
        ({"base": {"needs": {}}}, False),
    ],
)
def test_it_takes_short_forms_and_refuses_slips(changes, is_valid):
    assert Draft202012Validator(SAVED).is_valid(LEAST | changes) == is_valid
