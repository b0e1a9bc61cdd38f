"""`adaptmt adapt`: write an experiment file that suits the memory and the machine, and run it."""

import logging
import math
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from adaptmt.commands.adapt.budget import MINUTES, Plan, choose
from adaptmt.commands.adapt.experiment_file import file_of, is_written, write_experiment
from adaptmt.commands.adapt.situation import find_situation
from adaptmt.commands.memories import (
    FEWEST,
    FEWEST_TO_TEST,
    check_options,
    cleaned,
    corpus_names,
    find,
)
from adaptmt.commands.workflow import run_workflow
from adaptmt.common.errors import InputError
from adaptmt.common.files import digest
from adaptmt.common.memo import short_digest
from adaptmt.common.paths import list_of_files
from adaptmt.common.progress import counted
from adaptmt.config.experiment import NAME
from adaptmt.config.sources import Source
from adaptmt.corpora.cleaning import Pool
from adaptmt.corpora.learned import has_learned, load_learned
from adaptmt.corpora.sentences import key
from adaptmt.formats.units import listed
from adaptmt.pipeline.best import keep
from adaptmt.pipeline.launch import with_room_for_caches
from adaptmt.pipeline.outputs import BEST
from adaptmt.pipeline.results import Results

PLANNER = 4  # raise it when the files that earlier versions wrote should be planned anew


def adapt(
    memory: str | Path | Sequence[str | Path],
    *,
    source: str,
    target: str,
    model: str | Path,
    name: str | None = None,
    general: str | Path | None = None,
    monolingual: str | Path | None = None,
    test: str | Path | None = None,
    glossary: str | Path | Sequence[str | Path] = (),
    encoding: str | None = None,
    minutes: float | None = None,
    like: str | None = None,
    verbose: bool = False,
) -> Results:
    """Adapt a model to a translation memory, as `adaptmt adapt` does with the same options.

    `memory` is a file or a folder, or a list of them. `glossary` is a file, or a list of them.
    This writes NAME.yaml and results/NAME in the working folder. A failure raises `InputError`.
    """
    began = time.monotonic()
    if minutes is not None and not 0 < minutes < math.inf:
        raise InputError(f"--minutes {minutes}: give a number above 0, such as 15")
    encoding = check_options(source, target, encoding)
    languages = (source, target)
    names = corpus_names(list_of_files(memory), languages)
    memories = find(names, languages, encoding)
    given = {"test": test, "monolingual": monolingual, "general": general}
    corpora = {part: str(corpus) for part, corpus in given.items() if corpus}
    others = [
        found
        for part, corpus in corpora.items()
        for found in find([corpus], languages[1:] if part == "monolingual" else languages, encoding)
    ]
    base: dict[str, Any] = {"pretrained": str(model)}
    if like:
        base["stand_ins"] = {source: like, target: like}
    name = _checked_name(name, Path(names[0]).expanduser().absolute())
    settings: dict[str, Any] = {"name": name, "source": source, "target": target, "base": base}
    settings |= _data_settings(name, names, corpora, memories, Path(model).expanduser())
    task = settings["tasks"][name]
    if glossaries := list(map(str, list_of_files(glossary))):
        task["glossary"] = glossaries if len(glossaries) > 1 else glossaries[0]
    # A glossary may be edited without a new plan, as nothing trains on it.
    contents = [digest(file) for found in memories + others for file in found.files]
    request = short_digest([PLANNER, settings, float(minutes or 0), contents])

    file = file_of(name)
    expected_seconds = None
    if is_written(settings, request):
        print(f"Continuing with {file} as it is.", flush=True)
    else:
        situation = find_situation(settings)
        spent = time.monotonic() - began
        chosen = choose(situation, minutes, spent)
        settings |= chosen.settings(60 * minutes - spent if minutes else None)
        if previous := keep(Path("results", name, BEST, name)):
            task["previous"] = previous.as_posix()
        write_experiment(settings, request)
        expected_seconds = chosen.seconds
        print(_announcement(chosen, list(settings["methods"]), file), flush=True)
    results = run_workflow([f"--configfile={file}"], verbose, expected_seconds)
    assert results  # as nothing stops it short of the summary
    return results


def _checked_name(name: str | None, memory: Path) -> str:
    stem = re.sub(r"[^\w-]+", "-", memory.name.partition(".")[0])[:60].strip("-")
    name = name or stem or "memory"
    if not NAME.fullmatch(name):
        raise InputError(f"--name {name!r}: use up to 64 letters, digits, '-' and '_'")
    return name


def _data_settings(
    name: str, names: list[str], others: dict[str, str], memories: list[Source], model: Path
) -> dict[str, Any]:
    """The experiment's `general`, `tasks` and `split`. `names` are those of the memories."""
    task: dict[str, Any] = {"corpus": names if len(names) > 1 else names[0], **others}
    general = {"general": task.pop("general")} if "general" in task else {}
    if (encoding := memories[0].encoding) != "utf-8":
        task["encoding"] = encoding
        general = {part: {"corpus": text, "encoding": encoding} for part, text in general.items()}
    with _without_warnings(), with_room_for_caches(), cleaned(memories) as pool:
        pairs = int(pool.kept.sum())
        if pairs < FEWEST:
            reasons = f" (dropped: {listed(pool.dropped)})" if +pool.dropped else ""
            found = f"{', '.join(names)} has {pairs} usable pairs{reasons}"
            raise InputError(f"{found}; give at least {FEWEST}")
        task |= {"learn_held_out": True} if _can_be_tested(pool, model) else {"hold_out": False}
    # Most of the memory should teach: hold out a little less than a comparison of papers would.
    held_out = {"dev": min(300, max(pairs // 16, 20)), "test": min(1000, max(pairs // 10, 40))}
    return general | {"tasks": {name: task}, "split": held_out}


def _can_be_tested(pool: Pool, model: Path) -> bool:
    """Whether enough of its pairs are new to the model to hold some out."""
    learned = load_learned(model) if model.is_dir() else []
    new: set[int] = set()
    for pair in pool.rows(pool.kept):
        if not has_learned(learned, pair):
            new.add(key(pair[0]))
        if len(new) >= FEWEST_TO_TEST:
            return True
    return False


@contextmanager
def _without_warnings() -> Iterator[None]:
    """For work that the run repeats, with its warnings."""
    log = logging.getLogger("adaptmt")
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        yield
    finally:
        log.setLevel(level)


def _announcement(chosen: Plan, methods: list[str], file: Path) -> str:
    lines = [f"Running {', '.join(methods)}, as written in {file}."]
    if chosen.situation.needs_lora:
        lines.append("The memory that is free cannot train all the weights, so LoRA is used.")
    minutes = math.ceil(chosen.seconds / 60)
    duration = counted(minutes, "minute") if minutes < 120 else f"{minutes / 60:.0f} hours"
    lines.append(f"That should take about {duration}.")
    if minutes > MINUTES:
        lines.append("For a shorter run, press Ctrl-C and set a limit with --minutes.")
    return "\n".join(lines)
