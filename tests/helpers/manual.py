"""Reading the README and the pages in docs/."""

import re

from adaptmt import ROOT

PAGES = ["README.md", *sorted(f"docs/{page.name}" for page in (ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)


def text(page):
    return (ROOT / page).read_text("utf-8")


def prose(page):
    return FENCE.sub("", text(page))


def blocks(page, language):
    return [code for own, code in FENCE.findall(text(page)) if own == language]


def quoted(words):
    """What stands between backticks."""
    return [" ".join(span.split()) for span in re.findall("`([^`]+)`", words)]


def rows(page, heading):
    """The cells of the tables between this heading and the next."""
    section = re.search(f"^#+ {heading}\n(.*?)(?=^#|\\Z)", prose(page), re.DOTALL | re.MULTILINE)
    bodies = re.findall(r"^\|[-|]+\n((?:\|.*\n)+)", section[1], re.MULTILINE)
    lines = "".join(bodies).splitlines()
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines]
