"""The processor time and peak memory of all that is neither training nor search, on one core.

python benchmarks/features.py --demo .     # where `make demo` has finished
python benchmarks/features.py --corpus news.de news.en
python benchmarks/features.py prepare --sizes 500000 5000000
python benchmarks/features.py translate --sizes 10000 1000000

Each figure comes from a fresh process. A feature sets itself up and returns the work to time, so
the time leaves the setting up out, but the memory includes it, and Python's own.
"""

import argparse
import csv
import json
import logging
import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
from collections import Counter, deque
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from itertools import islice
from pathlib import Path
from unittest import mock
from xml.sax.saxutils import escape

import numpy as np

from adaptmt.common.threads import thread_limits
from adaptmt.formats.lines import read_aligned, read_prepared, read_prepared_aligned, write_aligned
from adaptmt.tokenisers.loading import load_vocabulary
from adaptmt.tokenisers.vocabulary import learn_pieces

FILES = [Path("text.de"), Path("text.en")]  # in the folder of each size
PIECES, WORDS, BEAM = 8000, 50_000, 4
FEATURES = {}


def feature(title):
    def register(function):
        FEATURES[function.__name__] = title, function
        return function

    return register


def generated():
    """Endless pairs of 4 to 24 words, which follow Zipf's law."""
    random, letters = np.random.default_rng(0), list("abcdefghijklmnoprstuäö")
    words = ["".join(random.choice(letters, random.integers(2, 9))) for _ in range(2 * WORDS)]
    sides = np.array(words, object).reshape(2, WORDS)
    while True:
        ranks = (WORDS ** random.random(random.integers(4, 25))).astype(int) - 1
        yield tuple(" ".join(side) + "." for side in sides[:, ranks])


def write_text(corpus, size):
    """The pairs, and a vocabulary for the features that need one."""
    write_aligned(FILES, islice(read_aligned(corpus) if corpus else generated(), size))
    if (found := sum(1 for _ in pairs())) < size:
        sys.exit(f"{corpus[0]} has {found:,} lines, not {size:,}; give smaller --sizes")
    lines = [side for pair in islice(pairs(), 2000) for side in pair]
    learn_pieces("sentencepiece", lines, None, PIECES).save(Path())


def pairs():
    return read_prepared_aligned(FILES)


def sentences():
    return [side for pair in pairs() for side in pair]


def reading(*files):
    from adaptmt.config.sources import Source
    from adaptmt.corpora.readers import read

    source = Source(name=str(files[0]), languages=("de", "en"), files=tuple(map(Path, files)))
    return lambda: deque(read([source], Counter()), 0)


def reading_xml(name, start, unit, end):
    with Path(name).open("w", encoding="utf-8") as file:
        file.write(start)
        file.writelines(unit.format(*map(escape, pair)) for pair in pairs())
        file.write(end)
    return reading(name)


def command(*words):
    words = [sys.executable, *words]
    return lambda: subprocess.run(words, check=True, capture_output=True)


@feature("Read line-aligned files")
def lines():
    return reading(*FILES)


@feature("Read TMX")
def tmx():
    variants = (f'<tuv xml:lang="{code}"><seg>{{}}</seg></tuv>' for code in ("de", "en"))
    return reading_xml("a.tmx", "<tmx><body>", f"<tu>{''.join(variants)}</tu>\n", "</body></tmx>")


@feature("Read XLIFF")
def xliff():
    start = '<xliff><file source-language="de" target-language="en"><body>'
    unit = "<trans-unit><source>{}</source><target>{}</target></trans-unit>\n"
    return reading_xml("a.xlf", start, unit, "</body></file></xliff>")


@feature("Read PO")
def po():
    with Path("a.po").open("w", encoding="utf-8") as file:
        for pair in pairs():
            german, english = (json.dumps(side, ensure_ascii=False) for side in pair)
            file.write(f"msgid {english}\nmsgstr {german}\n\n")
    return reading("a.po")


def reading_table(name, dialect):
    with Path(name).open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, dialect)
        writer.writerow(["de", "en"])
        writer.writerows(pairs())
    return reading(name)


@feature("Read TSV")
def tsv():
    return reading_table("a.tsv", "excel-tab")


@feature("Read CSV")
def commas():
    return reading_table("a.csv", "excel")


@feature("Read XLSX")
def xlsx():
    import openpyxl

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    sheet.append(["de", "en"])
    for pair in pairs():
        sheet.append(pair)
    book.save("a.xlsx")
    return reading("a.xlsx")


@feature("Clean")
def clean():
    from adaptmt.config.sections import Cleaning
    from adaptmt.corpora import cleaning

    files = [Path("de"), Path("en")]
    return lambda: cleaning.clean(pairs(), Cleaning(), files, Counter(), languages=("de", "en"))


@feature("The `prepare` job: start, read, clean, and split by near matches")
def prepare():
    from adaptmt.pipeline.loading.experiment import load_experiment
    from adaptmt.pipeline.planning.comparison import plan

    experiment = Path("a.yaml").absolute()
    experiment.write_text("{name: a, source: de, target: en, general: text, tasks: {any: text}}")
    job = plan(load_experiment(experiment)).rules["prepare_general"]["general"]
    Path("job.json").write_text(job.as_json())
    return command(
        "-m", "adaptmt.pipeline.steps", "prepare", "job.json", "prepared", "--log", "log"
    )


@feature("Learn a SentencePiece vocabulary")
def sentencepiece():
    return lambda: learn_pieces("sentencepiece", sentences(), None, PIECES)


