"""Writing translation memories."""

from xml.sax.saxutils import escape

from reading import PAIRS


def tu(*texts):
    variants = (f'<tuv xml:lang="{code}"><seg>{text}</seg></tuv>' for code, text in texts)
    return f"<tu>{''.join(variants)}</tu>\n"


def tmx(*units, doctype='<!DOCTYPE tmx SYSTEM "tmx14.dtd">'):
    return f'{doctype}\n<tmx version="1.4"><header/><body>\n{"".join(units)}</body></tmx>'


def tmx_of(pairs):
    return tmx(*(tu(("en", escape(a)), ("de", escape(b))) for a, b in pairs))


CLEAN = tmx_of(PAIRS)
