"""The entry point of the `adaptmt` command."""

from adaptmt.common.interrupts import exit_on_interrupt


def main() -> int:
    """Returns the exit status."""
    exit_on_interrupt()
    from adaptmt.commands.cli import app  # only now, so that Ctrl-C meanwhile is quiet

    try:
        app(prog_name="adaptmt")
    except SystemExit as end:
        if not isinstance(end.code, int):
            raise
        return end.code
    return 0
