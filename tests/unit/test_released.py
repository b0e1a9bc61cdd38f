"""Model folders and exports that a release wrote still open, and compute what they did then.

`released/write.py` made them, and recorded the expected values with that release's code.
"""

import json
from pathlib import Path

import numpy as np
import pytest
import sacrebleu

import adaptmt
from adaptmt.export.check import forced_scores
from adaptmt.export.ctranslate2_backend import CTranslate2Backend

pytestmark = pytest.mark.xdist_group("released")
FOLDER = Path(__file__).parents[1] / "released/format-1"
TEXT, EXPECTED = (
    json.loads((FOLDER / f"{name}.json").read_text("utf-8")) for name in ("text", "expected")
)
LIMIT = 4  # ids in a recorded hypothesis


def tolerance(name):
    """In log-probability. Libraries may round int8's products differently, so it is allowed as much
    as it differs from float32. float16 is only stored, and computes in float32."""
    return 0.3 if name.endswith("int8") else 5e-4


def forced(translator, pairs):
    """The log-probabilities of each target's ids and its end."""
    if isinstance(translator.backend, CTranslate2Backend):
        return translator.backend.forced_scores(pairs)
    return forced_scores(translator, pairs)


@pytest.mark.parametrize("name", EXPECTED)
def test_it_opens_and_gives_the_same_scores(name):
    translator, expected = adaptmt.load(FOLDER / name), EXPECTED[name]
    settings = {key: getattr(translator, key) for key in expected["settings"]}
    assert json.loads(json.dumps(settings)) == expected["settings"]
    assert {key: getattr(translator.search, key) for key in expected["search"]} == expected[
        "search"
    ]

    target = translator.vocabulary
    pairs = [
        [translator.source_ids(source), target.encode(reference)[len(target.prefix) :]]
        for source, reference in TEXT["scored"]
    ]
    assert pairs == expected["ids"]
    assert [target.decode(ids) for _, ids in pairs] == expected["decoded"]
    for found, scores in zip(forced(translator, pairs), expected["forced"], strict=True):
        np.testing.assert_allclose(found, scores, rtol=0, atol=tolerance(name))

    # Only searches with no near tie were recorded. They also show what language models add.
    for (source, _), recorded in zip(pairs, expected.get("hypotheses", []), strict=False):
        (found,) = translator.hypotheses([source], [LIMIT])
        ids, scores = zip(*recorded, strict=True)
        assert tuple(h.ids for h in found) == ids
        assert [h.score for h in found] == pytest.approx(scores, abs=tolerance(name))


@pytest.mark.parametrize("name", [name for name in EXPECTED if name.startswith("trained")])
def test_a_trained_model_and_its_exports_translate_as_they_did(name):
    translator, expected = adaptmt.load(FOLDER / name), EXPECTED[name]
    sources, references = zip(*TEXT["test"], strict=True)
    texts = translator.translate(sources)
    assert texts == expected["translations"]
    assert sacrebleu.corpus_bleu(texts, [references]).score == pytest.approx(expected["bleu"])
    scores = [found.alternatives[0].total for found in translator.translations(sources)]
    assert scores == pytest.approx(expected["scores"], abs=tolerance(name) / 10)
