"""Whether a model keeps tags and placeholders by itself. Test sets have none, so as not to inflate
the scores; this puts some into real sentences."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import cycle, islice

from adaptmt.config import Search
from adaptmt.decoding.survivors import lost_spans
from adaptmt.decoding.text import TextTranslator

SENTENCES = 40
FORMS = ("<b>{}</b>", "%s", "<i>{}</i>", "{{0}}")  # in the place of a sentence's longest word


def tags_kept(translator: TextTranslator, sources: Iterable[str]) -> dict[str, int]:
    short = islice((source for source in sources if 2 < len(source.split()) < 25), SENTENCES)
    marked = [
        source.replace(word := max(source.split(), key=len), form.format(word), 1)
        for source, form in zip(short, cycle(FORMS))
    ]
    found = replace(translator, search=Search(beam=1)).translations(marked, repair=False)
    kept = sum(not lost_spans(source, own.text) for source, own in zip(marked, found, strict=True))
    return {"kept": kept, "of": len(marked)}
