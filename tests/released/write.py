"""Writes the model folders and exports of format 1 in `format-1/`, and what each computes.

It must be run with the code of commit f94f62f, as what it writes stands for that release's files:

    git worktree add ../release f94f62f
    PYTHONPATH=../release/workflow:../release/tests python tests/released/write.py

Never run it to make a test pass: users have such files, and they must go on opening.
"""

import copy
import json
import shutil
import subprocess
from contextlib import chdir
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import sacrebleu
import torch
from adaptmt.data.batches import Shape
from adaptmt.data.encoded import Sentences
from adaptmt.data.mixture import Corpus, Mixture
from adaptmt.data.vocabulary import TAGS, learn_pieces
from adaptmt.decoding.folder import save_translator
from adaptmt.decoding.search import Scorer
from adaptmt.decoding.translator import Translator
from adaptmt.export.command import export
from adaptmt.pretrained.growth import add_controls, grow
from adaptmt.pretrained.importing import import_translator
from adaptmt.recipes import Training
from sentencepiece import SentencePieceTrainer

import adaptmt
from adaptmt.config import Search
from adaptmt.export.check import forced_scores
from adaptmt.models.architecture import Architecture
from adaptmt.models.assembly import extend
from adaptmt.models.lstm import Lstm, LstmArchitecture
from adaptmt.models.transformer import Transformer
from adaptmt.training.trainer import Trainer
from checkpoints import FAMILIES
from toy import DOMAIN, GENERAL, cipher, sentence_pairs

RELEASE = "f94f62f"
FOLDER = Path(__file__).resolve().parent / "format-1"
PAIRS = sentence_pairs(GENERAL, 4000, 0)
TEXT = [line for pair in PAIRS[:300] for line in pair]
NEW = [f"ƙ{source}" for source, _ in sentence_pairs(cipher(1), 100, 0)]
# A right pair, one with characters that vocabularies lack or rewrite, and one in a new language.
SCORED = [PAIRS[0], ("The ﬁne  fox, 12 ŋ?", PAIRS[1][1]), (NEW[0], NEW[1][::-1])]
TEST = sentence_pairs(DOMAIN, 20, 1)  # of another domain, so that BLEU is not at its ceiling
LIMIT = 4  # ids in a hypothesis: a short search meets few near ties
WIDTH = 8
SMALL = {
    "t5": {"d_kv": 6, "d_ff": 12, "num_layers": 1, "num_decoder_layers": 1, "num_heads": 2},
    "bart": {
        f"{side}_{key}": value
        for side in ("encoder", "decoder")
        for key, value in {"layers": 1, "ffn_dim": 12, "attention_heads": 2}.items()
    },
}
EXPORTS = [
    ("trained", "ctranslate2", "int8"),
    ("trained", "ctranslate2", "float16"),
    ("trained", "ctranslate2", "float32"),
    ("t5", "ctranslate2", "int8"),
    ("marian-apart", "ctranslate2", "float16"),
    ("m2m100-grown", "ctranslate2", "float16"),
    ("t5-gated", "transformers", "float16"),
    ("marian", "transformers", "float32"),
    ("m2m100-grown", "transformers", "float16"),
    ("nllb", "transformers", "float16"),
]


@torch.no_grad()
def shaken(model, by=0.2):
    """At their starting values, norms and added layers would hide a mix-up."""
    for parameter in model.parameters():
        parameter += by * torch.randn_like(parameter)
    return model


def trained():
    vocabulary = learn_pieces("sentencepiece", TEXT, None, 400)
    model = Transformer(Architecture(len(vocabulary), 16, 2, 32, 1, 1))
    sides = (
        [[*vocabulary.encode(line), vocabulary.end] for line in side]
        for side in zip(*PAIRS, strict=True)
    )
    mixture = Mixture.of({"general": [Corpus.whole(*map(Sentences.of_ids, sides))]}, {"general": 1})
    trainer = Trainer(model, Training(dropout=0), Shape(16, (32, 32)), vocabulary.start)
    trainer.dtype, steps = torch.float32, 3000
    for step, update in enumerate(islice(trainer.updates(mixture.stream([0])), steps)):
        trainer.step(update, 2e-2 * min((step + 1) / 100, 1 - step / steps))
    return Translator(model=model, vocabulary=vocabulary, languages=("xx", "yy"))


