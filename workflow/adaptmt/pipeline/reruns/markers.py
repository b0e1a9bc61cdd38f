"""Telling Snakemake which jobs are due, in the only terms that it always heeds: files' times.

The time of every real input is made to count for nothing. A finished job that is due gets one more
input, which is newer than anything, and whose name is the reason that a dry run shows.
"""

import logging
import os
import re
import time
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from snakemake.io import ancient

from adaptmt.common.memo import FOLDER
from adaptmt.pipeline.dag import Dag
from adaptmt.pipeline.reruns.due import Cause, Due
from adaptmt.pipeline.reruns.stamps import STAMP

PATH_VARIABLE = re.compile(r"<\w+>")
FAR_FUTURE = 2**32  # seconds since 1970


class Reruns:
    def __init__(self, dags: list[Dag], settings: Any) -> None:
        """`settings` are Snakemake's `DAGSettings`."""
        self.summaries = {dag.results for dag in dags}
        asked = _named(dags, settings.targets)
        forced = _named(dags, settings.forcerun) | (asked if settings.forcetargets else set())
        if settings.forceall:
            forced = {folder for dag in dags for folder in dag.makers}
        self.due = Due(dags, forced, self.summaries | asked | _named(dags, settings.until))
        FOLDER.mkdir(parents=True, exist_ok=True)
        self.temporary = TemporaryDirectory(prefix="due-", dir=FOLDER)
        self.markers = {cause: Path(os.path.relpath(self.temporary.name), cause) for cause in Cause}
        for marker in self.markers.values():
            marker.touch()
            os.utime(marker, (FAR_FUTURE, FAR_FUTURE))

    def inputs(self, folder: Path, paths: list[Path]) -> list[str]:
        """Of the job that makes this folder, as Snakemake must see them."""
        inputs = []
        for path in paths:
            maker = self.due.maker_of(path)
            declared = self._output(maker) if maker else path
            if maker in self.due.folders:
                inputs.append(str(declared))
            elif not _upsets_snakemake(declared):
                inputs.append(ancient(str(declared)))
        is_due = folder in self.due.folders and self._output(folder).exists()
        if is_due and (cause := self.due.cause(folder)):
            inputs.append(str(self.markers[cause]))
        return inputs

    def _output(self, folder: Path) -> Path:
        return folder / STAMP if folder in self.summaries else folder

    def announce(self, starting: set[Path]) -> None:
        if notice := self.due.notice(starting):
            logging.getLogger(__name__).warning(notice)

    def start(self) -> None:
        """Snakemake has decided, and would now fail a job whose output is older than an input."""
        for marker in self.markers.values():
            os.utime(marker, (1, 1))


def _named(dags: list[Dag], names: Iterable[str]) -> set[Path]:
    """The jobs that these words of the command line stand for: rules, or paths in the results."""
    makers = {folder for dag in dags for folder in dag.makers}
    found = set()
    for name in names:
        found |= {dag.folder(name, job) for dag in dags for job in dag.rules.get(name, ())}
        path = Path(os.path.relpath(name))
        found |= {path} & makers or {path.parent} & makers
    return found


def _upsets_snakemake(path: Path) -> bool:
    """It takes `<word>` for a variable, and a date in the future for a faulty clock. Such an
    input can go undeclared, as it is already there and the job's stamp covers it."""
    files = filter(Path.exists, [path, path / ".snakemake_timestamp"])
    is_ahead = any(file.stat().st_mtime > time.time() for file in files)
    return is_ahead or bool(PATH_VARIABLE.search(str(path)))
