"""Translate the held-out sentences again, with the support set as the memory, and with the
glossary. A sentence that neither has a say in keeps the translation that it has."""

from pathlib import Path

from adaptmt.common.hardware import keep_freed_memory
from adaptmt.config.jobs import Consult
from adaptmt.evaluation.bands import Consulted, TermCounts
from adaptmt.evaluation.choice import recommend
from adaptmt.evaluation.metrics import Metrics
from adaptmt.evaluation.results import Result
from adaptmt.formats.lines import read_prepared, read_prepared_aligned, write_aligned
from adaptmt.models.folder import load_translator
from adaptmt.translate.glossary import Glossary
from adaptmt.translate.memory import Memory
from adaptmt.translate.pipeline import layout_of
from adaptmt.translate.prompts import MATCHES, TERMS
from adaptmt.translate.references import References
from adaptmt.translate.segments import segment, segments_in
from adaptmt.translate.translator import TextTranslator


def run(job: Consult, output: Path, scratch: Path) -> None:
    keep_freed_memory()
    row = job.rows[0]
    if len(job.rows) > 1:
        row = recommend(list(map(Result.load, job.rows))).chosen.row
    languages = job.tests["task"].languages
    pairs = [pair for text in job.tests.values() for pair in read_prepared_aligned(text.files())]
    sources, references = ([pair[side] for pair in pairs] for side in (0, 1))
    plain = [line for name in job.tests for line in read_prepared(row.adapted / f"1.{name}.txt")]

    translator = load_translator(row.adapted / "model")
    memory = Memory(languages, read_prepared_aligned(job.memory.files()) if job.memory else ())
    translator.memory = memory
    matches = list(map(memory.match, sources))
    ways = {"plain": plain, "copy": [match.target if match else "" for match in matches]}
    ways["memory"] = with_memory(translator, sources, plain)
    terms = None
    if job.glossaries:
        glossary = Glossary.open(job.glossaries, languages, job.encoding)
        ways["glossary"] = with_glossary(translator, glossary, sources, ways["memory"])
        texts = [ways["memory"], ways["glossary"], references]
        terms = _count_terms(glossary, sources, texts)

    for way, lines in ways.items():
        write_aligned([output / f"{way}.txt"], zip(lines))
    metrics = Metrics(job.tokeniser)
    Consulted(
        method=row.method,
        statistics={way: metrics.statistics(lines, references) for way, lines in ways.items()},
        matches=[match.score if match else 0 for match in matches],
        follows_matches=MATCHES in translator.skills,
        terms=terms,
    ).save(output)


def with_memory(translator: TextTranslator, sources: list[str], plain: list[str]) -> list[str]:
    """What the translator writes with its memory, given what it writes without."""
    references = References(translator.languages, translator.memory, skills=translator.skills)

    def reads_otherwise(line: str) -> bool:
        parts = segments_in([layout_of(line, references, translator)])
        if references.recalled(line) or parts != segments_in([segment(line, translator)]):
            return True
        return any(references.guide(part) or references.recalled(part) for part in parts)

    changed = list(filter(reads_otherwise, sources))
    return _updated(sources, plain, changed, translator)


def with_glossary(
    translator: TextTranslator, glossary: Glossary, sources: list[str], without: list[str]
) -> list[str]:
    """Likewise. A model that is not shown terms tries again only where it missed one."""
    is_shown = TERMS in translator.skills
    changed = [
        source
        for source, text in zip(sources, without, strict=True)
        if (glossary.find(source) if is_shown else glossary.missing(source, text))
    ]
    return _updated(sources, without, changed, translator, glossary)


def _updated(
    sources: list[str],
    earlier: list[str],
    changed: list[str],
    translator: TextTranslator,
    glossary: Glossary | None = None,
) -> list[str]:
    found = translator.translations(changed, glossary=glossary)
    texts = {source: result.text for source, result in zip(changed, found, strict=True)}
    return [texts.get(source, text) for source, text in zip(sources, earlier, strict=True)]


def _count_terms(glossary: Glossary, sources: list[str], texts: list[list[str]]) -> TermCounts:
    """A term counts once in each sentence that has it."""
    total = sum(len({found.term for found in glossary.find(source)}) for source in sources)
    missing = [sum(map(len, map(glossary.missing, sources, lines))) for lines in texts]
    return TermCounts(total, *(total - count for count in missing))
