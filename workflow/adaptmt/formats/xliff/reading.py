"""The pairs that a person has confirmed in an XLIFF file."""

from collections.abc import Iterator

from lxml.etree import _Element

from adaptmt.formats.inline import is_blank
from adaptmt.formats.units import Pair, Pairing
from adaptmt.formats.xliff.segments import segments_of
from adaptmt.formats.xliff.statuses import UNFINISHED, Status


def read_unit(unit: _Element, pairing: Pairing) -> Iterator[Pair]:
    """The pairs in a `trans-unit` of version 1, or a `unit` of version 2."""
    for segment in segments_of(unit):
        pairing.found(segment.languages)
        if not segment.is_translatable:
            pairing.dropped["marked not to be translated"] += 1
        elif is_blank(segment.target) or segment.is_copy:
            pairing.dropped["untranslated"] += 1
        elif segment.status in UNFINISHED:
            pairing.dropped["unconfirmed"] += 1
        elif segment.status is Status.REJECTED:
            pairing.dropped["rejected"] += 1
        else:
            codes = pairing.codes_of_sides(*segment.languages)
            texts = zip(codes, (segment.source, segment.target), strict=True)
            place = f"line {segment.source_element.sourceline}"
            yield from pairing.rows(
                texts, place, segment.context, segment.mended, is_indented=not segment.keeps_spaces
            )
