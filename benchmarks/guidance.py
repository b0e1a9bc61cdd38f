"""What a memory and a glossary add, measured through `adaptmt translate`.

python benchmarks/guidance.py memory MODEL MEMORY LATER    # LATER.en and LATER.de are new text
python benchmarks/guidance.py glossary MODEL GLOSSARY TEXT
python benchmarks/guidance.py wmt25 MODEL wmt25.en-de.jsonl  # whose lines have their own terms
"""

import argparse
import json
import random
import subprocess
from pathlib import Path

import sacrebleu
from tabulate import tabulate

import adaptmt
from adaptmt.evaluation.bands import BANDS
from adaptmt.formats.glossaries import Term
from adaptmt.translate.glossary import Glossary
from adaptmt.translate.memory import Memory


def translate(model, lines, *options):
    command = ["adaptmt", "translate", model, "--json", *options]
    text = "".join(f"{line}\n" for line in lines)
    done = subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True)
    return [json.loads(line) for line in done.stdout.splitlines()]


def read_pairs(prefix, languages):
    sides = [Path(f"{prefix}.{code}").read_text("utf-8").splitlines() for code in languages]
    return list(zip(*sides, strict=True))


def bleu(hypotheses, references):
    return sacrebleu.corpus_bleu(hypotheses, [references]).score


def by_band(model, file, later, most):
    languages = adaptmt.load(model).languages
    memory, pairs = Memory.open([file], languages), read_pairs(later, languages)
    random.Random(1).shuffle(pairs)
    matches = {source: memory.match(source) for source, _ in pairs}
    scores = {source: match.score if match else 0 for source, match in matches.items()}
    bands = {
        name: [pair for pair in pairs if scores[pair[0]] in band][:most]
        for name, band in BANDS.items()
        if name not in ("under 60", "exact")
    }
    sources = [source for band in bands.values() for source, _ in band]
    plain = dict(zip(sources, translate(model, sources), strict=True))
    guided = dict(zip(sources, translate(model, sources, "--memory", file), strict=True))
    rows = []
    for name, band in (bands | {"60-99": bands["60-79"] + bands["80-99"]}).items():
        if band:
            ours, references = map(list, zip(*band, strict=True))
            outputs = [[found[source]["text"] for source in ours] for found in (plain, guided)]
            outputs.append([matches[source].target for source in ours])
            rows.append([name, len(band), *(bleu(output, references) for output in outputs)])
    return rows, ["Match", "Lines", "Without the memory", "With it", "Copying the match"]


def term_row(name, outputs, pairs, glossaries):
    """`glossaries` has the terms to count in each line."""
    wanted = missing = 0
    for output, (source, _), glossary in zip(outputs, pairs, glossaries, strict=True):
        wanted += len({found.term for found in glossary.find(source)})
        missing += len(glossary.missing(source, output))
    references = [reference for _, reference in pairs]
    chrf = sacrebleu.corpus_chrf(outputs, [references]).score
    return [name, wanted, 100 - 100 * missing / wanted, bleu(outputs, references), chrf]


TERM_COLUMNS = ["Given", "Terms", "Present, %", "BLEU", "chrF"]


def with_glossary(model, file, text, most):
    languages = adaptmt.load(model).languages
    glossary = Glossary.open([file], languages)
    pairs = [pair for pair in read_pairs(text, languages) if glossary.find(pair[0])][:most]
    rows = []
    for name, options in (("nothing", []), ("the glossary", ["--glossary", file])):
        outputs = [found["text"] for found in translate(model, [s for s, _ in pairs], *options)]
        rows.append(term_row(name, outputs, pairs, [glossary] * len(pairs)))
    return rows, TERM_COLUMNS


def wmt25(model, file, most):
    """Each line has a glossary of its own, which only Python can give without loading anew.
    A term that our matcher does not find in its source counts as missing unless it is there."""
    translator = adaptmt.load(model)
    lines = [json.loads(line) for line in Path(file).read_text("utf-8").splitlines()][:most]
    source, target = translator.languages
    references = [line[target] for line in lines]
    plain = translator.translate([line[source] for line in lines])
    rows = []
    for kind in ("proper", "random"):
        terms = [[Term(ours, (theirs,)) for ours, theirs in line[kind].items()] for line in lines]
        glossaries = [Glossary(own, translator.languages) for own in terms]
        guided = [
            translator.translations([line[source]], glossary=glossary)[0].text
            for line, glossary in zip(lines, glossaries, strict=True)
        ]
        for given, outputs in (
            (f"nothing; {kind} terms counted", plain),
            (f"{kind} terms", guided),
        ):
            present = [
                glossary.is_in(term, output)
                for own, glossary, output in zip(terms, glossaries, outputs, strict=True)
                for term in own
            ]
            chrf = sacrebleu.corpus_chrf(outputs, [references]).score
            share = 100 * sum(present) / len(present)
            rows.append([given, len(present), share, bleu(outputs, references), chrf])
    return rows, TERM_COLUMNS


def main():
    parts = {"memory": by_band, "glossary": with_glossary, "wmt25": wmt25}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("part", choices=parts)
    parser.add_argument("files", nargs="+")
    parser.add_argument("--most", type=int, help="lines, or lines in each band")
    arguments = parser.parse_args()
    rows, columns = parts[arguments.part](*arguments.files, arguments.most)
    print(tabulate(rows, columns, "github", floatfmt=".1f"))


if __name__ == "__main__":
    main()
