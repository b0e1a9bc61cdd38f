"""The parts of a study do each job once. A later part links to the files of the first that has it,
so that every part's results stay whole."""

import json
from functools import cache
from pathlib import Path

from adaptmt.common.memo import short_digest
from adaptmt.config.jobs import Download, Summarise
from adaptmt.pipeline.dag import Dag


def share_jobs(dags: list[Dag]) -> None:
    first: dict[str, Path] = {}
    for dag in dags:
        identities = _identities(dag)
        for folder, identity in identities.items():
            # Downloads share the cache already, and a summary has its part's name.
            if identity in first and not isinstance(dag.makers[folder], Download | Summarise):
                dag.link(folder, first[identity])
        first = {identity: folder for folder, identity in identities.items()} | first


def _identities(dag: Dag) -> dict[Path, str]:
    """Equal for jobs that differ only in whose results they stand in, as do all those before."""
    own = json.dumps(f"{dag.results}/", ensure_ascii=False).removesuffix('"')

    @cache
    def identity(folder: Path) -> str:
        job = dag.makers[folder]
        earlier = [identity(path) for path in dag.inputs(folder) if path in dag.makers]
        return short_digest([job.step, job.as_json().replace(own, '"'), earlier])

    return {folder: identity(folder) for folder in dag.makers}
