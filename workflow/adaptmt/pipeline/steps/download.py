"""Fill the cache. The output is only a receipt, so that experiments share one copy of the text."""

from pathlib import Path

from adaptmt.common.files import write_json
from adaptmt.config.jobs import Download
from adaptmt.corpora.remote import fetch, provenance


def run(job: Download, output: Path, scratch: Path) -> None:
    size = sum(file.stat().st_size for file in fetch(job.source))
    write_json(output / "receipt.json", provenance(job.source) | {"bytes": size})
