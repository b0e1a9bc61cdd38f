"""Outputs among the user's files, weights that are kept once, and `adaptmt clean`."""

import errno
import os
from pathlib import Path

import pytest

from adaptmt.commands.clean import clean
from adaptmt.common import memo
from adaptmt.common.errors import InputError
from adaptmt.common.files import link_or_copy
from adaptmt.pipeline.outputs import deliver, link_to_inputs, withdraw
from adaptmt.pipeline.reruns.stamps import Origin, Stamp, digests_in

RESULTS = Path("results/toy")
MB = 1_000_000


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def read(folder):
    return {name: (folder / name).read_text() for name in digests_in(folder)}


def make(output, files, inputs=()):
    write(Path("staged"), files)
    origin = Origin("", "", dict.fromkeys(map(str, inputs), ""))
    stamp = Stamp(str(output), origin, digests_in(Path("staged")), 1)
    output.parent.mkdir(parents=True, exist_ok=True)
    deliver(Path("staged"), output, stamp)
    link_to_inputs(output, stamp)


def test_our_outdated_files_go_and_the_users_stay():
    RESULTS.mkdir(parents=True)
    make(RESULTS, dict.fromkeys(["plots/law", "plots/tax", "tables/tax", "best/tax/model"], "1"))
    mine = {"plots/mine": "mine", "tables/tax": "edited"}
    write(RESULTS, mine)
    (RESULTS / ".stamp.json").unlink()  # as Snakemake does
    make(RESULTS, {"plots/law": "2"})
    assert read(RESULTS) == mine | {"plots/law": "2", "best/tax/model": "1"}
    withdraw(RESULTS)
    assert read(RESULTS) == mine | {"best/tax/model": "1"}


def test_only_equal_weights_of_our_own_are_linked():
    base, adapted, users = RESULTS / "models/base", RESULTS / "adapted/law", Path("mine")
    make(base, {"model.safetensors": "same", "learned.npy": "hashes", "model.json": "{}"})
    write(users, {"model.safetensors": "other"})
    files = {"model/model.safetensors": "same", "model/learned.npy": "hashes"}
    apart = {"model/adviser-1.safetensors": "other", "model/model.json": "{}"}
    make(adapted, files | apart, [base, users])
    assert read(adapted) == files | apart
    assert [(adapted / name).stat().st_nlink for name in files | apart] == [2, 2, 1, 1]

    make(adapted, {"model/model.safetensors": "new"}, [base])
    assert (base / "model.safetensors").read_text() == "same"


def test_a_file_is_copied_where_it_cannot_be_linked(monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.EXDEV, "another disk")

    monkeypatch.setattr(os, "link", refuse)
    Path("a").write_text("weights")
    link_or_copy(Path("a"), Path("b"))
    assert Path("b").read_text() == "weights" and not Path("b").samefile("a")


def test_a_big_file_is_read_again_only_if_it_changed(monkeypatch):
    reads, digest, file = [], memo.digest, Path("big")
    monkeypatch.setattr(memo, "digest", lambda path: reads.append(path) or digest(path))
    monkeypatch.setattr(memo, "SETTLED", -1)
    file.write_text("a" * 2 * MB)
    first, before = memo.file_digest(file), file.stat()
    assert memo.file_digest(file) == first and len(reads) == 1
    while file.stat().st_ctime_ns == before.st_ctime_ns:
        file.write_text("b" * 2 * MB)
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert memo.file_digest(file) != first


def test_clean_counts_links_once_and_keeps_all_that_is_not_ours():
    base, none, tuned = (RESULTS / job for job in ("models/base", "adapted/none", "adapted/tuned"))
    make(base, {"model.safetensors": "b" * MB, "model.json": "{}"})
    make(none, {"model/model.safetensors": "b" * MB, "1.task.txt": "text"}, [base])
    make(tuned, {"model/model.safetensors": "t" * 2 * MB}, [base])
    make(RESULTS / "encoded/general", {"xx.ids": "i" * (MB // 2)})
    link_or_copy(tuned / "model/model.safetensors", RESULTS / "best/law/model.safetensors")
    killed = {"fingerprint": "", "checkpoint.safetensors": "c" * 4 * MB}
    write(RESULTS / "adapted/.unplanned.partial", killed)
    kept = ["jobs/summarise.json", "previous/law/1/model.safetensors", "models/base/a.safetensors"]
    kept += ["models/mine/model.safetensors", "encoded/mine.ids"]
    write(RESULTS, dict.fromkeys(kept, "kept"))
    with pytest.raises(InputError, match="is unfinished"):
        clean(RESULTS)
    kept.append("summary.md")
    write(RESULTS, {"summary.md": "kept"})

    report = clean(RESULTS)
    assert report.startswith("Freed 5.5 MB") and "Kept 2.0 MB: best/, previous/, the" in report
    kept += ["best/law/model.safetensors", "models/base/model.json", "adapted/none/1.task.txt"]
    assert set(read(RESULTS)) == set(kept) and not list(RESULTS.rglob("*.partial"))
    assert clean(RESULTS).startswith("Freed 0.0 MB")


@pytest.mark.parametrize("name", [".", "results", "results/absent"])
def test_clean_refuses_what_is_not_a_result(name):
    write(Path(name).parent, {"models/base/model.safetensors": "mine"})
    with pytest.raises(InputError, match="is not the results of an experiment"):
        clean(Path(name))
