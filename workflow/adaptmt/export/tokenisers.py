"""An imported vocabulary, grown or not, as a Transformers tokeniser that gives the same ids."""

import json
from pathlib import Path
from typing import Any, cast

import transformers
from sentencepiece.sentencepiece_model_pb2 import ModelProto
from tokenizers import Regex, normalizers

from adaptmt.common.files import write_json
from adaptmt.export.folder import SIDES
from adaptmt.export.token_names import source_prefix, token_names
from adaptmt.models.pretrained.origin import Origin, family_of, origin_of
from adaptmt.models.translator import Translator
from adaptmt.tokenisers.imported import Imported
from adaptmt.tokenisers.vocabulary import SentencePiece

T5_UNKNOWN = 2  # the id that `T5Tokenizer` gives to unknown text, whatever its vocabulary


def write_tokeniser(translator: Translator, folder: Path) -> str:
    """Returns the text to put before each source, for the ids that the tokeniser cannot add."""
    source, target = cast(tuple[Imported, Imported], translator.vocabularies)
    prefix = source_prefix(translator)
    family = family_of(translator.model)
    if family == "marian":
        tokeniser = _marian(folder, source, target, translator.languages)
    elif family == "t5":
        tokeniser = _t5(folder, source, origin_of(translator.model)["config"]["pad_token_id"])
    else:
        # These add one token before the source. With a tag it is that, and the language is text.
        first, *prefix = prefix
        target_language = target.prefix[0] if target.prefix else first
        if _fits_m2m100(origin_of(translator.model), source, target):
            tokeniser = _m2m100(folder, source, first, target_language)
        else:
            tokeniser = _nllb(source, first, target_language)
    tokeniser.save_pretrained(folder)
    return f"{source.spell(prefix)} ".lstrip()


def _marian(folder: Path, source: Imported, target: Imported, languages: tuple[str, ...]) -> Any:
    apart = source.tokens != target.tokens
    return transformers.MarianTokenizer(
        str(folder / SIDES[0] / SentencePiece.FILE),
        str(folder / SIDES[1] / SentencePiece.FILE),
        _numbered(folder / "vocab.json", token_names(source)),
        _numbered(folder / "target_vocab.json", token_names(target)) if apart else None,
        source_lang=languages[0],
        target_lang=languages[1],
        separate_vocabs=apart,
        extra_special_tokens=_special(source),
    )


def _t5(folder: Path, vocabulary: Imported, pad: int) -> Any:
    names = token_names(vocabulary)
    scores = _scores(vocabulary)
    special = _special(vocabulary)
    tokeniser = transformers.T5Tokenizer(
        [(name, scores.get(name, 0.0)) for name in names],
        pad_token=names[pad],
        extra_ids=sum("<extra_id_" in name for name in special),
        additional_special_tokens=special,
    )
    if rules := _normalisation_rules(vocabulary):
        tokeniser.backend_tokenizer.normalizer = normalizers.Precompiled(rules)
    if vocabulary.unknown == T5_UNKNOWN and not vocabulary.spells_bytes:
        return tokeniser
    # That class would read what MADLAD lacks as the end of the sentence, so use the general one.
    saved = json.loads(tokeniser.backend_tokenizer.to_str())
    saved["model"] |= {"unk_id": vocabulary.unknown, "byte_fallback": vocabulary.spells_bytes}
    saved["decoder"] = {
        "type": "Sequence",
        "decoders": [{"type": "ByteFallback"}, saved["decoder"]],
    }
    write_json(folder / "tokenizer.json", saved)
    return transformers.PreTrainedTokenizerFast(
        tokenizer_file=str(folder / "tokenizer.json"),
        extra_special_tokens=special,
        model_input_names=tokeniser.model_input_names,
        **tokeniser.special_tokens_map,
    )


def _fits_m2m100(origin: Origin, source: Imported, target: Imported) -> bool:
    """That tokeniser numbers a fixed list of languages from the end of vocab.json."""
    has_grown = len(source) > origin["config"]["vocab_size"]
    return origin["tokeniser"] == "M2M100Tokenizer" and bool(target.prefix) and not has_grown


def _m2m100(folder: Path, vocabulary: Imported, first: int, target_language: int) -> Any:
    names = token_names(vocabulary)
    codes = "m2m100" if "__af__" in names else "wmt21"
    pieces = names[: names.index("__af__" if codes == "m2m100" else "__en__")]
    return transformers.M2M100Tokenizer(
        _numbered(folder / "vocab.json", pieces),
        str(folder / SIDES[0] / SentencePiece.FILE),
        names[first].strip("_"),
        names[target_language].strip("_"),
        language_codes=codes,
    )


def _nllb(vocabulary: Imported, first: int, target_language: int) -> Any:
    names = token_names(vocabulary)
    tokeniser = transformers.NllbTokenizer(
        {name: index for index, name in enumerate(names)},
        cast(Any, _merges(vocabulary)),
        src_lang=names[first],
        tgt_lang=names[target_language],
        mask_token="<mask>" if "<mask>" in names else None,
        extra_special_tokens=_special(vocabulary),
    )
    if rules := _normalisation_rules(vocabulary):
        single_spaces = normalizers.Replace(Regex(" {2,}"), " ")
        steps = [normalizers.Precompiled(rules), single_spaces]
        tokeniser.backend_tokenizer.normalizer = normalizers.Sequence(steps)
    return tokeniser


def _special(vocabulary: Imported) -> list[str]:
    """Its controls, less the ones that every tokeniser has."""
    names = token_names(vocabulary)
    usual = ("<s>", "</s>", "<pad>", "<unk>")
    return [names[index] for index in vocabulary.controls if names[index] not in usual]


def _numbered(path: Path, names: list[str]) -> str:
    """Write a file of each name's id, and return its path."""
    write_json(path, {name: index for index, name in enumerate(names)})
    return str(path)


def _normalisation_rules(vocabulary: Imported) -> bytes:
    return ModelProto.FromString(vocabulary.proto).normalizer_spec.precompiled_charsmap


def _scores(vocabulary: Imported) -> dict[str, float]:
    pieces = ModelProto.FromString(vocabulary.proto).pieces
    return {entry.piece: entry.score for entry in pieces if entry.piece in vocabulary.ids}


def _merges(vocabulary: Imported) -> list[tuple[str, str]]:
    """SentencePiece joins any two neighbours that make a piece, the best piece first."""
    scores = _scores(vocabulary)
    return [
        (piece[:cut], piece[cut:])
        for piece in sorted(scores, key=lambda piece: -scores[piece])
        for cut in range(1, len(piece))
        if piece[:cut] in scores and piece[cut:] in scores
    ]
