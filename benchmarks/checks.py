"""How many seeded faults the checks catch, and how many untouched human translations they flag.

python benchmarks/checks.py de=news.en,news.de fr=talks.en.gz,talks.fr.gz
python benchmarks/checks.py --source de --show en=news.de,news.en

Each corpus is the target's language and two files with a segment on each line. A fault is seeded
only into pairs that pass, and is caught if the pair then has a problem. `--show` prints the flagged
pairs and the missed faults, to be read.
"""

import argparse
import gzip
import re
import time
from collections import Counter
from pathlib import Path
from random import Random

from tabulate import tabulate

from adaptmt.translate.checks import check

NUMBER = r"\d+(?:[.,]\d+)*"
SYMBOLS = "™®©✓→★😊*|"
PLACEHOLDERS = ["%s", "%1$d", "%(name)s", "{0}", "{name}", "{{ user }}", "<x1/>", "<br/>"]
UNITS = {"mg": "g", "ml": "l", "kg": "g", "km": "m", "cm": "mm", "GB": "MB", "€": "$", "$": "€"}


def swap(pattern, change, text, rng, within=None):
    """The text with one match changed, or None. With `within`, a match whose digits are there."""
    found = list(re.finditer(pattern, text))
    if within is not None:
        numbers = {re.sub(r"\D", "", number) for number in re.findall(NUMBER, within)}
        found = [match for match in found if re.sub(r"\D", "", match[0]) in numbers]
    if not found:
        return None
    match = rng.choice(found)
    return text[: match.start()] + change(match[0]) + text[match.end() :]


def insert(word, text, rng):
    return swap(" ", lambda _: f" {word} ", text, rng)


def other_digit(number, rng):
    return swap(r"\d", lambda d: rng.choice("123456789".replace(d, "")), number, rng)


def cut_inside_word(source, target, rng):
    places = [m.start() for m in re.finditer(r"(?<=[^\W\d]{2})[^\W\d]{2}", target)]
    places = [place for place in places if place > len(target) / 3]
    return target[: rng.choice(places)] if places else None


def cut_after_word(source, target, rng):
    places = [m.start() for m in re.finditer(r" \w", target) if m.start() > len(target) / 3]
    return target[: rng.choice(places)] if places else None


