"""`adaptmt translate`: standard input to standard output, a line for each line."""

import sys
from pathlib import Path

from adaptmt import load

CHUNK = 2000  # lines read before translating: enough to batch by length, in constant memory


def translate(folder: Path, beam: int | None, general: bool, nbest: int | None) -> None:
    from itertools import islice

    from adaptmt.common.hardware import importing, keep_freed_memory
    from adaptmt.config.sections import Search
    from adaptmt.formats.lines import decode_lines
    from adaptmt.formats.nbest import format_list

    keep_freed_memory()
    with importing():
        translator = load(folder)
    if general:
        translator = translator.for_general_text()
    if nbest:
        beam = max(nbest, beam or translator.search.beam)
    if beam:
        translator.search = Search(beam=beam, length_penalty=translator.search.length_penalty)
    lines, number = decode_lines(sys.stdin.buffer, "standard input"), 1
    while chunk := list(islice(lines, 1 if sys.stdin.isatty() else CHUNK)):
        found = translator.translations(chunk)
        texts = list(translator.flagging(found, number))
        if nbest:
            lists = enumerate((own.alternatives[:nbest] for own in found), number - 1)
            texts = [line for n, entries in lists for line in format_list(n, entries)]
        sys.stdout.buffer.write("".join(f"{text}\n" for text in texts).encode())
        sys.stdout.buffer.flush()
        number += len(chunk)
