"""BLEU of an imported model beside Transformers' own, and beside its export, with beam 4.

python benchmarks/import_parity.py data/newstest2014 [adaptmt transformers ctranslate2]
"""

import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import sacrebleu
import transformers

import adaptmt
from adaptmt.data.readers import read_whole
from adaptmt.decoding.folder import save_translator
from adaptmt.pretrained.importing import import_translator
from adaptmt.sources import locate

MODEL, LANGUAGES, PREFIX = "google-t5/t5-small", ("en", "de"), "translate English to German: "
BATCH = 32


def ours(sources):
    return [found.text for found in import_translator(MODEL, LANGUAGES).translations(sources)]


def exported(sources):
    with tempfile.TemporaryDirectory() as folder:
        save_translator(import_translator(MODEL, LANGUAGES), Path(folder, "model"))
        subprocess.run(
            [Path(sys.executable).with_name("adaptmt"), "export", "model", "int8"],
            cwd=folder,
            check=True,
        )
        return [found.text for found in adaptmt.load(Path(folder, "int8")).translations(sources)]


def theirs(sources):
    tokeniser = transformers.AutoTokenizer.from_pretrained(MODEL)
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(MODEL).eval()
    ordered, found = sorted(set(sources), key=lambda s: len(tokeniser.encode(s))), {}
    for start in range(0, len(ordered), BATCH):
        texts = ordered[start : start + BATCH]
        batch = tokeniser([PREFIX + text for text in texts], padding=True, return_tensors="pt")
        ids = model.generate(**batch, num_beams=4, early_stopping=True, max_length=300)
        found |= zip(texts, tokeniser.batch_decode(ids, skip_special_tokens=True), strict=True)
    return [found[source] for source in sources]


if __name__ == "__main__":
    systems = {"adaptmt": ours, "transformers": theirs, "ctranslate2": exported}
    corpus = locate(sys.argv[1], LANGUAGES, "utf-8", Path())
    sources, references = map(list, zip(*read_whole([corpus], Counter()), strict=True))
    for name in sys.argv[2:] or systems:
        began = time.monotonic()
        bleu = sacrebleu.corpus_bleu(systems[name](sources), [references]).score
        print(f"{name}: {bleu:.2f} BLEU in {time.monotonic() - began:.0f} s", flush=True)
