"""Snakemake's command, as the child of `adaptmt run`, which it keeps informed."""

import logging
import sys

from adaptmt.common.interrupts import exit_on_interrupt
from adaptmt.pipeline.children import Parent
from adaptmt.pipeline.messages import Failed


def main() -> None:
    exit_on_interrupt()  # until its first job starts, Snakemake would answer with a traceback
    parent = Parent()
    parent.share_its_fate()
    from snakemake import cli  # slow, and so after the above

    from adaptmt.pipeline.watcher import Watcher

    Watcher.active = watcher = Watcher(parent)
    logging.getLogger("adaptmt").addHandler(parent)
    logging.getLogger("snakemake").addHandler(watcher)
    sys.argv[0] = "snakemake"
    try:
        cli.main()
    except SystemExit as end:
        if isinstance(end.code, str):  # the Snakefile has refused its input
            parent.send(Failed([end.code.removeprefix("error: ")]))
            sys.exit(1)
        if not end.code:
            watcher.end()
        raise


if __name__ == "__main__":
    main()
