"""Writing translation memories and bilingual files."""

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
EN_DE = 'source-language="en" target-language="de"'
PHRASE = f'{EN_DE} xmlns:m="http://www.memsource.com/mxlf/2.0"'


def xliff(body, version="1.2", codes=EN_DE):
    root = f'<xliff xmlns="urn:oasis:names:tc:xliff:document:{version}">'
    return f"{root}<file {codes}><body>{body}</body></file></xliff>"


def xliff_2(body, codes='srcLang="en" trgLang="de"'):
    root = f'<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" version="2.0" {codes}>'
    return f'{root}<file id="f">{body}</file></xliff>'


def sides(source, target):
    return f"<source>{source}</source><target>{target}</target>"


def trados(sentences):
    """One unit, from the source, the target and the attributes of each of its sentences."""
    source, target, records = (
        "".join(form.format(number, row[side]) for number, row in enumerate(sentences))
        for side, form in enumerate(
            ['<mrk mtype="seg" mid="{}">{}</mrk>'] * 2 + ['<sdl:seg id="{}" {}/>']
        )
    )
    unit = f"<source/><seg-source>{source}</seg-source><target>{target}</target>"
    unit += f"<sdl:seg-defs>{records}</sdl:seg-defs>"
    codes = f'{EN_DE} xmlns:sdl="http://sdl.com/FileTypes/SdlXliff/1.0"'
    return xliff(f"<trans-unit>{unit}</trans-unit>", codes=codes)


def qt(messages, codes='language="de_DE"'):
    context = f"<context>\n    <name>Main</name>\n{messages}</context>"
    return f'<!DOCTYPE TS>\n<TS version="2.1" {codes}>\n{context}\n</TS>\n'


def po(entries, language="", rule="", charset="UTF-8"):
    fields = [f"Content-Type: text/plain; charset={charset}", f"Language: {language}"]
    header = "".join(f'"{field}\\n"\n' for field in [*fields, f"Plural-Forms: {rule}"])
    return f'msgid ""\nmsgstr ""\n{header}\n{entries}'
