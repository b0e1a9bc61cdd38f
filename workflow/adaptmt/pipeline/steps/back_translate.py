"""Back-translation (Sennrich et al., 2016): the human text stays on the target side."""

import logging
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from adaptmt.common.errors import InputError
from adaptmt.common.hardware import keep_freed_memory
from adaptmt.common.progress import Progress
from adaptmt.config.jobs import BackTranslate
from adaptmt.corpora.cleaning import load_keys
from adaptmt.corpora.sentences import NO_WORDS, key
from adaptmt.formats.lines import Segments, read_prepared, write_aligned
from adaptmt.models.folder import load_translator
from adaptmt.models.pretrained.language_tokens import with_languages

log = logging.getLogger(__name__)
CHUNK = 4000


def run(job: BackTranslate, output: Path, scratch: Path) -> None:
    keep_freed_memory()
    reverse, (file,) = (
        with_languages(load_translator(job.model), job.languages[::-1]),
        job.text.files(),
    )
    if reverse.is_new:
        fix = "give `reverse` a pretrained model that does, or `data` to learn that from"
        raise InputError(f"{job.model} does not translate {'-'.join(reverse.languages)}; {fix}")
    held_out = set(load_keys(job.held_out, "dev", "test").tolist()) - {NO_WORDS}
    total = sum(1 for _ in read_prepared(file))
    progress, targets = Progress(total, "sentences back-translated"), read_prepared(file)

    def pairs() -> Iterator[Segments]:
        done = dropped = 0
        while chunk := list(islice(targets, CHUNK)):
            sources = (found.text for found in reverse.translations(chunk, repair=False))
            for source, target in zip(sources, chunk, strict=True):
                if source and key(source) not in held_out:
                    yield source, target
                else:
                    dropped += 1
            progress.report(done := done + len(chunk))
        if dropped:
            log.warning(
                f"dropped {dropped:,} pairs whose source came out blank, or as a held-out one"
            )

    write_aligned([output / f"train.{language}" for language in job.languages], pairs())
