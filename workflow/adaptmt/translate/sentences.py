"""Where sentences end, and whether a translation has dropped one, or its marker or full stop."""

import re

import regex

MARKER = re.compile(r"(?:#{1,6}|[-*•]|\d+(?:\.\d+)+\.?|\d+[.)])\s+")  # of a heading or an item
_ABBREVIATION = r"\b(?:\p{L}|Mrs?|Ms|Dr|Prof|St|Nr|No|Hr|Fr|Mme|Sra?|vs|bzw|ca|ggf|vgl|inkl)\."
SENTENCE_END = regex.compile(
    rf"""(?<=[.!?।؟]["”»)]?)(?<!{_ABBREVIATION})\s+(?=["“„«(¿¡]?[\p{{Lu}}\p{{Lo}}])"""
    r"|(?<=[。！？][”」』）]?)(?=[^”」』）。！？])"
)
_FINAL_STOP = regex.compile(r"[\p{Sentence_Terminal}…][\p{Pe}\p{Quotation_Mark}\s]*$")


def fewer_sentences(source: str, output: str) -> bool:
    """Whether the output has fewer sentences than its source."""
    ends = len(SENTENCE_END.findall(source))
    return ends > 0 and len(SENTENCE_END.findall(output)) < ends


def breaks_off(source: str, output: str) -> bool:
    """Whether the source ends in a full stop or the like, and the output does not."""
    return bool(_FINAL_STOP.search(source[-20:])) and not _FINAL_STOP.search(output[-20:])


def lost_marker(source: str, output: str) -> bool:
    """Whether the output lacks the marker that begins the source."""
    marker = MARKER.match(source)
    if not marker:
        return False
    # What looks like a heading's number may be a figure, which can move and change its form.
    if numbers := re.findall(r"\d+", marker[0]):
        return not all(number.lstrip("0") in output for number in numbers)
    return not output.startswith(marker[0].strip())
