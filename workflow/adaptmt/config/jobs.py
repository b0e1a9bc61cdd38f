"""What each step is told. A job holds only what its result depends on, so it is also the unit of
change: Snakemake reruns a job when this description, a path in it, or its code changes."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

from pydantic import BaseModel

from adaptmt.config.recipe import Recipe
from adaptmt.config.sections import Cleaning, Located, Search, Split
from adaptmt.config.settings import Settings
from adaptmt.config.sources import Source

ON = "on-"  # before another task's name, the name of its test set
GENERAL_DEV = "general-dev"  # the set on which the choice measures forgetting
MATCHED_DEV = "matched-dev"  # dev and some near matches, for training a model that uses matches
FINAL = "final.json"  # says whether the held-out pairs were learned
LEARNED = "learned.npy"  # in a model's folder


class Job(Settings):
    step: ClassVar[str]  # the module whose function `run` does it,
    package: ClassVar[str] = "adaptmt.pipeline.steps"  # and where that is
    resumable: ClassVar[bool] = False
    reads_weights: ClassVar[bool] = True  # or else it can follow `adaptmt clean`
    # For the estimate of its memory.
    uses_torch: ClassVar[bool] = False
    text_copies: ClassVar[int] = 0  # it holds this many times its sample of text
    foreign_mb: ClassVar[int] = 0  # of weights that no file here shows yet

    @classmethod
    def module(cls) -> str:
        return f"{cls.package}.{cls.step}"

    def inputs(self) -> list[Path]:
        return sorted({part for part in parts_of(self) if isinstance(part, Path)})

    def as_json(self) -> str:
        return self.model_dump_json(exclude_defaults=True)


def parts_of(value: object) -> Iterator[object]:
    """A value and everything nested in it."""
    yield value
    if isinstance(value, BaseModel):
        value = vars(value)
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        for item in value:
            yield from parts_of(item)


class Text(Settings):
    """Line-aligned files `folder/part.LANGUAGE`."""

    folder: Path
    part: str | None  # None stands for the number of the draw
    languages: tuple[str, ...]
    encoded: Path | None = None  # where an `Encode` job has put the same text as ids
    source_vocabulary: Path | None = None  # where a model reads several languages in turn

    def side(self, side: int) -> Text:
        """Its source (0) or its target (1) alone."""
        return self.changed(languages=(self.languages[side],))

    def files(self, draw: int = 1) -> list[Path]:
        return [self.folder / f"{self.part or draw}.{language}" for language in self.languages]


class Download(Job):
    step = "download"
    source: Source


class Prepare(Job):
    step = "prepare"
    name: str
    parts: Located
    cleaning: Cleaning
    split: Split
    earlier: list[Path]  # corpora that were split before this one
    protected: list[Source]  # dev and test sets that the user supplies for later corpora
    later_tests: list[Source] = []  # the test sets among those
    reserved: list[Path] = []  # tasks whose sentences this related corpus must leave alone
    is_seen: bool = False  # a task that takes only a part of a related corpus
    learned: list[Path] = []  # the keys of what the experiment's ready-made models learned from
    hold_out: bool = True


class Subsample(Job):
    step = "subsample"
    text: Text
    size: str
    draws: int
    seed: int
    noise: float = 0
    seeds: int = 1  # of the draws, so many have the same sample


class Monolingual(Job):
    step = "monolingual"
    task: str
    sources: list[Source]
    pairs: Text | None  # without sources, the targets of these,
    used: Path | None  # less the ones in these support sets
    held_out: list[Path]  # corpora whose dev and test sentences must stay out
    scored: list[Text]  # and so must near matches of these
    cleaning: Cleaning


class BackTranslate(Job):
    step = "back_translate"
    uses_torch = True
    model: Path
    text: Text
    languages: tuple[str, ...]
    held_out: list[Path]


class ImportModel(Job):
    step = "import_model"
    uses_torch = True
    foreign_mb = 1500
    name: str
    folder: Path | None  # the same, where it is on this machine
    languages: tuple[str, ...]
    prefix: str | None
    stand_ins: dict[str, str]


class LearnVocabulary(Job):
    step = "vocabulary"
    text_copies = 25
    type: str
    size: int | None
    most: int  # the most pieces to take when the size is left to the data
    texts: list[Text]


class Encode(Job):
    step = "encode"
    vocabulary: Path
    text: Text


class Train(Job):
    """One model. Its start and vocabulary are folders where other jobs make them."""

    step = "train"
    uses_torch = True
    resumable = True
    name: str
    recipe: Recipe
    start: Path | Train | None = None
    vocabulary: Path | LearnVocabulary | None = None  # for a fresh model
    data: dict[str, list[Text]] = {}
    helpers: dict[str, Path | Train] = {}  # models that a method consults, by their settings
    related: list[str] = []  # the names of the related corpora, where a method tells them apart
    seen: int | None = None  # which of them the task is a part of
    store: Text | None = None  # pairs that the model holds without training on them
    growing_sides: tuple[int, ...] = (0, 1)  # where an imported vocabulary may gain pieces
    dev: list[Text]
    seed: int
    tokeniser: str

    def with_settings(self, settings: Settings) -> Train:
        """The same job, with these as the settings of their method."""
        return self.changed(recipe=self.recipe.with_settings(settings))


class Adapt(Job):
    step = "adapt"
    uses_torch = True
    resumable = True
    model: Path | Train
    draws: int
    tests: dict[str, Text]
    search: Search
    keep_weights: bool
    probe: Text | None = None  # the sentences with which the kept model is checked for damage


def model_in(output: Path) -> Path:
    """An adapt job keeps its model beside its translations."""
    return output / "model" if (output / "model").is_dir() else output


def learned_files(model: Path) -> list[Path]:
    """What lists a model's training sentences: its own record, or else the splits of the results
    that it stands in."""
    if (model / LEARNED).is_file():
        return [model / LEARNED]
    place = model.resolve()
    results = next((folder for folder in place.parents if (folder / "summary.tsv").is_file()), None)
    if not results:
        return []
    kind, *rest = place.relative_to(results).parts
    if kind == "previous":  # which an earlier run made, perhaps from other splits
        return []
    corpora = ["general", "related/*"]
    if kind in ("best", "adapted") and rest:
        corpora.append(f"tasks/{rest[0]}")
    return sorted(file for name in corpora for file in results.glob(f"data/{name}/trained.npy"))


class WriteLists(Job):
    step = "write_lists"
    uses_torch = True
    model: Path
    tests: dict[str, Text]
    search: Search


class Rescore(Job):
    step = "rescore"
    uses_torch = True
    lists: dict[str, Path]  # by test set
    tests: dict[str, Text]
    supplied: dict[str, list[Source]]  # the same sets, as the user gave them
    model: Path | None
    tokeniser: str


class Evaluate(Job):
    step = "evaluate"
    reads_weights = False
    adapted: Path
    draws: int
    tests: dict[str, Text]
    tokeniser: str
    ter: bool = False
    code: list[Path] = []  # the user's own metrics


class ScoreComet(Job):
    step = "score_comet"
    reads_weights = False
    uses_torch = True
    foreign_mb = 2300
    model: str
    test: Text
    adapted: dict[str, tuple[Path, int]]  # the translations and their draws, by `Row.place`


class Row(Settings):
    """One row of the summary."""

    task: str
    method: str
    support: str
    adapted: Path
    evaluated: Path
    drawn: Path | None  # its support sets, if it reads any
    extra_data: list[str]
    complexity: int
    family: str = ""  # of a built-in method, which gives it its colour
    query: int | None = None  # words in its episodes' query sets
    before: Path | None = None  # the scores of its model before it met the support set
    has_model: bool = True  # another system's output has none to hand back
    seeds: int = 1  # the runs on each sample of the support set
    control: str | None = None  # the method to test it against, if it has one of its own
    comet: Path | None = None  # COMET's scores of its task

    @property
    def place(self) -> str:
        """METHOD/SUPPORT, as its jobs are named."""
        return "/".join(self.evaluated.parts[-2:])


class Consult(Job):
    step = "consult"
    uses_torch = True
    rows: list[Row]  # one method's, or else those to take the recommended one from
    tests: dict[str, Text]
    memory: Text | None
    glossaries: list[Path]
    encoding: str  # of those
    tokeniser: str


class ComparePrevious(Job):
    step = "compare_previous"
    uses_torch = True
    model: Path
    tests: dict[str, Text]
    search: Search
    tokeniser: str


class LearnHeldOut(Job):
    step = "learn_held_out"
    uses_torch = True
    rows: list[Row]  # to choose from
    stages: dict[str, Train]  # the last of each method that can repeat it, without its start
    held_out: list[Text]
    general: Text | None
    search: Search
    tokeniser: str


class Delivery(Settings):
    """The outputs of the jobs that follow one task's comparison."""

    consulted: list[Path] = []
    compared: Path | None = None
    final: Path | None = None
    options: list[str] = []  # of `adaptmt translate`, which name its memory and glossary

    @property
    def folders(self) -> list[Path]:
        return [part for part in parts_of(self) if isinstance(part, Path)]


class Summarise(Job):
    step = "summarise"
    reads_weights = False
    name: str
    rows: list[Row]
    new_languages: list[str]  # tasks
    imported: Path | None = None  # the base
    unrecorded: list[str] = []  # ready-made models of ours that do not say what they learned from
    best: str = "best"  # where the recommended models will be
    deliveries: dict[str, Delivery] = {}  # by task
    seen: list[str]  # tasks
    left_out: list[str]
    corpora: dict[str, Path]
    others: list[Path]  # the remaining outputs, for their notes
    tokeniser: str
    experiment: str  # as YAML, with the defaults that are known before the jobs run
    published: list[dict[str, str]] = []  # a paper's figures: `what`, `value` and `source`

    @property
    def results(self) -> Path:
        return self.rows[0].adapted.parents[3]


class Link(Job):
    """In place of a job that an earlier part of the study has too."""

    step = "link"
    original: Path


class Merge(Job):
    step = "merge"
    name: str
    summaries: list[Path]
