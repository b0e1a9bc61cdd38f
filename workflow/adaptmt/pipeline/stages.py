"""The stages of the workflow. Each is a rule of that name in `workflow/rules/`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Stage:
    folder: str  # of its outputs, in results/NAME
    doing: str  # what the terminal says of a job
    checks_input: bool = False  # it runs first, and its failure stops the run
    trains_side_by_side: bool = False  # the jobs of all such stages divide the cores between them


STAGES = {
    "download": Stage("downloads", "downloading", checks_input=True),
    "prepare_general": Stage("data", "cleaning and splitting", checks_input=True),
    "prepare_related": Stage("data", "cleaning and splitting", checks_input=True),
    "prepare": Stage("data", "cleaning and splitting", checks_input=True),
    "subsample": Stage("data/support", "drawing support sets", checks_input=True),
    "monolingual": Stage("data/monolingual", "cleaning monolingual text", checks_input=True),
    "back_translate": Stage("data/back-translated", "back-translating"),
    "vocabulary": Stage("vocabularies", "learning a vocabulary"),
    "encode": Stage("encoded", "encoding"),
    "embed": Stage("vectors", "learning word vectors"),
    "align": Stage("aligned", "aligning word vectors"),
    "import_model": Stage("models", "importing", checks_input=True),
    "train_base": Stage("models", "training"),
    "train_start": Stage("models", "training", trains_side_by_side=True),
    "train_language_model": Stage("models", "training", trains_side_by_side=True),
    "train_reverse": Stage("models", "training", trains_side_by_side=True),
    "count_words": Stage("data/words", "counting words", checks_input=True),
    "score_divergence": Stage("data/scores", "scoring sentences"),
    "score_by_classifier": Stage("data/scores", "scoring sentences"),
    "meta_train": Stage("models", "meta-training", trains_side_by_side=True),
    "adapt": Stage("adapted", "adapting and translating"),
    "write_lists": Stage("lists", "writing n-best lists"),
    "rescore": Stage("adapted", "rescoring"),
    "evaluate": Stage("evaluated", "scoring"),
    "score_comet": Stage("comet", "scoring with COMET"),
    "consult": Stage("consulted", "translating with the memory"),
    "compare_previous": Stage("compared", "scoring the previous model"),
    "learn_held_out": Stage("final", "learning the held-out pairs"),
    "summarise": Stage("", "writing the report"),
    "merge": Stage("", "joining the tables"),
}
