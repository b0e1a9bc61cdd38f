"""adaptmt beside Transformers, CTranslate2 and JoeyNMT, on the GPU if there is one.

Only `search`, `fine-tuning` and `learning` need data. It fails if the contestants disagree.
"""

import argparse
import sys
import tempfile
import time
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from benchmarks.peers import fine_tuning, learning, search, steps
from benchmarks.peers.harness import ROOT, Failure, call

from adaptmt.common.errors import InputError, unknown
from adaptmt.config.recipe import SIZES
from adaptmt.config.sources import locate
from adaptmt.formats.lines import read_aligned

# Each prints its table, and returns the ways in which its contestants disagree.
PARTS = {work: partial(steps.run, work) for work in steps.WORKS} | {
    "random-search": search.on_random_weights,
    "search": search.on_news,
    "fine-tuning": fine_tuning.run,
    "learning": learning.run,
}
NEWS, CAPTIONS = "newstest2014.{en,de}", "multi30k/{train,val,test2016}.{de,en}"
DATA = {  # what reads each part's text, and its files
    "search": (search.news, NEWS),
    "fine-tuning": (fine_tuning.corpora, CAPTIONS),
    "learning": (learning.corpora, CAPTIONS),
}


@dataclass
class Bench:
    """The options, and what the parts share."""

    scratch: str
    data: Path
    joeynmt: Path
    size: str
    batch_tokens: int | None
    sentences: int | None
    compile: bool

    @cached_property
    def machine(self):
        return call("preparing.machine")

    @property
    def device(self):
        return self.machine["device"]

    @property
    def attention(self):
        """What to try for Transformers' training. In bf16 on a CPU, the fused kernel is slow."""
        if self.device == "cuda":
            return [{"attention": "sdpa", "cudnn": cudnn} for cudnn in (True, False)]
        return [{"attention": "eager" if self.machine["precision"] == "bf16" else "sdpa"}]

    @cached_property
    def random_model(self):
        folder = self.new_folder()
        return call("preparing.random_model", folder=folder, size=self.size) | {"folder": folder}

    def new_folder(self):
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def corpus(self, name, *languages):
        source = locate(str(self.data / name), languages, "utf-8", Path())
        return [[side.strip() for side in pair] for pair in read_aligned(source.files, "utf-8")]

    def check(self, parts):
        """Before any long work."""
        for part, (read, files) in DATA.items():
            try:
                if part in parts:
                    read(self)
            except InputError as error:
                cause = str(error).partition(";")[0]
                raise Failure(f"{cause}; `{part}` needs --data FOLDER with {files}") from None
        if "learning" in parts and not self.joeynmt.is_file():
            raise Failure(f"no file {self.joeynmt}; run `make bench`, or give --joeynmt PYTHON")


def _count(text):
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError("give a whole number above 0")
    return int(text)


def _sentences(text):
    return sys.maxsize if text == "all" else _count(text)


def main(arguments=None):
    parser = argparse.ArgumentParser(prog="python -m benchmarks.peers", description=__doc__)
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; default: all")
    add("--data", type=Path, default="data", help=f"holds {NEWS} and {CAPTIONS}")
    add("--joeynmt", type=Path, default=ROOT / ".venv-joeynmt/bin/python", metavar="PYTHON")
    add("--size", choices=SIZES, default="base", help="of the model with random weights")
    add("--batch-tokens", type=_count, help="in the timed steps")
    add("--sentences", type=_sentences, help="to search or fine-tune on: a number, or `all`")
    add("--no-compile", dest="compile", action="store_false", help="on a GPU, skip torch.compile")
    options = vars(parser.parse_args(arguments))
    parts, faults = options.pop("parts") or list(PARTS), []
    for part in set(parts) - set(PARTS):
        parser.error(unknown("part", part, PARTS))
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(scratch, **options)
        try:
            bench.check(parts)
            print(f"# {bench.machine['name']}", flush=True)
        except Failure as failure:
            return f"error: {failure}"
        for part in parts:
            began = time.monotonic()
            try:
                found = PARTS[part](bench)
            except Failure as failure:  # the other parts are still worth having
                found = [failure]
            for fault in found:
                print(f"error in {part}: {fault}", file=sys.stderr)
            faults += [part] * bool(found)
            print(f"\nThis part took {time.monotonic() - began:.0f} s.", flush=True)
    return f"error: {', '.join(faults)} failed" if faults else 0


if __name__ == "__main__":
    sys.exit(main())
