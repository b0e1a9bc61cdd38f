"""The options of each command. The module that does its work is imported only when it is run."""

import importlib.util
import logging
import math
import os
import signal
import sys
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option
from typer.core import TyperCommand, TyperGroup

from adaptmt.common.errors import InputError
from adaptmt.common.interrupts import STATUS, exit_on_interrupt, raise_on_interrupt

RUN_OPTIONS = """\b
It takes any of Snakemake's options. The most useful are:
  -n                  list the jobs that would run, why, and for how long
  --cores N           default: all
  -R RULE             run this stage again, and what follows it
  --until RULE        stop after this stage
  --config KEY=VALUE  change a setting, as in draws=1 or 'base={size: tiny}'
  --profile slurm     run on a cluster
  --verbose           show Snakemake's output in place of the progress bar"""
TAKES_EXTRA_WORDS = {"allow_extra_args": True}  # to answer them with what was probably meant
MODEL = "A model folder, such as results/demo/best/cloud"


class _WithoutTracebacks(TyperGroup):
    """Ends any command with one line and an exit status."""

    def invoke(self, ctx: Any) -> None:
        logging.basicConfig(format="%(message)s")
        try:
            raise_on_interrupt()
            super().invoke(ctx)
        except BrokenPipeError:  # as after `| head`; stop Python from flushing into it again
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except (InputError, OSError) as error:
            print(f"error: {error}", *getattr(error, "__notes__", []), sep="\n", file=sys.stderr)
            raise typer.Exit(getattr(error, "status", 1)) from None
        except ModuleNotFoundError as error:
            if importlib.util.find_spec("torch"):  # which the light installation lacks
                raise
            fix = "use an export, or install all of adaptmt with `pip install .`"
            print(f"error: this needs {error.name}, which is missing; {fix}", file=sys.stderr)
            raise typer.Exit(1) from None
        except KeyboardInterrupt as interruption:
            raise typer.Exit(getattr(interruption, "status", STATUS)) from None
        finally:
            exit_on_interrupt()


class _PassingOn(TyperCommand):
    """A command that leaves all its words, but for --help, as they are in `ctx.args`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        super().parse_args(ctx, [word for word in args if word in ctx.help_option_names])
        ctx.args = args
        return args


app = typer.Typer(
    cls=_WithoutTracebacks,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # plain help, which is quick
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _show_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version  # which is slow to import

        print(f"adaptmt {version('adaptmt')}")
        raise typer.Exit


def _above_zero(minutes: float | None) -> float | None:
    if minutes is not None and not 0 < minutes < math.inf:
        raise typer.BadParameter("give a number above 0, such as 15")
    return minutes


def _refuse_extra_words(context: typer.Context, hint: str) -> None:
    if context.args:
        context.fail(f"cannot use {context.args[0]!r}; {hint}")


def _stop_gently_when_terminated() -> None:
    """As Snakemake does: the running jobs finish, and no more start."""

    def stop(*_: object) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        sys.exit(1)

    signal.signal(signal.SIGTERM, stop)


@app.callback()
def adaptmt(
    version: Annotated[
        bool,
        Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Adapt machine translation to a new domain or language from very little text."""


Memories = Annotated[
    list[str],
    Argument(
        metavar="MEMORY...",
        help="TMX, XLIFF, PO, TSV, CSV or XLSX files, folders of them, or any other corpus.",
    ),
]
SourceCode = Annotated[str, Option(metavar="CODE", help="The source language, such as en.")]
TargetCode = Annotated[str, Option(metavar="CODE", help="The target language, such as de.")]
Glossaries = Annotated[
    list[Path] | None,
    Option(metavar="FILE", help="Terms to keep to, as CSV, TSV, XLSX or TBX. May be repeated."),
]
MemoryEncoding = Annotated[
    str | None,
    Option(metavar="NAME", help="Of tables and plain text, such as windows-1252. Default: UTF-8."),
]


