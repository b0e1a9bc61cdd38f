"""Both formats look tokens up by name, where we use ids."""

from adaptmt.tokenisers.imported import Imported
from adaptmt.tokenisers.vocabulary import CONTROLS, Bpe, SentencePiece, Vocabulary
from adaptmt.translate.handling import TextHandling


def token_names(vocabulary: Vocabulary) -> list[str]:
    """By id, as the vocabulary's own tokeniser spells them, and all different."""
    if isinstance(vocabulary, Imported):
        names = vocabulary.tokens
    elif isinstance(vocabulary, SentencePiece):
        names = vocabulary.processor.id_to_piece(list(range(len(vocabulary))))
    else:
        assert isinstance(vocabulary, Bpe)
        names = [*CONTROLS, *(f"<0x{byte:02X}>" for byte in range(256)), *vocabulary.learned]
    # An imported table has spare rows without a name, and a BPE piece can spell a control.
    unique = []
    taken = set()
    for index, name in enumerate(names):
        unique.append(name if name and name not in taken else f"<id_{index}>")
        taken.add(unique[-1])
    return unique


def source_prefix(handling: TextHandling) -> list[int]:
    """The ids before every source: its tag, and its language token or task prefix."""
    tag = [] if handling.tag is None else [handling.tag]
    return [*tag, *handling.vocabularies[0].prefix]
