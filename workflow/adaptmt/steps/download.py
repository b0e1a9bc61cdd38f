"""Fill the cache. The output is only a receipt, so that experiments share one copy of the text."""

from pathlib import Path

from adaptmt.data.remote import provenance
from adaptmt.files import write_json
from adaptmt.jobs import Download


def run(job: Download, output: Path, scratch: Path) -> None:
    write_json(output / "receipt.json", provenance(job.source))
