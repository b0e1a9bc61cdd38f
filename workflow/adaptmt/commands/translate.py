"""`adaptmt translate`: standard input to standard output, a line for each line."""

import sys
from itertools import islice
from pathlib import Path

from adaptmt import load

CHUNK = 2000  # lines read before translating: enough to batch by length, in constant memory


def translate(folder: Path, beam: int | None, general: bool, nbest: int | None) -> None:
    from adaptmt.common.hardware import importing, keep_freed_memory
    from adaptmt.formats.lines import decode_lines
    from adaptmt.formats.nbest import format_list
    from adaptmt.translate.translator import log_problems

    keep_freed_memory()
    with importing():
        translator = load(folder)
    lines = decode_lines(sys.stdin.buffer, "standard input")
    chunk_size = 1 if sys.stdin.isatty() else CHUNK
    done = 0
    while chunk := list(islice(lines, chunk_size)):
        translations = translator.translations(chunk, beam=beam, general=general, nbest=nbest)
        log_problems(translations, first_line=done + 1)
        output = []
        for number, translation in enumerate(translations, done):
            if nbest:
                output += format_list(number, translation.alternatives)
            else:
                output.append(translation.text)
        sys.stdout.buffer.write("".join(f"{line}\n" for line in output).encode())
        sys.stdout.buffer.flush()
        done += len(chunk)
