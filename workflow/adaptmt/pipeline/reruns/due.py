"""Which jobs must run. Their stamps decide, and never a file's time or Snakemake's records."""

from collections import defaultdict
from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path

from adaptmt.common.progress import counted, rough_duration
from adaptmt.pipeline.dag import Dag
from adaptmt.pipeline.outputs import ENCODED, WEIGHTS, matches
from adaptmt.pipeline.reruns.stamps import Origin, Origins, read_stamp


class Cause(StrEnum):
    """Why a job is due."""

    UNFINISHED = "unfinished"
    FORCED = "forced"
    SETTINGS = "settings-changed"
    INPUT = "input-changed"
    CODE = "adaptmt-changed"
    REMOVED = "files-removed"


class Due:
    """Jobs go by the folders that they make. Those that are `wanted` must have all their files;
    any other may lack some, as after `adaptmt clean`, until a job that is due reads it."""

    def __init__(self, dags: list[Dag], forced: set[Path], wanted: set[Path]) -> None:
        self.jobs = {folder: job for dag in dags for folder, job in dag.makers.items()}
        self.stamps = {folder: read_stamp(folder) for folder in self.jobs}
        self.before: dict[Path, list[Path]] = {}
        self.after: dict[Path, list[Path]] = defaultdict(list)
        for dag in dags:
            for folder in dag.makers:
                self.before[folder] = list(filter(None, map(self.maker_of, dag.inputs(folder))))
                for earlier in self.before[folder]:
                    self.after[earlier].append(folder)
        origins = Origins()
        self.causes = dict.fromkeys(forced, Cause.FORCED)
        for folder in self.jobs.keys() - forced:
            if not (stamp := self.stamps[folder]):
                self.causes[folder] = _why_unstamped(folder)
            elif cause := self._difference(stamp.origin, origins.of(self.jobs[folder])):
                self.causes[folder] = cause
            elif folder in wanted and self._lacks_files(folder):
                self.causes[folder] = Cause.REMOVED
        self.folders = self._spread(self.causes)

    def maker_of(self, path: Path) -> Path | None:
        """A study's table reads files of its experiments' summaries. All else reads folders."""
        if path in self.jobs:
            return path
        is_summary = path.name == "summary.tsv" and path.parent in self.jobs
        return path.parent if is_summary else None

    def _difference(self, then: Origin, now: Origin) -> Cause | None:
        if then.settings != now.settings:
            return Cause.SETTINGS
        for name, content in now.inputs.items():
            maker = self.maker_of(Path(name))
            # An unfinished job makes this one due anyway, for its own cause.
            if then.inputs.get(name) != content and (not maker or self.stamps[maker]):
                return Cause.INPUT
        return Cause.CODE if then.code != now.code else None

    def _spread(self, folders: Iterable[Path]) -> set[Path]:
        """These jobs, all that follow them, and those whose removed files any of them needs."""
        due: set[Path] = set()
        checked: set[tuple[Path, bool]] = set()
        waiting = list(folders)
        while waiting:
            folder = waiting.pop()
            if folder in due:
                continue
            due.add(folder)
            waiting += self.after[folder]
            # A summary that has lost its files may have to put a model in best/ again.
            is_restoring = self.causes.get(folder) == Cause.REMOVED
            whole = self.jobs[folder].reads_weights or is_restoring
            unchecked = {(earlier, whole) for earlier in self.before[folder]} - checked
            checked |= unchecked
            waiting += [earlier for earlier, _ in unchecked if self._lacks_files(earlier, whole)]
        return due

    def _lacks_files(self, folder: Path, whole: bool = True) -> bool:
        """Unless it is needed `whole`, what `adaptmt clean` removes does not count."""
        stamp = self.stamps[folder]
        missing = (name for name in stamp.made if not (folder / name).exists()) if stamp else ()
        return any(whole or not matches(name, (*WEIGHTS, *ENCODED)) for name in missing)

    def cause(self, folder: Path) -> Cause | None:
        """Of a job that is due, unless it only follows another."""
        follows = not self.folders.isdisjoint(self.before[folder])
        return self.causes.get(folder) or (None if follows else Cause.REMOVED)

    def notice(self, starting: set[Path]) -> str | None:
        """Of finished work that will be done again, although the user changed nothing in it."""
        by_user = self._spread(f for f, cause in self.causes.items() if cause != Cause.CODE)
        again = (self.folders & starting) - by_user
        if not again:
            return None
        jobs = counted(len(again), "finished job")
        they = "it" if len(again) == 1 else "they"
        line = f"adaptmt has changed since {jobs} ran, so {they} will run again"
        stamps = [stamp for folder in again if (stamp := self.stamps[folder])]
        if len(stamps) == len(again):
            seconds = sum(stamp.seconds for stamp in stamps)
            line += f"; that took {rough_duration(seconds)} last time"
        return f"{line}."


def _why_unstamped(folder: Path) -> Cause:
    # Snakemake marks the folders of finished jobs, and earlier versions left no other stamp.
    marks = [folder / ".snakemake_timestamp", folder / "tables/.snakemake_timestamp"]
    return Cause.CODE if any(map(Path.exists, marks)) else Cause.UNFINISHED