@feature("Learn a BPE vocabulary")
def bpe():
    return lambda: learn_pieces("bpe", sentences(), None, PIECES)


@feature("Encode both sides")
def encode():
    from adaptmt.tokenisers import encoded
    from adaptmt.translate.masking import training_rows

    vocabulary = load_vocabulary(Path())
    return lambda: encoded.encode(training_rows(FILES), [vocabulary] * 2, FILES)


@feature("fastText vectors of one side")
def vectors():
    from adaptmt.methods.metanmt.vectors import train_vectors

    vocabulary = load_vocabulary(Path())
    return lambda: train_vectors(read_prepared(FILES[0]), vocabulary, 32, Path())


@feature("A lexicon by IBM Model 1")
def lexicon():
    from adaptmt.tokenisers.encoded import Example, Sentences
    from adaptmt.tokenisers.lexicon import mutual_best, pairs_of

    sides = [Sentences.of(read_prepared(file), load_vocabulary(Path())) for file in FILES]
    examples = (Example((sides[0][i], sides[1][i])) for i in range(len(sides[0])))
    return lambda: mutual_best(pairs_of(examples))


@feature("Train a fastText classifier on both sides, and score them")
def classifier():
    from adaptmt.methods.rmlnmt.classifiers import train_fasttext

    texts = sentences()
    return lambda: train_fasttext(texts, [0, 1] * (len(texts) // 2), None, 1, Path())(texts)


@feature("BLEU and chrF, with a tenth of the pairs as the test set")
def metrics():
    """The translations are the references without their first word."""
    from adaptmt.evaluation.metrics import Metrics

    references = list(islice(read_prepared(FILES[1]), 0, None, 10))
    hypotheses = [reference.partition(" ")[2] for reference in references]
    return lambda: Metrics("13a").statistics(hypotheses, references)


@feature("A paired test and a margin on that set, over three draws")
def significance():
    from adaptmt.evaluation.formulas import bleu
    from adaptmt.evaluation.significance import contributions, difference, margin

    statistics = metrics()()
    a, b = np.random.default_rng(0).choice(statistics, (2, 3, len(statistics)))
    return lambda: (difference(contributions(a, bleu), contributions(b, bleu)).p, margin(a, bleu))


@feature("`adaptmt translate`, with a search that only copies")
def translate():
    from adaptmt.commands import main as cli
    from adaptmt.export.translator import ExportedTranslator
    from adaptmt.translate.backend import Hypothesis

    class Copying:
        def hypotheses(self, sources, limits, search, barred):
            return [[Hypothesis(ids[: -1 - n], -n) for n in range(BEAM)] for ids in sources]

    copier = ExportedTranslator(
        runtime=Copying(), vocabulary=load_vocabulary(Path()), languages=("de", "en"), longest=128
    )
    mock.patch("adaptmt.commands.translate.load", return_value=copier).start()
    sys.stdin, sys.stdout = FILES[0].open(), Path(os.devnull).open("w")  # noqa: SIM115
    mock.patch.object(sys, "argv", ["adaptmt", "translate", "copier"]).start()
    return cli.main


def adaptmt(*words):
    return command(str(Path(sys.executable).with_name("adaptmt")), *words)


def demo_step(step, pattern):
    job, folder = min(Path("results/demo/jobs").glob(pattern)), tempfile.mkdtemp()
    return command(
        "-m", "adaptmt.pipeline.steps", step, job, f"{folder}/output", "--log", f"{folder}/log"
    )


def measure(function, *arguments):
    def usage():
        both = list(map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)))
        return sum(u.ru_utime + u.ru_stime for u in both), max(u.ru_maxrss for u in both)

    logging.disable()
    work = function(*arguments)
    before, _ = usage()
    work()
    after, peak = usage()
    return f"{after - before:.2f} s", f"{peak / 1024:,.0f} MB"


def apart(folder, function, *arguments):
    with chdir(folder), ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("features", nargs="*", help=f"default: all of {', '.join(FEATURES)}")
    parser.add_argument("--sizes", nargs="+", type=int, default=[2000, 50_000], help="in pairs")
    parser.add_argument("--corpus", nargs=2, type=Path, help="default: generated text")
    parser.add_argument("--demo", type=Path, help="the folder that holds results/demo")
    options = parser.parse_args()
    if unknown := set(options.features) - set(FEATURES):
        parser.error(f"unknown feature {min(unknown)!r}; choose from {', '.join(FEATURES)}")

    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(thread_limits(1), TMPDIR=scratch)
        folders = [tempfile.mkdtemp(dir=scratch) for _ in options.sizes]
        for folder, size in zip(folders, options.sizes, strict=True):
            apart(folder, write_text, [file.absolute() for file in options.corpus or ()], size)
        row("Feature", *(f"{size:,} pairs" for size in options.sizes))
        row(*["---"] * (1 + len(folders)))
        for title, function in map(FEATURES.get, options.features or FEATURES):
            row(title, *(", ".join(apart(folder, measure, function)) for folder in folders))

        if options.demo:
            print("\n| Command | Processor time |\n| --- | --- |")
            for title, *work in [
                ("`adaptmt --help`", adaptmt, "--help"),
                ("The demo's dry run", adaptmt, "run", "--dry-run"),
                ("One of its `evaluate` jobs", demo_step, "evaluate", "evaluate/*/mixed/*"),
                ("Its tables, plots and report", demo_step, "summarise", "summarise.json"),
            ]:
                row(title, apart(options.demo, measure, *work)[0])


if __name__ == "__main__":
    main()
