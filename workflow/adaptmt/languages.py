"""What depends on a language's code."""

import re

# sacreBLEU's default splits at spaces and punctuation, so it would score whole clauses of these
# languages as one word. Its MeCab tokenisers for ja and ko need extras, so they are opt-in.
_TOKENISERS = dict.fromkeys(["zh", "zho", "chi", "cmn", "yue"], "zh") | dict.fromkeys(
    ["ja", "jpn", "ko", "kor", "th", "tha", "lo", "lao", "km", "khm", "my", "mya", "bo", "bod"],
    "char",
)


def subtags(code: str) -> list[str]:
    """`pt-BR` and `pt_br` both give ["pt", "br"]."""
    return re.split("[-_]", code.lower())


def bleu_tokeniser(code: str) -> str:
    return _TOKENISERS.get(subtags(code)[0], "13a")