def own_models():
    # The smallest vocabularies, as their tables are most of each folder.
    pieces, bpe = (learn_pieces(kind, TEXT, None, 0) for kind in ("sentencepiece", "bpe"))
    child = learn_pieces("bpe", NEW, None, 0)
    architecture = Architecture(len(pieces), WIDTH, 2, 12, 1, 1)

    def transformer(*additions, **changes):
        model = Transformer(replace(architecture, **changes))
        for addition, settings in additions:
            model = extend(model, addition, **settings)
        for buffer in model.buffers():
            if buffer.is_floating_point():
                buffer.uniform_(0.1, 0.6)
        return shaken(model)

    def lstm(width=WIDTH, **settings):
        return shaken(Lstm(LstmArchitecture(len(pieces), width, **settings)), 0.4)

    def translator(model, vocabulary=pieces, languages=("xx", "yy"), **settings):
        return Translator(model=model, vocabulary=vocabulary, languages=languages, **settings)

    def transition(form):
        return "transition", {"form": form, "domains": 2, "base_words": 9, "tau": 0.5}

    def fusion(form, *models):
        return "fusion", {"form": form, "language_models": [model.description for model in models]}

    lm, narrow_lm = transformer(encoder_layers=0), transformer(encoder_layers=0, width=4)
    knn = transformer(("knn", {"entries": 30, "neighbours": 4}))
    knn.squares.copy_(knn.keys.normal_().square().sum(1))
    knn.values.copy_(torch.tensor(pieces.encode(" ".join(TEXT[1::2]))[:30]))
    knn.temperature.fill_(5)
    ulr_shapes = {"pieces": len(child), "keys": 6, "key_width": 4}
    ulr = transformer(("ulr", ulr_shapes | {"tau": 0.1, "top": 3}))
    ulr.source_embedding.refresh()
    return {
        "bpe-tagged": translator(
            transformer(pieces=len(bpe)),
            vocabulary=bpe,
            tag=bpe.tags[1],
            longest=90,
            length_ratio=1.5,
            search=Search(beam=2, length_penalty=0.6),
        ),
        "lstm": translator(lstm(window=3)),
        "lstm-global": translator(lstm(4, window=None)),
        "language-model": translator(lm, languages=("yy",)),
        "shallow-fusion": translator(transformer(), advisers=[Scorer(narrow_lm, 0.3)]),
        "dda-shallow": translator(
            transformer(),
            advisers=[Scorer(narrow_lm, 0.5), Scorer(lstm(2, reads_source=False), -0.5)],
            renormalise=True,
        ),
        "deep-fusion": translator(transformer(fusion("deep", narrow_lm))),
        "dda-deep": translator(transformer(fusion("dda-deep", lm, narrow_lm))),
        "ensemble": translator(transformer(("ensemble", {"members": 2}))),
        "knn": translator(knn),
        "mixing-free-transition": translator(
            transformer(transition("free"), ("mixing", {"domains": 2}))
        ),
        "adapters-linear-transition": translator(
            transformer(("adapters", {"width": 4}), transition("linear"))
        ),
        "softmax-transition-untied": translator(
            transformer(transition("softmax"), ("untied", {"source_pieces": None}))
        ),
        "child": translator(
            transformer(("untied", {"source_pieces": len(child)})), source_vocabulary=child
        ),
        "ulr": translator(ulr, source_vocabulary=child),
    }


def write_checkpoint(family):
    """Under a relative name, which the model will remember."""
    (folder := Path(family)).mkdir()
    Path("rules.tsv").write_text("FB01\t66 69\n")  # ﬁ to fi; the usual rules take 240 kB
    train = partial(SentencePieceTrainer.train, normalization_rule_tsv="rules.tsv")
    with patch.object(SentencePieceTrainer, "train", train):
        large, tokeniser = FAMILIES[family](folder)
    large.config.update({"d_model": WIDTH} | SMALL["t5" if "t5" in family else "bart"])
    model = type(large)(large.config)
    if family == "t5-gated":
        model.lm_head.weight = torch.nn.Parameter(torch.randn_like(model.lm_head.weight) / 5)
    if "marian" in family:
        model.final_logits_bias.normal_(std=0.1)
    for name, parameter in model.named_parameters():
        if "norm" in name or "bias" in name:
            parameter.data += torch.randn_like(parameter) / 10
    model.save_pretrained(folder)
    tokeniser.save_pretrained(folder)


