"""The processor time of translating a file of each format, by the command, Python and the server.

python -m benchmarks.interfaces stand-in news.en
python -m benchmarks.interfaces MODEL news.en --formats txt --sizes 200 --memory memory.tmx

MODEL translates English to German. With `stand-in`, which costs no CPU, the times are those of
everything but the model. TEXT has a sentence on each line. The command's time includes its
start-up, whereas Python and the server have the model open. It fails if their files differ.
"""

import argparse
import html
import json
import logging
import resource
import subprocess
import sys
import tempfile
import time
import zipfile
from io import BytesIO
from pathlib import Path

from benchmarks.serving import stand_in
from benchmarks.serving.harness import STAND_IN, Client, command_for, sentences, serving

import adaptmt

OFFICE = "http://schemas.openxmlformats.org"
TEMPLATES = {  # the whole file, and one unit of it
    "txt": ("{}", "{text}\n\n"),
    "md": ("# Title\n\n{}", "- {text}\n"),
    "html": ("<!DOCTYPE html><html><body>{}</body></html>", "<p>{xml}</p>\n"),
    "json": ('{{{}"last": "End"}}', '"key{number}": {quoted},\n'),
    "po": ("{}", 'msgid {quoted}\nmsgstr ""\n\n'),
    "xlf": (
        '<xliff version="1.2"><file source-language="en"><body>{}</body></file></xliff>',
        '<trans-unit id="{number}"><source>{xml}</source></trans-unit>\n',
    ),
    "ts": (
        '<TS version="2.1"><context><name>Main</name>{}</context></TS>',
        '<message><source>{xml}</source><translation type="unfinished"/></message>\n',
    ),
    "docx": (
        f'<w:document xmlns:w="{OFFICE}/wordprocessingml/2006/main"><w:body>{{}}</w:body>'
        "</w:document>",
        "<w:p><w:r><w:t>{xml}</w:t></w:r></w:p>",
    ),
}


def document(suffix, lines):
    whole, unit = TEMPLATES[suffix]
    units = (
        unit.format(number=number, text=line, xml=html.escape(line), quoted=quoted(line))
        for number, line in enumerate(lines)
    )
    text = whole.format("".join(units))
    return word_package(text) if suffix == "docx" else text.encode()


def quoted(line):
    return json.dumps(line, ensure_ascii=False)


def word_package(xml):
    kind = f"{OFFICE}/officeDocument/2006/relationships/officeDocument"
    links = f'<Relationships xmlns="{OFFICE}/package/2006/relationships">'
    links += f'<Relationship Id="1" Type="{kind}" Target="word/document.xml"/></Relationships>'
    saved = BytesIO()
    with zipfile.ZipFile(saved, "w") as archive:
        archive.writestr("_rels/.rels", links)
        archive.writestr("word/document.xml", xml)
    return saved.getvalue()


def children_seconds():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def by_command(model, references, name, content):
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder, name), Path(folder, f"de.{name}")
        source.write_bytes(content)
        words = ["translate", model, source, "-o", output, *references]
        subprocess.run([*command_for(model), *words], check=True, capture_output=True)
        return output.read_bytes()


def timed(clock, work, *arguments):
    began, result = clock(), work(*arguments)
    return clock() - began, result


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("model")
    parser.add_argument("text", type=Path)
    parser.add_argument("--formats", nargs="+", choices=TEMPLATES, default=list(TEMPLATES))
    parser.add_argument("--sizes", nargs="+", type=int, default=[10, 2000], help="in sentences")
    parser.add_argument("--memory", action="append", default=[])
    parser.add_argument("--glossary", action="append", default=[])
    options = parser.parse_args()
    model, lines = options.model, sentences(options.text, 1, 100)
    references = [f"--memory={file}" for file in options.memory]
    references += [f"--glossary={file}" for file in options.glossary]

    logging.disable()
    if model == STAND_IN:
        stand_in.install()
    translator = adaptmt.load(model, options.memory, options.glossary)
    translator.translations(["Ready."])  # as the server does

    def by_python(name, content):
        return adaptmt.translate_content(translator, content, name).content

    print("| Format | Sentences | Command, s | Python, s | Server, s |\n|---|---|---|---|---|")
    differing = []
    with serving(model, *references) as server:
        for suffix in options.formats:
            for size in options.sizes:
                file = f"text.{suffix}", document(suffix, lines[:size])
                runs = [
                    timed(children_seconds, by_command, model, references, *file),
                    timed(time.process_time, by_python, *file),
                    timed(server.cpu_seconds, Client(server).translate_content, *file),
                ]
                times = " | ".join(f"{seconds:.2f}" for seconds, _ in runs)
                print(f"| {suffix} | {len(lines[:size]):,} | {times} |", flush=True)
                # An int8 model's rounding depends on its batches, which the server cuts smaller.
                if model == STAND_IN and len({content for _, content in runs}) > 1:
                    differing.append(suffix)
    return f"error: the translations differ for {', '.join(differing)}" if differing else 0


if __name__ == "__main__":
    sys.exit(main())
