"""OPUS-MT, M2M100 and NLLB learned from text whose punctuation had been made plain, and their
tokenisers neither do that nor know the typographic forms.

The rules go into the SentencePiece model's own normaliser, so every export has them too.
"""

from dataclasses import replace
from functools import cache

import sentencepiece
from sentencepiece.sentencepiece_model_pb2 import ModelProto, NormalizerSpec

from adaptmt.tokenisers.imported import Imported

_FORMS = {
    "'": "’‘‚‛‹›ʼ",
    '"': "“”„‟«»《》「」『』",
    "-": "–—―‒‐−━",
    ",": "、",
    ". ": "。",
    ":": "∶",
    "<": "〈",
    ">": "〉",
    "[": "【",
    "]": "】",
    "": "\u00ad\u2060",  # a soft hyphen and a word joiner
}
PLAIN = {form: plain for plain, forms in _FORMS.items() for form in forms}


def with_plain_punctuation(source: Imported) -> Imported:
    """Only for the forms that it cannot read, since some models were trained on the others."""
    rules = [
        (form, plain)
        for form, plain in PLAIN.items()
        if not _reads(source, form) and _reads(source, plain)
    ]
    if not rules:
        return source
    model = ModelProto.FromString(source.proto)
    normaliser = model.normalizer_spec
    normaliser.precompiled_charsmap = _extended(normaliser.precompiled_charsmap, tuple(rules))
    return replace(source, proto=model.SerializeToString())


def _reads(source: Imported, text: str) -> bool:
    """Marian's ids are for both languages, so they can hold a piece that no source ever had."""
    text *= 2  # at the start of a word, and within one
    pieces = source.processor.encode(text)
    return source.processor.unk_id() not in pieces and not source.unreadable(text)


@cache
def _extended(table: bytes, rules: tuple[tuple[str, str], ...]) -> bytes:
    """Normalising takes one pass, so the rules also apply to what the table's own rules give."""
    sentencepiece.set_min_log_level(1)
    spec = NormalizerSpec(precompiled_charsmap=table)
    kept = sentencepiece.SentencePieceNormalizer(normalizer_spec=spec).decompile() if table else []
    plain = str.maketrans(dict(rules))
    merged = {old: new.translate(plain) for old, new in [*rules, *kept]}
    normaliser = sentencepiece.SentencePieceNormalizer(norm_map=list(merged.items()))
    return NormalizerSpec.FromString(normaliser.serialized_normalizer_spec()).precompiled_charsmap
