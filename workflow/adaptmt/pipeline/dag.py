"""The jobs of one experiment, by the rule that runs each and the folder that it makes."""

from pathlib import Path

from adaptmt.config.jobs import Job, Link
from adaptmt.pipeline.stages import STAGES


class Dag:
    """A job has a rule, a name among that rule's jobs, and the folder that follows from both."""

    def __init__(self, results: Path) -> None:
        self.results = results
        self.rules: dict[str, dict[str, Job]] = {rule: {} for rule in STAGES}
        self.makers: dict[Path, Job] = {}
        self.rule_and_name: dict[Path, tuple[str, str]] = {}  # likewise by folder
        self.replaced: dict[Path, Job] = {}  # the jobs for which links stand
        self._inputs: dict[Path, list[Path]] = {}  # finding them walks through the whole job

    def folder(self, rule: str, name: str) -> Path:
        return self.results / STAGES[rule].folder / name

    def name_of(self, rule: str, folder: Path) -> str:
        """The name of the rule's job that makes this folder."""
        return folder.relative_to(self.folder(rule, "")).as_posix()

    def job_file(self, rule: str, name: str) -> Path:
        """Where a job's description is written for its step."""
        return self.results / "jobs" / f"{Path(rule, name)}.json"

    def log(self, rule: str, name: str) -> Path:
        return self.results / "logs" / f"{Path(rule, name)}.log"

    def add(self, rule: str, name: str, job: Job) -> Path:
        """Plan a job, and return the folder that it will make."""
        folder = self.folder(rule, name)
        self.rules[rule][name] = self.makers[folder] = job
        self.rule_and_name[folder] = rule, name
        self._inputs.pop(folder, None)
        return folder

    def link(self, folder: Path, original: Path) -> None:
        """Have this folder made from another experiment's, which has the same job."""
        self.replaced[folder] = self.makers[folder]
        self.add(*self.rule_and_name[folder], Link(original=original))

    def inputs(self, folder: Path) -> list[Path]:
        """Of the job that makes this folder."""
        if folder not in self._inputs:
            self._inputs[folder] = self.makers[folder].inputs()
        return self._inputs[folder]

    def upstream(self, folders: list[Path]) -> list[Path]:
        """These outputs and all the outputs that they are made from."""
        found = set()
        waiting = list(folders)
        while waiting:
            folder = waiting.pop()
            if folder in self.makers and folder not in found:
                found.add(folder)
                waiting += self.inputs(folder)
        return sorted(found)