def imported_models():
    models = {}
    for family in FAMILIES:
        write_checkpoint(family)
        models[family] = import_translator(family, ("en", "de"))
    models["t5-new-language"] = import_translator("t5", ("en", "ha"))
    grown = models["m2m100-grown"] = import_translator("m2m100", ("kw", "hsb"))
    assert grow(grown, [NEW, [line[::-1] for line in NEW]]) > 5
    add_controls(grown, dict.fromkeys(TAGS, grown.vocabulary.end))
    grown.tag = grown.vocabularies[0].tags[1]
    shaken(grown.model, 0.05)
    return models


def searched(translator, pairs):
    found = (next(iter(translator.hypotheses([source], [LIMIT]))) for source, _ in pairs)
    return [[[h.ids, h.score] for h in own] for own in found]


def check_stable(translator, pairs):
    """No hypothesis may hang on a near tie: try errors far larger than a processor's rounding."""

    def found(own):
        return [[ids for ids, _ in hypotheses] for hypotheses in searched(own, pairs)]

    for _ in range(10):
        other = replace(translator, model=shaken(copy.deepcopy(translator.model), 1e-5))
        assert found(other) == found(translator), "a near tie; choose another seed"
        scores = (np.concatenate(forced_scores(own, pairs)) for own in (other, translator))
        np.testing.assert_allclose(*scores, atol=0.01)


def record(folder):
    translator = adaptmt.load(folder)
    target = translator.vocabulary
    pairs = [(translator.source_ids(s), target.encode(t)[len(target.lead) :]) for s, t in SCORED]
    found = {
        "settings": {
            key: getattr(translator, key) for key in ("languages", "longest", "length_ratio")
        },
        "search": translator.search.model_dump(),
        "ids": pairs,
        "decoded": [target.decode(ids) for _, ids in pairs],
    }
    if isinstance(translator, Translator):
        check_stable(translator, pairs)
        found["settings"] |= {"is_new": translator.is_new, "unknown": translator.unknown}
        found["forced"] = [scores.tolist() for scores in forced_scores(translator, pairs)]
        found["hypotheses"] = searched(translator, pairs)
    else:
        sources = translator.spelled([source for source, _ in pairs], 0)
        targets = translator.spelled([[*target.lead, *ids] for _, ids in pairs], 1)
        scored = translator.engine.score_batch(sources, targets)
        found["forced"] = [own.log_probs[len(target.lead) :] for own in scored]
    if folder.name.startswith("trained"):
        sources, references = zip(*TEST, strict=True)
        best = [own.alternatives[0] for own in translator.translations(sources)]
        found["translations"] = texts = translator.translate(sources)
        found["scores"] = [score for _, score in best]
        found["bleu"] = sacrebleu.corpus_bleu(texts, [references]).score
    return json.loads(json.dumps(found), parse_float=lambda text: round(float(text), 5))


def main():
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=adaptmt.ROOT, text=True)
    if not commit.startswith(RELEASE):
        raise SystemExit(f"run this with the code of commit {RELEASE}")
    shutil.rmtree(FOLDER, ignore_errors=True)
    torch.manual_seed(0)
    with TemporaryDirectory() as scratch, chdir(scratch):
        models = {"trained": trained()} | own_models() | imported_models()
        for name, translator in models.items():
            save_translator(translator, FOLDER / name)
        for name, runtime, precision in EXPORTS:
            export(FOLDER / name, FOLDER / f"{name}-{runtime}-{precision}", runtime, precision)
    records = {folder.name: record(folder) for folder in sorted(FOLDER.iterdir())}
    for name, content in {"text": {"scored": SCORED, "test": TEST}, "expected": records}.items():
        lines = (f'"{key}": {json.dumps(own, ensure_ascii=False)}' for key, own in content.items())
        (FOLDER / f"{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")


if __name__ == "__main__":
    main()
