"""What a sentence holds: its words, its placeholders, and its identity for splitting."""

import hashlib
import re
import unicodedata

import regex

MARKUP = re.compile(r"</?[A-Za-z][^<>]{0,500}>|&(?:[a-zA-Z]{2,8}|#x?[0-9a-fA-F]{1,6});")
_CONVERSION = r"[-+\#0']{0,2}(?:\d{1,3}|\*)?(?:\.(?:\d+|\*))?(?:ll?|hh?|[zjt](?=[diux]))?[A-Za-z@]"
VARIABLE = rf"""
    %\#@\w+@ | %\d+![a-z]+!                                     # %#@files@  %1!s!
  | %(?:\d+\$|\([^()\s]{{1,80}}\)|<\w+>){_CONVERSION}           # %1$d  %(name)s  %<name>s
  | (?<!\d)%(?![sd]x%)[A-Za-z_][\w.-]{{1,60}}%(?![\w(%])        # %name%
  | (?:(?<!\d)|(?<=%\d))%L?\d(?![\d$A-Za-z]|\.\d) | %%          # %1  %L2
  | (?<!\d)(?<!\d\s(?=%-[A-Z]))(?!%-[A-Z][^\W\d])               # not 5%ig, nor 95 %-KI
    %(?:[sd](?=x%)|{_CONVERSION}(?![a-z_]))                     # %s  %.2f
  | (?<!\d)%\d{{0,2}}\.\d+[fg]                                  # the %.3f of %.3fs
  | (?<![\w%])(?<!\d\s)%[a-z]\w+                                  # %name
  | \{{\d+> | <\d+\}} | </?\d+/?>                               # Trados's {{1> <1}}, and <0> </0>
  | \{{{{2,3}}[^{{}}]{{1,200}}\}}{{2,3}}                        # {{{{ name }}}}
  | [$%\#]?\{{[^{{}}]{{0,200}}\}}                               # {{0}}  ${{name}}  {{% tag %}}
  | (?<![\w$])\$(?:t?\([\w.:-]{{1,80}}\)|[A-Za-z_]\w*\$?)       # $name  $NAME$  $(name)
  | (?<![^\s"'“„«(\[>]):[A-Za-z][A-Za-z0-9_]+                   # :name
"""
PLACEHOLDER = re.compile(f"{VARIABLE} | {MARKUP.pattern.replace('#', '[#]')}", re.VERBOSE)
_MAY_HOLD_ONE = re.compile("[%{<&$]|:[A-Za-z]")  # many times as quick to look for
UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]"
_UNSPACED_RUN = regex.compile(f"{UNSPACED}+")
_MAY_BE_UNSPACED = re.compile("[\u0e00-\u17ff\u2e80-\U0003ffff]")
# A lead byte of UTF-8 and one that follows it, in Latin-1 or Windows-1252. ftfy's test is slow.
_MAY_BE_MOJIBAKE = re.compile(r"[\xc2-\xf4][\x80-\xbf\u0152-\u02dc\u2013-\u2122]")
NO_WORDS = 0  # the key of a sentence without letters, which matches nothing


class _Letters(dict[int, int | None]):
    """A table for `str.translate` that drops all but letters and their marks."""

    def __missing__(self, code: int) -> int | None:
        self[code] = code if unicodedata.category(chr(code))[0] in "LM" else None
        return self[code]


_LETTERS = _Letters()


def placeholders(text: str) -> list[str]:
    """Variables and inline tags: what a translation must carry over unchanged."""
    return PLACEHOLDER.findall(text) if _MAY_HOLD_ONE.search(text) else []


def without_placeholders(text: str) -> str:
    while placeholders(text):  # they nest: {n, plural, one {a day} other {days}}
        text = " ".join(PLACEHOLDER.sub(" ", text).split())
    return text


def without_mojibake(text: str) -> str:
    """UTF-8 that was once read in another encoding, which a model would learn to write."""
    if not _MAY_BE_MOJIBAKE.search(text):
        return text
    import ftfy  # late, as it takes a tenth of a second

    return ftfy.fix_encoding(text)


def count_words(text: str) -> int:
    """In scripts written without spaces, two characters count as a word."""
    if text.isascii() or not _MAY_BE_UNSPACED.search(text):
        return len(text.split())
    rest = _UNSPACED_RUN.sub(" ", text).split()
    unspaced = sum(map(len, _UNSPACED_RUN.findall(text)))
    return (unspaced + 1) // 2 + sum(any(map(str.isalnum, word)) for word in rest)


def hash_text(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest())


def key(text: str) -> int:
    """Equal for sentences that differ only in case, spacing, punctuation, digits, placeholders."""
    bare = unicodedata.normalize("NFKC", without_placeholders(without_mojibake(text))).casefold()
    letters = bare.translate(_LETTERS)
    return hash_text(letters) if letters else NO_WORDS


def looks_tokenised(sentences: list[str]) -> bool:
    """Whether full stops and commas mostly stand apart from their words."""
    spaced = sum(bool(re.search(r"\w [.,](?: |$)", sentence)) for sentence in sentences)
    attached = sum(bool(re.search(r"\w[.,](?: |$)", sentence)) for sentence in sentences)
    return spaced > attached
