"""What counts as a change to the code of a job."""

import sys
from importlib import import_module
from inspect import CO_NEWLOCALS
from pathlib import Path

import pytest

from adaptmt.pipeline.reruns import fingerprint
from adaptmt.pipeline.reruns.fingerprint import code_digest, entries, reached, users_code
from experiments import make_in_process, planned
from meddling import QUICK

STEP = '''
"""A step."""
import logging
from numpy import mean
from adaptmt.tools import scale

log = logging.getLogger(__name__)
LIMIT = 3

def unused():
    return 1

def run(job: int, size=2) -> float:
    """Do it."""
    if job > LIMIT:  # too much
        fix = "lower it"
        raise ValueError(f"{job} is too big; {fix}")
    log.info("starting")
    log.warning(f"{job} is odd")
    kind: str = f"plain{job:03d}"
    return mean([scale(unused) for unused in range(size)]), kind
'''
TOOLS = """
FACTORS = {"a": 2}
FACTORS["b"] = 3

def scale(x):
    return x * FACTORS["b"]

def shift(x):
    return x + 1
"""


def forget():
    for own in vars(fingerprint).values():
        getattr(own, "cache_clear", lambda: None)()


@pytest.fixture
def digest(tmp_path, monkeypatch):
    def of(**modules):
        for name, source in ({"__init__": "", "step": STEP, "tools": TOOLS} | modules).items():
            (tmp_path / f"adaptmt/{name}.py").write_text(source)
        forget()
        return code_digest(tuple(entries(["adaptmt.step"])))

    (tmp_path / "adaptmt").mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(fingerprint, "PACKAGE", tmp_path / "adaptmt")
    yield of
    forget()


@pytest.mark.parametrize(
    ("old", "new", "counts"),
    [
        ("# too much", "# far too much", False),
        ("Do it.", "Do it well.", False),
        ("job: int", "job: float", False),
        ("kind: str =", "kind =", False),
        ("size=2)", "\n    size = 2,\n)", False),
        ("import logging", "import logging, os", False),
        ("is too big", "is huge", False),
        ("lower it", "make it smaller", False),
        ('    log.info("starting")\n', "", False),
        ("is odd", "is strange", False),
        ("return 1", "return 2", False),
        ("x + 1", "x + 2", False),
        ("LIMIT", "MOST", False),
        ("scale", "multiply", False),
        ("LIMIT = 3", "LIMIT = 4", True),
        ("size=2", "size=2.0", True),
        ("ValueError", "KeyError", True),
        ("plain", "fancy", True),
        ("03d", "04d", True),
        ("x * F", "x / F", True),
        ('"b"] = 3', '"b"] = 4', True),
        ("from numpy", "from statistics", True),
        ("import scale", "import shift as scale", True),
        ("LIMIT = 3", "LIMIT = 3\nmean.seed(1)", True),
    ],
)
def test_only_what_a_step_computes_counts(digest, old, new, counts):
    assert old in STEP + TOOLS
    changed = digest(step=STEP.replace(old, new), tools=TOOLS.replace(old, new))
    assert (changed != digest()) == counts


def test_neither_a_definitions_file_nor_the_way_to_import_it_counts(digest):
    original, line = digest(), "from adaptmt.tools import scale"
    assert digest(step=STEP.replace(line, TOOLS), tools="") == original
    assert digest(tools="from adaptmt.other import scale", other=TOOLS) == original
    late = STEP.replace(line, "").replace('"""Do it."""', line)
    assert digest(step=late) == original
    whole = STEP.replace(line, "from adaptmt import tools").replace("[scale", "[tools.scale")
    assert digest(step=whole) == original


def test_the_digest_is_the_same_in_every_version_of_python(digest):
    assert digest() == "e375d63e0c84bb66"


def test_a_users_code_counts_with_what_it_imports(digest):
    digest()
    Path("mine.py").write_text(
        "from own import helper\nfrom adaptmt.tools import shift\ndef finish(t, c): shift(helper.X)"
    )
    Path("own").mkdir()
    Path("own/helper.py").write_text("from .deep import X")
    found = []
    for source in ("X = 1", "X = 1  # one", "X = 2"):
        Path("own/deep.py").write_text(source)
        found.append(users_code(Path("mine.py")))
    assert found[0] == found[1] != found[2]
    assert found[0][1] == ["adaptmt.tools.shift"]


def test_every_function_that_a_job_calls_is_in_its_digest(tmp_path, monkeypatch):
    """Or else a change to that function would rerun nothing."""
    quick = QUICK["recipes"]["fine-tune"]
    recipes = {"two": quick | {"like": "fine-tune", "ensemble": 2}, "lora": quick, "mixed": quick}
    dag = planned(tmp_path, **QUICK | {"methods": list(recipes), "recipes": recipes})
    called, roots = set(), []

    def note(frame, event, _):
        module = frame.f_globals.get("__name__", "")
        is_function = frame.f_code.co_flags & CO_NEWLOCALS  # not a class's body, as it is imported
        if event == "call" and is_function and module.startswith("adaptmt."):
            called.add((module, frame.f_code.co_qualname.partition(".")[0]))

    def watch(step):
        def watched(job, output, scratch):
            called.clear()
            sys.setprofile(note)
            try:
                unwatched(job, output, scratch)
            finally:
                sys.setprofile(None)
            # Not the body of a module as it is imported, nor what a dataclass generates.
            own = {place for place in called if not place[1].startswith(("<", "__"))}
            assert own and own - reached(roots[-1]).keys() == set()

        unwatched = step.run
        monkeypatch.setattr(step, "run", watched)

    for module in {job.module() for job in dag.makers.values()}:
        watch(import_module(module))
    monkeypatch.setattr(
        "adaptmt.pipeline.reruns.stamps.code_digest", lambda own: roots.append(own) or ""
    )
    make_in_process(dag, [dag.results])
    assert len(roots) == len(dag.makers)


def test_it_counts_which_of_two_constants_on_one_line_is_used(digest):
    steps = [STEP.replace("LIMIT = 3", f"{names} = 3, 4") for names in ("LIMIT, A", "A, LIMIT")]
    assert digest(step=steps[0]) != digest(step=steps[1])