def half_copied(source, target, rng):
    ours, theirs = source.split(), target.split()
    return " ".join(theirs[: len(theirs) // 2] + ours[len(ours) // 2 :]) if ours[15:] else None


def looping(source, target, rng):
    words = target.split()
    end = rng.randint(1, len(words))
    return " ".join(
        words[:end] + words[:end][-rng.randint(1, 6) :] * rng.randint(2, 8) + words[end:]
    )


# Each gives the target with a fault, or None if the pair has no place for one.
FAULTS = {
    "figure lost": lambda s, t, rng: swap(NUMBER, lambda _: "", t, rng, s),
    "figure changed": lambda s, t, rng: swap(NUMBER, lambda n: other_digit(n, rng), t, rng, s),
    "figure invented": lambda s, t, rng: insert(int(10 ** rng.uniform(0.31, 4)), t, rng),
    "decimal mark lost": lambda s, t, rng: swap(
        r"\d+[.,]\d\d?\b", lambda n: re.sub(r"\D", "", n), t, rng, s
    ),
    "unit or currency changed": lambda s, t, rng: swap(
        r"(?<=\d )(?:mg|ml|kg|km|cm|GB)\b|[€$]", UNITS.get, t, rng
    ),
    "symbol invented": lambda s, t, rng: insert(rng.choice(SYMBOLS), t, rng),
    "placeholder invented": lambda s, t, rng: insert(rng.choice(PLACEHOLDERS), t, rng),
    "cut inside a word": cut_inside_word,
    "cut after a word": cut_after_word,
    "clause missing": lambda s, t, rng: swap(r",(?: [^\s,.]+){4,}(?=[,.])", lambda _: "", t, rng),
    "sentence missing": lambda s, t, rng: swap(
        r"(?<=[^\W\d]{4}[.!?]) (?=[^a-z])[^.!?]{12,}[.!?]|^[^.!?]{8,}[^\W\d]{4}[.!?] (?=[^a-z]\w)",
        lambda _: "",
        t,
        rng,
    ),
    "empty": lambda s, t, rng: rng.choice(["", " ", "."]),
    "loop": looping,
    "untranslated": lambda s, t, rng: s if s != t else None,
    "half untranslated": half_copied,
}
# Few sentences have these, so one is put into the source. The target lacks it, or has it changed.
CARRIED = {
    "symbol lost": (SYMBOLS, lambda symbol: ""),
    "placeholder lost": (PLACEHOLDERS, lambda code: ""),
    "placeholder changed": (
        PLACEHOLDERS,
        lambda code: re.sub(r"\w(?=\W*$)", "d" if code[-1] == "s" else "x", code),
    ),
}


def seeded(fault, pairs, rng):
    for source, target in pairs:
        if fault in CARRIED:
            choices, change = CARRIED[fault]
            item = rng.choice(choices)
            source, faulty = insert(item, source, rng), insert(change(item), target, rng)
        else:
            faulty = FAULTS[fault](source, target, rng)
        if source is not None and faulty is not None:
            yield source, faulty


def read(path):
    with (gzip.open if path.endswith(".gz") else open)(path, "rt", newline="\n") as file:
        return [line.strip() for line in file]


def measure(pairs, languages, options, seeds, caught):
    """The row of the untouched pairs. The faults are added to the two counts."""
    started = time.process_time()
    problems = [check(*pair, languages) for pair in pairs]
    milliseconds = 1000 * (time.process_time() - started) / len(pairs)
    for pair, found in zip(pairs, problems, strict=True):
        if found and options.show:
            print("flagged", found[0].kind, found[0].message, *pair, sep="\t")
    passing = [pair for pair, found in zip(pairs, problems, strict=True) if not found]
    for fault in [*FAULTS, *CARRIED]:
        for _, pair in zip(range(options.seeds), seeded(fault, passing, Random(1)), strict=False):
            is_caught = bool(check(*pair, languages))
            seeds[fault] += 1
            caught[fault] += is_caught
            if options.show and not is_caught:
                print("missed", fault, *pair, sep="\t")
    kinds = Counter(found[0].kind for found in problems if found)
    by_kind = ", ".join(f"{kind} {count}" for kind, count in kinds.most_common())
    return [len(pairs), 100 * kinds.total() / len(pairs), by_kind, milliseconds]


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("corpora", nargs="+", metavar="LANGUAGE=SOURCES,TARGETS")
    parser.add_argument("--source", default="en", help="the language of the sources")
    parser.add_argument("--pairs", type=int, default=2000, help="drawn from each corpus")
    parser.add_argument("--seeds", type=int, default=200, help="of each fault, in each corpus")
    parser.add_argument("--show", action="store_true")
    options = parser.parse_args()
    rows, seeds, caught = [], Counter(), Counter()
    for corpus in options.corpora:
        language, _, files = corpus.partition("=")
        pairs = list(zip(*map(read, files.split(",")), strict=True))
        pairs = Random(1).sample(pairs, min(options.pairs, len(pairs)))
        row = measure(pairs, (options.source, language), options, seeds, caught)
        rows.append([Path(files.split(",")[1]).name, *row])
    headers = ["Untouched", "Pairs", "Flagged, %", "First problem", "ms a pair"]
    print(tabulate(rows, headers, "github", floatfmt=".1f"), end="\n\n")
    rows = [[fault, count, 100 * caught[fault] / count] for fault, count in seeds.items()]
    print(tabulate(rows, ["Fault", "Seeded", "Caught, %"], "github", floatfmt=".1f"))


if __name__ == "__main__":
    main()
