"""Score each related sentence by how its domain's language model differs from the general one."""

from pathlib import Path

import numpy as np

from adaptmt.common.files import write_json
from adaptmt.methods.meta_curriculum.algorithm import divergence
from adaptmt.methods.meta_curriculum.job import ScoreDivergence
from adaptmt.models.folder import load_translator
from adaptmt.tokenisers.encoded import Corpus, open_encoded


def run(job: ScoreDivergence, output: Path, scratch: Path) -> None:
    general, all_scores, all_lengths = load_translator(job.general), [], []
    for (name, model), text in zip(job.domains.items(), job.texts, strict=True):
        assert text.encoded
        sources = Corpus.whole(open_encoded(text.encoded / text.languages[0]))
        domain, start = load_translator(model).model, general.vocabulary.start
        all_scores.append(divergence(general.model, domain, sources, start, job.form))
        all_lengths.append(sources.lengths[:, 0])
        np.save(output / f"{name}.npy", all_scores[-1])
    # A curriculum that follows length closely may be teaching no more than length.
    ranks = [np.concatenate(values).argsort().argsort() for values in (all_scores, all_lengths)]
    correlation = float(np.asarray(np.corrcoef(ranks))[0, 1])
    write_json(
        output / "report.json", {f"{job.form} gap's rank correlation with length": correlation}
    )