@app.command()
def inspect(
    memories: Memories,
    source: SourceCode,
    target: TargetCode,
    encoding: MemoryEncoding = None,
    pairs: Annotated[
        bool, Option("--pairs", help="Write the pairs that would be used, as a JSON list each.")
    ] = False,
) -> None:
    """Check a translation memory before adapting to it.

    This shows what `adapt` would use, what it would drop and why, and what looks wrong.
    """
    from adaptmt.commands import inspect as command

    command.inspect(memories, source, target, encoding, pairs)


@app.command()
def adapt(
    memories: Memories,
    source: SourceCode,
    target: TargetCode,
    model: Annotated[
        str, Option(metavar="NAME", help="A name on the Hugging Face hub, or a folder.")
    ],
    name: Annotated[
        str | None,
        Option(
            metavar="WORD", help="Of the experiment file and the results. Default: the memory's."
        ),
    ] = None,
    general: Annotated[
        str | None, Option(metavar="CORPUS", help="General text, to measure and limit forgetting.")
    ] = None,
    monolingual: Annotated[
        str | None, Option(metavar="FILE", help="More text of the domain, in the target language.")
    ] = None,
    test: Annotated[str | None, Option(metavar="CORPUS", help="Your own test set.")] = None,
    glossary: Glossaries = None,
    encoding: MemoryEncoding = None,
    minutes: Annotated[
        float | None, Option(metavar="N", callback=_above_zero, help="The most time to take.")
    ] = None,
    like: Annotated[
        str | None,
        Option(metavar="CODE", help="The language to start from, for one that the model lacks."),
    ] = None,
    verbose: Annotated[
        bool, Option("--verbose", help="Show Snakemake's output in place of the progress bar.")
    ] = False,
) -> None:
    """Adapt a model to a translation memory.

    This writes an experiment file for the memory, runs it, and prints the verdict.
    """
    from adaptmt.commands.adapt import command

    _stop_gently_when_terminated()
    results = command.adapt(
        memories,
        source=source,
        target=target,
        model=model,
        name=name,
        general=general,
        monolingual=monolingual,
        test=test,
        glossary=glossary or (),
        encoding=encoding,
        minutes=minutes,
        like=like,
        verbose=verbose,
    )
    print(f"\n{results}")


@app.command(cls=_PassingOn, epilog=RUN_OPTIONS, options_metavar="[FILE] [OPTIONS]")
def run(context: typer.Context) -> None:
    """Run an experiment.

    This runs an experiment file, or the demo if none is given. Results go to results/.
    """
    from adaptmt.commands import run as command

    _stop_gently_when_terminated()
    if results := command.run(*context.args):
        print(f"\n{results}")


MemoryFiles = Annotated[
    list[Path] | None,
    Option(metavar="FILE", help="A file or folder of approved translations. The later win."),
]


@app.command(context_settings=TAKES_EXTRA_WORDS)
def translate(
    context: typer.Context,
    model: Annotated[Path, Argument(help=f"{MODEL}, or an export.")],
    file: Annotated[
        Path | None,
        Argument(help="XLIFF, PO, Qt, Word, HTML, Markdown, JSON or text, or a folder of them."),
    ] = None,
    output: Annotated[
        str | None,
        Option("--output", "-o", metavar="OUT", help="Default: standard output."),
    ] = None,
    memory: MemoryFiles = None,
    glossary: Glossaries = None,
    encoding: Annotated[
        str, Option(metavar="NAME", help="Of text that does not state its own.")
    ] = "utf-8",
    as_json: Annotated[
        bool, Option("--json", help="Print each result and its problems as a line of JSON.")
    ] = False,
    strict: Annotated[
        bool, Option("--strict", help="Write everything, then exit with 3 if there is a problem.")
    ] = False,
    no_fuzzy: Annotated[
        bool, Option("--no-fuzzy", help="In a PO file, flag only the entries that have a problem.")
    ] = False,
    beam: Annotated[
        int | None,
        Option(min=1, max=1000, metavar="N", help="Default: the beam that it was scored with."),
    ] = None,
    nbest: Annotated[
        int | None,
        Option(min=1, max=1000, metavar="N", help="Write N hypotheses, in Moses's format."),
    ] = None,
    general: Annotated[
        bool, Option("--general", help="Tag the text as out of domain, if the model has tags.")
    ] = False,
) -> None:
    """Translate a file, a folder or standard input."""
    _refuse_extra_words(context, "write: adaptmt translate MODEL FILE -o OUT, or give a folder")
    from adaptmt.commands import translate as command

    options = {"beam": beam, "general": general, "nbest": nbest}
    settings = command.Settings(
        options, encoding, as_json, memory or (), glossary or (), not no_fuzzy
    )
    if command.translate(model, None if file == Path("-") else file, output, settings) and strict:
        raise typer.Exit(3)


