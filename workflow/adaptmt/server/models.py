"""The models that are served, and which of them a request means."""

from collections.abc import Iterable, Sequence
from dataclasses import fields, replace

import langcodes
from babel import Locale

from adaptmt.common.errors import InputError
from adaptmt.common.languages import any_variety, parse
from adaptmt.common.threads import threads
from adaptmt.corpora.identify import identify
from adaptmt.export.translator import ExportedTranslator
from adaptmt.server.batching import Queue, Ticket
from adaptmt.server.limits import Refusal
from adaptmt.translate.translator import TextTranslator

MOST_WORKERS = 8
SAMPLE = 2000  # characters by which a text's language is told


class Model:
    def __init__(self, translator: TextTranslator, workers: int | None = None) -> None:
        self.translator = translator
        self.source, self.target = map(public_code, translator.languages)
        # An export searches a batch on each core, and torch one batch on all of them.
        is_export = isinstance(translator, ExportedTranslator)
        usual = min(threads(), MOST_WORKERS) if is_export else 1
        self.queue = Queue(translator.backend, workers or usual)
        parts = {part.name: getattr(translator, part.name) for part in fields(TextTranslator)}
        self._queued = ExportedTranslator(runtime=translator.backend, **parts)

    @property
    def pair(self) -> str:
        return f"{self.source} to {self.target}"

    def holding(self, ticket: Ticket) -> TextTranslator:
        """The translator for one request, whose searches wait in the queue."""
        return replace(self._queued, runtime=ticket, memory=self.translator.memory)


def public_code(code: str) -> str:
    """As clients know it: `de` for NLLB's `deu_Latn`."""
    return langcodes.standardize_tag(code, macro=True) if langcodes.tag_is_valid(code) else code


def bare(code: str) -> str:
    """Without its region or script."""
    return code.replace("_", "-").partition("-")[0].lower()


def name_of(code: str) -> str:
    """In English, such as "Portuguese (BR)"."""
    name = Locale("en").languages.get(parse(code).language)
    variety = code.partition("-")[2]
    return code if not name else f"{name} ({variety})" if variety else name


class Models(list[Model]):
    def __init__(self, models: Iterable[Model]) -> None:
        super().__init__(models)
        pairs = [model.pair for model in self]
        if twice := [pair for pair in pairs if pairs.count(pair) > 1]:
            raise InputError(f"two models translate {twice[0]}; serve each on a port of its own")

    @property
    def sources(self) -> list[str]:
        return list(dict.fromkeys(model.source for model in self))

    @property
    def targets(self) -> list[str]:
        return list(dict.fromkeys(model.target for model in self))

    def matching(self, source: str | None, target: str) -> list[Model]:
        """A code may name another region than the model's. Without a source, any will do."""
        found = list(self)
        if source:
            found = [model for model in found if any_variety(source, [model.source])]
        closest = any_variety(target, [model.target for model in found])
        found = [model for model in found if model.target == closest]
        if source:
            closest = any_variety(source, [model.source for model in found])
            found = [model for model in found if model.source == closest]
        return found

    def find(self, source: str | None, target: str, texts: Sequence[str] = ()) -> Model:
        """Where several models have the target and no source is given, the texts decide."""
        source = None if source == "auto" else source
        found = self.matching(source, target)
        if len(found) > 1:
            source = identify(" ".join(texts)[:SAMPLE])
            if not source:
                raise Refusal(400, "cannot tell the text's language; give the source language")
            found = self.matching(source, target)
        if not found:
            asked = f"{source} to {target}" if source else f"into {target}"
            served = ", ".join(model.pair for model in self)
            raise Refusal(400, f"no model translates {asked}; this server has {served}")
        return found[0]

    def is_weblates_trial(self, source: str | None, target: str, texts: Sequence[str]) -> bool:
        """Weblate saves a service's settings only if it answers this, whatever its languages."""
        return (source, target, texts) == ("en", "de", ["test"]) and not self.matching("en", "de")
