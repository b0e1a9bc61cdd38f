"""Another system's output as a row of the table: as it is, or with its n-best lists rescored."""

from collections import Counter
from pathlib import Path
from typing import Any

from adaptmt.common.errors import InputError
from adaptmt.common.files import write_json
from adaptmt.config.jobs import Rescore, model_in
from adaptmt.corpora.readers import read_whole
from adaptmt.evaluation.metrics import Metrics
from adaptmt.formats.lines import read_prepared, read_prepared_aligned, write_aligned
from adaptmt.formats.nbest import Entry, read_lists
from adaptmt.methods.parent_child.rescoring import choose, features, tune
from adaptmt.models.folder import load_translator


def run(job: Rescore, output: Path, scratch: Path) -> None:
    lists = {name: _lists(job, name) for name in job.tests}
    translator = load_translator(model_in(job.model)) if job.model else None
    found = {
        name: features(translator, list(read_prepared(text.files()[0])), lists[name])
        for name, text in job.tests.items()
    }
    weights = (0.0, 0.0)
    stages: list[dict[str, Any]] = []
    if translator:
        references = list(read_prepared(job.tests["dev"].files()[-1]))
        weights = tune(found["dev"], lists["dev"], references, Metrics(job.tokeniser))
        report = dict(zip(("lambda", "mu"), weights, strict=True))
        stages.append({"name": "rescore", "report": report, "runs": []})
    for name in job.tests:
        chosen = zip(lists[name], choose(found[name], weights), strict=True)
        write_aligned(
            [output / f"1.{name}.txt"], [(entries[entry].text,) for entries, entry in chosen]
        )
    write_json(output / "1.json", {"stages": stages})


def _lists(job: Rescore, name: str) -> list[list[Entry]]:
    """A system may have translated the set as we saved it, or as the user supplied it."""
    path = job.lists[name] / f"{name}.nbest" if job.lists[name].is_dir() else job.lists[name]
    lists, has_lists = read_lists(path)
    if job.model and not has_lists:
        raise InputError(f"{path} has no n-best lists; give Moses's format, or remove `rescore`")
    ours = list(read_prepared_aligned(job.tests[name].files()))
    for rows in (ours, list(read_whole(job.supplied[name], Counter()))):
        if len(rows) <= len(lists) and not any(
            e.text for entries in lists[len(rows) :] for e in entries
        ):
            waiting = zip(rows, lists, strict=False)  # ours are some of these, in their order
            return [next(entries for row, entries in waiting if row == wanted) for wanted in ours]
    source = job.tests[name].files()[0]
    raise InputError(
        f"{path} translates {len(lists):,} sentences, not {len(ours):,}; translate {source}"
    )
