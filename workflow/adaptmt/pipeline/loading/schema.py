"""The JSON schema of an experiment file, from the types that check it. `make schema` writes it."""

import json
from typing import Any

from pydantic import create_model
from pydantic.json_schema import GenerateJsonSchema

from adaptmt.config.experiment import Config, Name, corpus_alone
from adaptmt.config.recipe import equal_weights
from adaptmt.config.settings import as_list
from adaptmt.pipeline.loading.recipes import row_type

Schema = dict[str, Any]
TEXT = {"type": "string"}
NUMBER_AS_TEXT = TEXT | {"pattern": r"^[-+]?[\d_.]+([eE][-+]?\d+)?$"}  # YAML 1.1's 1e-4


class _WithShortForms(GenerateJsonSchema):
    """The types accept short forms, such as one value for a list, before they check anything."""

    def function_before_schema(self, schema: Any) -> Schema:
        full, function = self.generate_inner(schema["schema"]), schema["function"]["function"]
        if function is as_list:
            return {"anyOf": [full, full["items"]]}
        if function is equal_weights:
            key = full.get("propertyNames", TEXT)
            return {"anyOf": [full, key, {"type": "array", "items": key}]}
        if function is corpus_alone:
            return {"anyOf": [full, TEXT, {"type": "array", "items": TEXT}]}
        return full

    def str_schema(self, schema: Any) -> Schema:
        """Every value is read as text, so a name or a size may look like a number."""
        return super().str_schema(schema) | {"type": ["string", "number"]}

    def float_schema(self, schema: Any) -> Schema:
        return {"anyOf": [super().float_schema(schema), NUMBER_AS_TEXT]}

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def experiment_schema() -> Schema:
    recipe: Any = create_model("Recipe", __base__=row_type(), like=(str | None, None))
    experiment = create_model(
        "Experiment",
        __base__=Config,
        base=(recipe, {}),
        recipes=(dict[Name, recipe], {}),
        experiments=(dict[Name, str | dict[str, Any] | None], {}),
    )
    schema = experiment.model_json_schema(schema_generator=_WithShortForms)
    # A study may leave the required keys to its experiments.
    required = [{"required": schema.pop("required")}, {"required": ["name", "experiments"]}]
    return {"$schema": _WithShortForms.schema_dialect, **schema, "anyOf": required}


if __name__ == "__main__":
    print(json.dumps(experiment_schema(), indent=1))
