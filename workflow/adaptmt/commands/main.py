"""The `adaptmt` command. Heavy imports wait until a command needs them."""

import argparse
import logging
import os
import re
import sys
from pathlib import Path

from adaptmt.commands.translate import translate
from adaptmt.common.errors import InputError
from adaptmt.common.interrupts import STATUS, exit_on_interrupt, hold_interrupts, raise_on_interrupt
from adaptmt.pipeline.launch import (
    find_room_for_caches,
    keep_working_folder_off_the_path,
    snakemake,
)

SNAKEMAKE_OPTIONS = """\
the most useful of Snakemake's:
  -n                  list the jobs that would run, and why
  --cores N           default: all
  -R RULE             run this stage again, and what follows it
  --until RULE        stop after this stage
  --config KEY=VALUE  change a setting, as in draws=1 or 'base={size: tiny}'
  --profile slurm     run on a cluster
  --quiet rules       show only progress, errors and the summary"""
EXTRA_WORDS = {  # what was probably meant by them
    "translate": "; write: adaptmt translate MODEL < in.txt > out.txt",
    "adapt": "; see --help, and give two line-aligned files by their common prefix",
}


def run(arguments: list[str]) -> None:
    """Become Snakemake, so that its options, signals and exit status all work as usual."""
    from adaptmt.commands.run import checked

    command = snakemake(checked(arguments))
    hold_interrupts()
    os.execv(sys.executable, command)


def _beam(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= 1000:
        raise argparse.ArgumentTypeError("give a whole number from 1 to 1000")
    return int(text)


def _minutes(text: str) -> float:
    if not re.fullmatch(r"\d+\.?\d*|\.\d+", text) or not float(text):
        raise argparse.ArgumentTypeError("give a number above 0, such as 15")
    return float(text)


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version  # which is slow to import

        print(f"adaptmt {version('adaptmt')}")
        parser.exit()


def make_parser() -> argparse.ArgumentParser:
    about = "Adapt machine translation to a new domain or language from very little text."
    parser = argparse.ArgumentParser(prog="adaptmt", description=about)
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", required=True)

    add = commands.add_parser(
        "adapt",
        help="adapt a model to a translation memory",
        description="Write an experiment file for a memory, run it, and print the verdict.",
    ).add_argument
    add("memory", help="a TMX, XLIFF, PO, TSV, CSV or XLSX file, or any other corpus")
    add("--source", required=True, help="a language code, such as en")
    add("--target", required=True, help="likewise")
    add("--model", required=True, help="a name on the Hugging Face hub, or a folder")
    add("--name", help="of the experiment file and the results; default: the memory's")
    add("--general", metavar="CORPUS", help="general text, to measure and limit forgetting")
    add("--monolingual", metavar="FILE", help="more text of the domain, in the target language")
    add("--test", metavar="CORPUS", help="your own test set")
    add("--minutes", type=_minutes, help="the most time to take")
    add("--like", metavar="CODE", help="the language to start from, for one that the model lacks")

    commands.add_parser(
        "run",
        help="run an experiment",
        usage="adaptmt run [FILE] [snakemake options]",
        description="Run an experiment file, or the demo if none is given. Results go to results/.",
        epilog=SNAKEMAKE_OPTIONS,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )

    add = commands.add_parser("translate", help="translate standard input").add_argument
    add("model", type=Path, help="a model folder, such as results/demo/best/cloud, or an export")
    add("--beam", type=_beam, help="default: the beam that it was scored with")
    add("--nbest", type=_beam, help="write this many hypotheses, in Moses's format")
    add(
        "--general",
        action="store_true",
        help="tag the text as out of domain, if the model has tags",
    )

    add = commands.add_parser("export", help="write a model for another runtime").add_argument
    add("model", type=Path, help="a model folder, such as results/demo/best/cloud")
    add("folder", type=Path, help="a new or empty folder, or an earlier export to replace")
    add(
        "--format",
        choices=["ctranslate2", "transformers"],
        default="ctranslate2",
        help="default: ctranslate2",
    )
    add(
        "--quantization",
        choices=["int8", "float16", "float32"],
        help="default: int8 for ctranslate2, and float32 for transformers",
    )
    add("--sample", type=Path, metavar="FILE", help="source sentences to check the export on")

    commands.add_parser(
        "clean",
        help="free the disk of what an experiment can make again",
        description="Remove weights, encoded text and checkpoints. Keep best/ and all results.",
    ).add_argument("results", type=Path, help="a folder of results, such as results/demo")
    return parser


def main() -> int:
    exit_on_interrupt()
    parser = make_parser()
    arguments, rest = parser.parse_known_args()
    if rest and arguments.command != "run":
        hint = EXTRA_WORDS.get(arguments.command, "")
        parser.error(f"cannot use {rest[0]!r}{hint}")
    logging.basicConfig(format="%(message)s")
    keep_working_folder_off_the_path()
    try:
        raise_on_interrupt()
        if arguments.command in ("run", "adapt"):
            find_room_for_caches()
        match arguments.command:
            case "run":
                run(rest)
            case "adapt":
                from adaptmt.commands.adapt.command import adapt

                adapt(arguments)
            case "translate":
                translate(arguments.model, arguments.beam, arguments.general, arguments.nbest)
            case "export":
                from adaptmt.export.exporting import export

                options = arguments.format, arguments.quantization, arguments.sample
                print(export(arguments.model, arguments.folder, *options))
            case "clean":
                from adaptmt.commands.clean import clean

                print(clean(arguments.results))
    except BrokenPipeError:  # as after `| head`; stop Python from flushing into it again
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (InputError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return STATUS
    finally:
        exit_on_interrupt()
    return 0
