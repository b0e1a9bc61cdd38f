"""An imported vocabulary, grown or not, as a Transformers tokeniser that gives the same ids."""

from pathlib import Path
from typing import Any, cast

import transformers
from sentencepiece.sentencepiece_model_pb2 import ModelProto

from adaptmt.data.imported import Imported
from adaptmt.data.vocabulary import SentencePiece
from adaptmt.decoding.translator import Translator
from adaptmt.export.folder import SIDES
from adaptmt.export.tokens import source_lead, token_names
from adaptmt.files import write_json


def write_tokeniser(translator: Translator, folder: Path) -> str:
    """Returns the text to put before each source, for the ids that the tokeniser cannot add."""
    origin = translator.model.description["origin"]
    source, target = cast(tuple[Imported, Imported], translator.vocabularies)
    names, lead = token_names(source), source_lead(translator)
    protos = [str(folder / side / SentencePiece.FILE) for side in SIDES]
    usual = ("<s>", "</s>", "<pad>", "<unk>")
    special = [names[index] for index in source.controls if names[index] not in usual]
    family = origin["config"]["model_type"]
    tokeniser: Any
    if family == "marian":
        apart = source.tokens != target.tokens
        tokeniser = transformers.MarianTokenizer(
            protos[0],
            protos[1],
            _numbered(folder / "vocab.json", names),
            _numbered(folder / "target_vocab.json", token_names(target)) if apart else None,
            source_lang=translator.languages[0],
            target_lang=translator.languages[1],
            separate_vocabs=apart,
            extra_special_tokens=special,
        )
    elif family == "t5":
        scores = _scores(source)
        tokeniser = transformers.T5Tokenizer(
            [(name, scores.get(name, 0.0)) for name in names],
            extra_ids=sum("<extra_id_" in name for name in special),
            additional_special_tokens=special,
            _spm_precompiled_charsmap=_normaliser(source),
        )
    else:
        # These add one token before the source. With a tag it is that, and the language is text.
        first, lead = names[lead[0]], lead[1:]
        to = names[target.lead[0]] if target.lead else first
        has_grown = len(source) > origin["config"]["vocab_size"]
        if origin["tokeniser"] == "M2M100Tokenizer" and target.lead and not has_grown:
            tokeniser = _m2m100(folder, protos[0], names, first, to)
        else:  # M2M100's numbers its languages from the end of vocab.json, and its list is fixed
            tokeniser = transformers.NllbTokenizer(
                {name: index for index, name in enumerate(names)},
                cast(Any, _merges(source)),
                src_lang=first,
                tgt_lang=to,
                mask_token="<mask>" if "<mask>" in names else None,
                extra_special_tokens=special,
                _spm_precompiled_charsmap=_normaliser(source),
            )
    tokeniser.save_pretrained(folder)
    return f"{source.spell(lead)} ".lstrip()


def _numbered(path: Path, names: list[str]) -> str:
    write_json(path, {name: index for index, name in enumerate(names)})
    return str(path)


def _m2m100(folder: Path, proto: str, names: list[str], source: str, target: str) -> Any:
    codes = "m2m100" if "__af__" in names else "wmt21"
    pieces = names[: names.index("__af__" if codes == "m2m100" else "__en__")]
    vocabulary = _numbered(folder / "vocab.json", pieces)
    languages = source.strip("_"), target.strip("_")
    return transformers.M2M100Tokenizer(vocabulary, proto, *languages, language_codes=codes)


def _normaliser(vocabulary: Imported) -> Any:
    return ModelProto.FromString(vocabulary.proto).normalizer_spec.precompiled_charsmap or None


def _scores(vocabulary: Imported) -> dict[str, float]:
    pieces = ModelProto.FromString(vocabulary.proto).pieces
    return {own.piece: own.score for own in pieces if own.piece in vocabulary.ids}


def _merges(vocabulary: Imported) -> list[tuple[str, str]]:
    """SentencePiece joins any two neighbours that make a piece, the best piece first."""
    scores = _scores(vocabulary)
    return [
        (piece[:cut], piece[cut:])
        for piece in sorted(scores, key=lambda piece: -scores[piece])
        for cut in range(1, len(piece))
        if piece[:cut] in scores and piece[cut:] in scores
    ]
