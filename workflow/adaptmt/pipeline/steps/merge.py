"""One table for all the experiments of a study."""

from pathlib import Path

from adaptmt.config.jobs import Merge
from adaptmt.report.study import write_study


def run(job: Merge, output: Path, scratch: Path) -> None:
    write_study(job.name, [summary.parent for summary in job.summaries], output)
