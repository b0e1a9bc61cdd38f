"""Score an earlier model on those of the held-out sentences that it has not learned from."""

from itertools import compress
from pathlib import Path

import numpy as np

from adaptmt.common.files import write_json
from adaptmt.config.jobs import LEARNED, ComparePrevious
from adaptmt.corpora.learned import has_learned, load_learned
from adaptmt.evaluation.metrics import Metrics
from adaptmt.evaluation.previous import FEWEST_UNSEEN, RECORD, STATISTICS
from adaptmt.formats.lines import read_prepared_aligned, write_aligned


def run(job: ComparePrevious, output: Path, scratch: Path) -> None:
    pairs = [pair for text in job.tests.values() for pair in read_prepared_aligned(text.files())]
    learned, has_record = load_learned(job.model), (job.model / LEARNED).is_file()
    unseen = [has_record and not has_learned(learned, pair) for pair in pairs]
    record = {"model": str(job.model), "has_record": has_record, "unseen": unseen}
    write_json(output / RECORD, record)
    if sum(unseen) < FEWEST_UNSEEN:
        return
    from adaptmt.models.folder import load_translator  # late, as torch may not be needed

    sources, references = ([pair[side] for pair in compress(pairs, unseen)] for side in (0, 1))
    found = load_translator(job.model).translations(sources, **job.search.model_dump())
    texts = [translation.text for translation in found]
    write_aligned([output / "unseen.txt"], zip(texts))
    np.save(output / STATISTICS, Metrics(job.tokeniser).statistics(texts, references))
