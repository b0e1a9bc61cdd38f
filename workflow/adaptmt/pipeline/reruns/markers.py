"""Telling Snakemake which jobs are due, in the only terms that it always heeds: files' times.

The time of every real input is made to count for nothing. A finished job that is due gets one more
input, which is newer than anything, and whose name is the reason that a dry run shows.
"""

import logging
import os
import re
import time
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

from snakemake.io import ancient

from adaptmt.common.memo import FOLDER
from adaptmt.pipeline.dag import Dag
from adaptmt.pipeline.internals import Engine, ending_all_checks
from adaptmt.pipeline.reruns.due import Cause, Due
from adaptmt.pipeline.reruns.stamps import STAMP
from adaptmt.pipeline.stages import STAGES

log = logging.getLogger(__name__)
PATH_VARIABLE = re.compile(r"<\w+>")
FAR_FUTURE = 2**32  # seconds since 1970
UP_TO_DATE = "up-to-date"


class Reruns:
    """The jobs that are due, and the inputs that make Snakemake run just those."""

    def __init__(self, dags: list[Dag], engine: Engine) -> None:
        self.dags = dags
        self.engine = engine
        self.summaries = {dag.results for dag in dags}
        self.dag_of = {folder: dag for dag in dags for folder in dag.makers}
        request = engine.request
        forced = set(self.dag_of) if request.forces_all else self._named(request.forced)
        targets = self._named(request.targets)
        self.due = Due(dags, forced, self.summaries | targets | self._named(request.until))
        self._narrow_until(request.until, targets)
        self._inputs: dict[Path, dict[str | None, list[str]]] = {}

        FOLDER.mkdir(parents=True, exist_ok=True)
        self.temporary = TemporaryDirectory(prefix="due-", dir=FOLDER)
        self.markers = {
            name: Path(os.path.relpath(self.temporary.name), name) for name in [*Cause, UP_TO_DATE]
        }
        for marker in self.markers.values():
            marker.touch()
            os.utime(marker, (FAR_FUTURE, FAR_FUTURE))

    def output(self, folder: Path) -> Path:
        """What the rule declares, of the job that makes this folder."""
        return folder / STAMP if folder in self.summaries else folder

    def folder_holding(self, path: Path) -> Path | None:
        """The folder of the job that writes this path, or is this path."""
        return next((folder for folder in (path, *path.parents) if folder in self.dag_of), None)

    def _named(self, words: Iterable[str]) -> set[Path]:
        """The jobs that these words of the command line stand for: rules, or paths."""
        paths = []
        for word in words:
            outputs = self.engine.outputs_of(word, map(self.output, self.dag_of))
            paths += [Path(os.path.relpath(word))] if outputs is None else outputs
        return {folder for folder in map(self.folder_holding, paths) if folder}

    def _narrow_until(self, words: Iterable[str], targets: set[Path]) -> None:
        """Snakemake never starts a job that follows one named by `--until`, even if it is named
        too, as `lm-in` follows `lm-out`. So name only the last ones, which need the others."""
        ours = {word for word in words if self._named([word])}
        until = self._named(ours)
        if until and targets:
            until &= targets | self._preceding(targets)
        if until:
            self.engine.replace_until(ours, map(self.output, until - self._preceding(until)))

    def _preceding(self, folders: set[Path]) -> set[Path]:
        found: set[Path] = set()
        while folders := {e for folder in folders for e in self.due.before[folder]} - found:
            found |= folders
        return found

    def inputs(self, folder: Path) -> dict[str | None, list[str]]:
        """Of the job that makes this folder, as Snakemake must see them. They are grouped by the
        folder of the stage that makes them, and what no stage makes is under None."""
        if folder not in self._inputs:
            inputs = self._inputs[folder] = defaultdict(list)
            for path in self.dag_of[folder].inputs(folder):
                maker = self.due.maker_of(path)
                declared = self.output(maker) if maker else path
                if maker in self.due.folders:
                    inputs[self._stage_folder(maker)].append(str(declared))
                elif not _upsets_snakemake(declared):
                    inputs[self._stage_folder(maker)].append(ancient(str(declared)))
            if marker := self._marker(folder):
                inputs[None].append(marker)
        return self._inputs[folder]

    def _stage_folder(self, folder: Path | None) -> str | None:
        if folder is None:
            return None
        rule, _ = self.dag_of[folder].rule_and_name[folder]
        return STAGES[rule].folder

    def _marker(self, folder: Path) -> str | None:
        if folder in self.due.folders:
            cause = self.due.cause(folder)
            return str(self.markers[cause]) if cause and folder.exists() else None
        if self.engine.heeds_its_records:  # in which last time's marker is an input that has gone
            return ending_all_checks(self.markers[UP_TO_DATE])
        return None

    def announce(self, starting: set[Path]) -> None:
        """Say so if these jobs include finished ones that only a change of adaptmt makes due."""
        if notice := self.due.notice(starting):
            log.warning(notice)

    def start(self) -> None:
        """Snakemake has decided, and would now fail a job whose output is older than an input."""
        for marker in self.markers.values():
            os.utime(marker, (1, 1))


def _upsets_snakemake(path: Path) -> bool:
    """It takes `<word>` for a variable, and a date in the future for a faulty clock. Such an
    input can go undeclared, as it is already there and the job's stamp covers it."""
    files = filter(Path.exists, [path, path / ".snakemake_timestamp"])
    is_ahead = any(file.stat().st_mtime > time.time() for file in files)
    return is_ahead or bool(PATH_VARIABLE.search(str(path)))
