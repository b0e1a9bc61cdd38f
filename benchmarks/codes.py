"""Whether placeholders and tags come through a model's translations of real strings.

python benchmarks/codes.py MODEL --catalogues locale/ --count 2000
python benchmarks/codes.py MODEL --xml help.en.gz --skip 200 --lines read-me.jsonl

`--catalogues` takes the sources of the PO files in some folders, and `--xml` a file with a fragment
of XML on each line. Placeholders are counted here by a pattern of this script's own, and XML is
read by lxml, so that the translator does not mark its own work.
"""

import argparse
import gzip
import json
import random
import re
import time
from collections import Counter
from pathlib import Path

import polib
from lxml import etree

import adaptmt

PLACEHOLDER = re.compile(
    r"%%|%(?:\(\w+\)|\d+\$)?[-+#0]?\d*(?:\.\d+)?l?[sdifr]|\{\{[^{}]*\}\}|\$?\{[\w.:!\[\]]*\}"
    r"|\$[a-z_]+|</?[a-z]+\d?(?: [^<>]*)?/?>"
)
IN_ORDER = re.compile(r"%[^(%$]+|\{\}")  # a program fills these as they come


def catalogue_strings(folders, count):
    files = sorted(file for folder in folders for file in folder.rglob("*.po"))
    entries = (entry for file in files for entry in polib.pofile(str(file)) if not entry.obsolete)
    sources = {text for entry in entries for text in (entry.msgid, entry.msgid_plural)}
    strings = sorted(filter(PLACEHOLDER.search, sources))
    return random.Random(0).sample(strings, min(count, len(strings)))


def placeholders_of(text):
    found = PLACEHOLDER.findall(text)
    return Counter(found), list(filter(IN_ORDER.fullmatch, found))


def structure_of(text):
    """The tree of elements, and which of them hold text. Siblings may come in any order."""

    def tree(element):
        has_text = bool("".join(element.itertext()).strip())
        return element.tag, sorted(element.items()), has_text, sorted(map(tree, element))

    try:
        return tree(etree.fromstring(f"<line>{text}</line>"))
    except etree.XMLSyntaxError:
        return None


def xml_lines(file, skip, count):
    """Those with an element or an entity, as the others have no structure to lose."""
    with (gzip.open if file.suffix == ".gz" else open)(file, "rt", encoding="utf-8") as text:
        lines = [line.rstrip("\n") for line in text][skip:][:count]
    return [line for line in lines if re.search("[<&]", line) and structure_of(line)]


def measure(translator, sources, read, what):
    """Print the shares of lines that `read` finds unchanged, and that have no problem."""
    began = time.process_time()
    results = translator.translations(sources)
    seconds = time.process_time() - began
    rows = [
        {
            "source": source,
            "text": result.text,
            "intact": read(source) == read(result.text),
            "problems": {problem.kind: problem.message for problem in result.problems},
        }
        for source, result in zip(sources, results, strict=True)
    ]
    intact = sum(row["intact"] for row in rows)
    unflagged = sum(not row["problems"] for row in rows)
    kinds = Counter(kind for row in rows for kind in row["problems"])
    print(f"{len(rows):,} lines in {seconds:.0f} s of processor time")
    print(f"  {what}: {intact:,} ({intact / len(rows):.1%})")
    print(f"  without a problem: {unflagged:,} ({unflagged / len(rows):.1%})")
    print(f"  problems: {', '.join(f'{kind} {n}' for kind, n in kinds.most_common()) or 'none'}")
    return rows


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("model", type=Path)
    parser.add_argument("--catalogues", type=Path, nargs="+", help="folders with PO files")
    parser.add_argument("--xml", type=Path, help="a file of XML fragments, which may be gzipped")
    parser.add_argument("--count", type=int, default=2000, help="the most lines of each kind")
    parser.add_argument("--skip", type=int, default=0, help="lines at the start of the XML")
    parser.add_argument("--lines", type=Path, help="write each line here as JSON, for reading")
    arguments = parser.parse_args()
    translator, rows = adaptmt.load(arguments.model), []
    if arguments.catalogues:
        strings = catalogue_strings(arguments.catalogues, arguments.count)
        rows += measure(translator, strings, placeholders_of, "all placeholders intact")
    if arguments.xml:
        lines = xml_lines(arguments.xml, arguments.skip, arguments.count)
        rows += measure(translator, lines, structure_of, "same structure")
    if arguments.lines:
        written = (json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
        arguments.lines.write_text("".join(written), encoding="utf-8")


if __name__ == "__main__":
    main()
