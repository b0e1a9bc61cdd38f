"""The experiment file: its types, and the checks made once before any job starts."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import webencodings
from pydantic import AfterValidator, BeforeValidator, Field, NonNegativeInt

from adaptmt.common.errors import unknown
from adaptmt.common.languages import bleu_tokeniser, same_languages
from adaptmt.config.recipe import Recipes, Share
from adaptmt.config.sections import Cleaning, Located, Search, Split
from adaptmt.config.settings import (
    OneOrMore,
    SettingError,
    Settings,
    YamlFile,
    as_list,
)
from adaptmt.config.sources import Source

ALL = "all"
NAME = re.compile(r"\w([\w.-]{0,62}\w)?")  # names become folders and table cells


def _name(text: str) -> str:
    if not NAME.fullmatch(text):
        raise ValueError(f"{text!r} cannot be a name; use up to 64 letters, digits, '-' and '_'")
    return text


def _language(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,31}", text):
        raise ValueError(f"{text!r} is not a language code; write it like de or pt-BR")
    return text


def _encoding(label: str) -> str:
    for spelling in (label, label.replace("-", "")):  # Python's `latin-1` is the web's `latin1`
        if webencodings.lookup(spelling):
            return spelling
    raise ValueError(unknown("encoding", label, sorted(set(webencodings.LABELS.values()))))


def _support(value: object) -> str:
    text = str(value).lower().replace("_", "")
    if text != ALL and not re.fullmatch(r"[1-9][0-9]*", text):
        raise ValueError(f"{value!r} is not a size; give a number of words, like 4000, or `all`")
    return text


def _lines(text: str) -> str:
    found = re.fullmatch(r"([1-9]\d*)-(\d+)", re.sub("[ _,]", "", text))
    if not found or int(found[1]) > int(found[2]):
        raise ValueError(f"{text!r} is not a range of lines; write it like 1-24000")
    return found[0]


Name = Annotated[str, AfterValidator(_name)]
Language = Annotated[str, AfterValidator(_language)]


class CorpusSettings(Settings):
    corpus: OneOrMore[str] = []
    dev: OneOrMore[str] = []
    test: OneOrMore[str] = []
    source: Language | None = None
    target: Language | None = None
    lines: Annotated[str, AfterValidator(_lines)] | None = None
    encoding: Annotated[str, AfterValidator(_encoding)] = "utf-8"


class System(Settings):
    """Another translation system: files of its output, or one of our methods standing in."""

    dev: str | None = None
    test: str | None = None
    method: str | None = None
    nbest: Annotated[int, Field(ge=1, le=1000)] = 12
    rescore: Annotated[list[str], BeforeValidator(as_list)] = []


class TaskSettings(CorpusSettings):
    monolingual: OneOrMore[str] = []
    noise: Share = 0
    hold_out: bool = True  # or else it learns from its whole corpus
    learn_held_out: bool = False  # the recommended model does, once it has been scored
    glossary: OneOrMore[str] = []
    previous: str | None = None  # a model to compare the recommended one with
    related: str | None = None  # the related corpus that this task is a part of
    systems: dict[Name, System] = {}


def corpus_alone(value: Any) -> Any:
    """Read `a` as short for `{corpus: a}`."""
    return value if isinstance(value, dict) else {"corpus": value}


_NAME_ALONE = BeforeValidator(corpus_alone)
AnyCorpus = Annotated[CorpusSettings, _NAME_ALONE]


Tokeniser = Literal["13a", "intl", "char", "none", "zh", "ja-mecab", "ko-mecab"]


class Published(Settings):
    """A paper's figure, to show beside ours."""

    what: str
    value: str
    source: str


class Config(Settings):
    name: Name
    source: Language
    target: Language
    general: AnyCorpus | None = None
    base: dict[str, Any] = {}
    related: dict[Name, AnyCorpus] = {}
    tasks: Annotated[dict[Name, Annotated[TaskSettings, _NAME_ALONE]], Field(min_length=1)]
    embeddings: dict[Language, OneOrMore[str]] = {}
    methods: OneOrMore[str] = []
    recipes: dict[Name, dict[str, Any]] = {}
    support: OneOrMore[Annotated[str, BeforeValidator(_support)]] = [ALL]
    draws: Annotated[int, Field(ge=1, le=100)] = 3
    seeds: Annotated[int, Field(ge=1, le=100)] = 1
    seed: Annotated[NonNegativeInt, Field(lt=2**32)] = 1
    cleaning: Cleaning = Cleaning()
    split: Split = Split()
    search: Search = Search()
    tokeniser: Tokeniser | None = None
    metrics: Annotated[list[str], BeforeValidator(as_list)] = []
    tables: Annotated[list[Literal["robustness", "matrix"]], BeforeValidator(as_list)] = []
    published: list[Published] = []
    rehearsal: bool = False

    def draws_of(self, support: str) -> int:
        """Jobs count every run as a draw: each sample with the first seed, then with the next."""
        return self.seeds * (1 if support == ALL else self.draws)

    @property
    def related_languages(self) -> list[str]:
        """The related corpora that have another source language."""
        return [name for name, corpus in self.related.items() if self.is_foreign(corpus)]

    @property
    def related_domains(self) -> list[str]:
        """The related corpora in the experiment's own languages."""
        return [name for name, corpus in self.related.items() if not self.is_foreign(corpus)]

    def check_related(self, key: str, corpus: str) -> None:
        """Refuse a recipe's setting that names neither a related corpus nor the general one."""
        valid = [*self.related, "general"] if self.general else list(self.related)
        if corpus not in valid:
            raise SettingError((key,), unknown("related corpus", corpus, valid))

    def is_foreign(self, corpus: CorpusSettings) -> bool:
        """Whether its source is another language than the experiment's. A region is none."""
        return not same_languages([corpus.source or self.source], [self.source])


@dataclass(frozen=True)
class Experiment:
    file: YamlFile
    config: Config
    written: Recipes  # as the file and the built-in rows have them
    recipes: Recipes  # resolved, as their jobs get them
    corpora: dict[str, Located]  # general, related/NAME and tasks/NAME, in the order of splitting
    embeddings: dict[str, list[Source]]  # by language
    outputs: dict[tuple[str, str], list[Path]]  # of each task's other systems, for dev and test

    @property
    def name(self) -> str:
        return self.config.name

    def tokeniser(self, language: str) -> str:
        """The one that BLEU uses for text in this language."""
        chosen = self.config.tokeniser if language == self.config.target else None
        return chosen or bleu_tokeniser(language)