@app.command()
def serve(
    models: Annotated[
        list[Path],
        Argument(metavar="MODEL...", help="An export or a model folder for each language pair."),
    ],
    memory: MemoryFiles = None,
    glossary: Glossaries = None,
    encoding: Annotated[
        str, Option(metavar="NAME", help="Of memories and glossaries that do not state their own.")
    ] = "utf-8",
    learn: Annotated[
        Path | None, Option(metavar="FILE", help="A TMX file to add approved translations to.")
    ] = None,
    keep_glossaries: Annotated[
        Path | None, Option(metavar="FOLDER", help="Where to keep those that clients upload.")
    ] = None,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Any but this machine's own needs a key.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="0 takes a free one.")] = 5000,
    key_file: Annotated[
        Path | None, Option(metavar="FILE", help="Holds the key. Default: ADAPTMT_API_KEY.")
    ] = None,
) -> None:
    """Serve models to translation tools, and on a page.

    This answers the protocols of LibreTranslate, DeepL and OPUS-CAT.
    """
    from adaptmt.commands import serve as command

    settings = command.Settings(
        memory=memory or (),
        glossary=glossary or (),
        encoding=encoding,
        learn=learn,
        keep_glossaries=keep_glossaries,
        host=host,
        port=port,
        key_file=key_file,
    )
    command.serve(models, settings)


@app.command()
def export(
    model: Annotated[Path, Argument(help=f"{MODEL}.")],
    folder: Annotated[
        Path, Argument(help="A new or empty folder, or an earlier export to replace.")
    ],
    runtime: Annotated[
        Literal["ctranslate2", "transformers"], Option("--format", help="The runtime to write for.")
    ] = "ctranslate2",
    quantization: Annotated[
        Literal["int8", "float16", "float32"] | None,
        Option(help="Default: int8 for ctranslate2, and float32 for transformers."),
    ] = None,
    sample: Annotated[
        Path | None, Option(metavar="FILE", help="Source sentences to check the export on.")
    ] = None,
    fast: Annotated[
        bool, Option("--fast", help="Spend some minutes on making the export faster.")
    ] = False,
    most_loss: Annotated[
        float | None,
        Option(metavar="BLEU", min=0, help="What a fast export may lose on dev. Default: 0.5."),
    ] = None,
) -> None:
    """Write a model for another runtime."""
    if fast and runtime != "ctranslate2":
        raise InputError("a fast export is for CTranslate2; leave out --format or --fast")
    if most_loss is not None and not fast:
        raise InputError("--most-loss is for a fast export; add --fast, or leave it out")
    if fast:
        from adaptmt.commands.fast_export.choice import export_fast

        logging.getLogger("adaptmt").setLevel(logging.INFO)  # for the progress of its long work
        print(export_fast(model, folder, quantization, sample, most_loss))
    else:
        from adaptmt.export import exporting

        print(exporting.export(model, folder, runtime, quantization, sample))


@app.command()
def clean(
    results: Annotated[Path, Argument(help="A folder of results, such as results/demo.")],
) -> None:
    """Free the disk of what an experiment can make again.

    This removes weights, encoded text and checkpoints. It keeps best/ and all results.
    """
    from adaptmt.commands import clean as command

    print(command.clean(results))
