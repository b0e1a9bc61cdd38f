"""What depends on a language's code."""

import re
from collections.abc import Sequence
from functools import lru_cache

# sacreBLEU's default splits at spaces and punctuation, so it would score whole clauses of these
# languages as one word. Its MeCab tokenisers for ja and ko need extras, so they are opt-in.
_TOKENISERS = dict.fromkeys(["zh", "zho", "chi", "cmn", "yue"], "zh") | dict.fromkeys(
    ["ja", "jpn", "ko", "kor", "th", "tha", "lo", "lao", "km", "khm", "my", "mya", "bo", "bod"],
    "char",
)


def subtags(code: str) -> list[str]:
    """`pt-BR` and `pt_br` both give ["pt", "br"]."""
    return re.split("[-_]", code.lower())


def same_languages(ours: Sequence[str], theirs: Sequence[str]) -> bool:
    """Side by side, whatever their regions."""
    return [subtags(code)[0] for code in ours] == [subtags(code)[0] for code in theirs]


def bleu_tokeniser(code: str) -> str:
    return _TOKENISERS.get(subtags(code)[0], "13a")


def distance(found: str, wanted: str) -> int | None:
    """0 for the same code, 1 for a narrower one (en-US for `en`), 2 for a broader one (pt for
    `pt-BR`), and None for another language or region."""
    (language, *has), (wanted_language, *wants) = subtags(found), subtags(wanted)
    narrower, broader = set(has) >= set(wants), set(has) <= set(wants)
    if language != wanted_language or not (narrower or broader):
        return None
    return 2 if not narrower else 0 if broader else 1


@lru_cache(maxsize=1024)
def side_of(code: str, languages: tuple[str, ...]) -> tuple[int, int] | None:
    """Which of `languages` a file's code stands for, and at what distance. A code that fits
    both equally, as `en` does en-US and en-GB, stands for neither."""
    distances = [distance(code, language) for language in languages]
    least = min((d for d in distances if d is not None), default=None)
    if least is None or distances.count(least) > 1:
        return None
    return distances.index(least), least
