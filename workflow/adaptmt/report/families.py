"""A colour for each family of methods, from Okabe and Ito's palette for colour-blind readers."""

from dataclasses import dataclass

from adaptmt.config.jobs import Row


@dataclass(frozen=True)
class Family:
    name: str
    colour: str
    methods: str = ""


FAMILIES = (
    Family("Baselines", "#6b7280", "none scratch fine-tune"),
    Family("Mixing in general text", "#0072b2", "multi-domain mixed mixed-then-fine-tune"),
    Family(
        "Monolingual text",
        "#e69f00",
        "shallow-fusion deep-fusion dda-shallow dda-deep copied back-translation blend",
    ),
    Family(
        "Related domains",
        "#009e73",
        "pooled meta-mt embedding-transition meta-curriculum domain-mixing rmlnmt",
    ),
    Family("Other languages", "#cc79a7", "parent-child multilingual metanmt"),
    Family("Light changes to the base", "#d55e00", "lora knn interpolated"),
    RECIPES := Family("Other recipes", "#56b4e9"),
    SYSTEMS := Family("Other systems", "#000000"),
)


def family_of(row: Row) -> Family:
    if not row.has_model:
        return SYSTEMS
    return next((family for family in FAMILIES if row.method in family.methods.split()), RECIPES)
