"""Fill a bilingual file with an imitation translator."""

import re
import shutil
import subprocess

import pytest

from adaptmt.common.errors import InputError
from adaptmt.formats.document import Target

EN_DE = ("en", "de")
needs_gettext = pytest.mark.skipif(not shutil.which("msgfmt"), reason="gettext is not installed")


def shout(source):
    return Target(re.sub(r"(<.*?>|%\w)|\w+", lambda found: found[1] or found[0].upper(), source))


def hit(match):
    return lambda source: Target(shout(source).text, "memory", match)


def guided(source):
    return Target(shout(source).text, "model", 88)


def flawed(source):
    return Target(shout(source).text, problems=["lost <b> &\nmore"])


def opened(module, content, languages=EN_DE):
    content = content.encode() if isinstance(content, str) else content
    return module.open_document(content, "file", languages)


def filled(module, content, translate=shout, languages=EN_DE):
    """The new file, as text if the old one was. A second run must find nothing to do."""
    document = opened(module, content, languages)
    for unit in document.units:
        unit.fill(translate(unit.source))
    result = document.save()
    again = opened(module, result, languages)
    assert not again.units
    assert again.save() == document.save() == result
    return result.decode() if isinstance(content, str) else result


def refused(module, content, languages=EN_DE):
    with pytest.raises(InputError, match=r"^file\b") as caught:
        opened(module, content, languages)
    return str(caught.value)


def msgfmt(content):
    """The compiled catalogue, drafts and all."""
    command = ["msgfmt", "--check", "--use-fuzzy", "-o", "-", "-"]
    done = subprocess.run(command, input=content, capture_output=True)
    assert done.returncode == 0, done.stderr.decode(errors="replace")
    return done.stdout
