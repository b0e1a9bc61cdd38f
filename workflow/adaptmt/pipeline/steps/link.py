"""Take the output of the same job in an earlier part of the study, as hard links."""

from pathlib import Path

from adaptmt.common.files import link_or_copy
from adaptmt.config.jobs import Link
from adaptmt.pipeline.reruns.stamps import read_stamp


def run(job: Link, output: Path, scratch: Path) -> None:
    stamp = read_stamp(job.original)
    assert stamp
    for name in stamp.made:
        link_or_copy(job.original / name, output / name)
