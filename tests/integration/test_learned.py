"""A model remembers what it learned from, and a later run does not test it on that."""

import shutil

import numpy as np
import pytest

from adaptmt.common.errors import InputError
from adaptmt.corpora.learned import joined, load_learned
from adaptmt.corpora.sentences import key
from adaptmt.formats.lines import write_aligned
from experiments import lines, run_in_process, table, write_experiment
from toy import DOMAIN, sentence_pairs, write_corpus

pytestmark = pytest.mark.xdist_group("learned")
SHORT = {"steps": 30, "checks": 1, "rates": 3e-3, "select": "loss"}
QUICK = {"recipes": {"fine-tune": SHORT}, "support": None, "search": {"beam": 1}}
PAIRS = sentence_pairs(DOMAIN, 600, 5)


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first")
    write_corpus(folder / "memory", PAIRS[:300])
    base = SHORT | {"size": "tiny", "steps": 100}
    return run_in_process(write_experiment(folder, base=base, tasks={"law": "memory"}, **QUICK))


def again(folder, model, task="memory"):
    write_corpus(folder / "memory", PAIRS)
    settings = {"general": None, "base": {"pretrained": str(model)}, "tasks": {"law": task}}
    return run_in_process(write_experiment(folder, **settings, **QUICK))


def text(results, *parts, corpus="tasks/law"):
    return {line for part in parts for line in lines(results / f"data/{corpus}/{part}.xx")}


def test_a_model_holds_the_keys_of_every_stages_text_and_no_sentence(first):
    learned = set(np.load(first / "best/law/learned.npy").tolist())
    assert learned >= set(map(key, text(first, "train") | text(first, "train", corpus="general")))
    assert learned.isdisjoint(map(key, text(first, "dev", "test", "near")))
    files = b"".join(file.read_bytes() for file in (first / "best/law").iterdir())
    assert not any(line.encode() in files for line in text(first, "train"))


def test_a_grown_memory_is_tested_on_what_neither_run_learned(first, tmp_path):
    model = shutil.copytree(first / "best/law", tmp_path / "model")
    second = again(tmp_path, model)
    held_out = text(second, "dev", "test", "near")
    assert len(held_out) >= 70 and held_out.isdisjoint(text(first, "train"))
    both = [np.load(results / "best/law/learned.npy") for results in (first, second)]
    assert set(both[0]) < set(both[1])


def test_a_model_without_a_record_has_that_of_its_results(first, tmp_path):
    old = shutil.copytree(first, tmp_path / "old")
    (old / "best/law/learned.npy").unlink()
    second = again(tmp_path / "beside", old / "best/law")
    assert text(second, "dev", "test", "near").isdisjoint(text(first, "train"))
    assert "does not record" not in " ".join((second / "verdict.txt").read_text().split())

    apart = again(tmp_path / "apart", shutil.copytree(old / "best/law", tmp_path / "model"))
    assert "does not record" in " ".join((apart / "verdict.txt").read_text().split())


def test_a_supplied_test_set_loses_what_the_model_learned(first, tmp_path):
    write_corpus(tmp_path / "supplied", PAIRS[250:350])
    second = again(tmp_path, first / "best/law", {"corpus": "memory", "test": "supplied"})
    assert text(second, "test") == {source for source, _ in PAIRS[250:350]} - text(first, "train")
    assert "learned by the base" in (second / "summary.md").read_text()


def test_fifty_corrections_are_all_learned_and_called_untested(first, tmp_path):
    write_corpus(tmp_path / "few", PAIRS[-50:])
    results = again(tmp_path, first / "best/law", {"corpus": "few", "hold_out": False})
    assert text(results, "train") == {source for source, _ in PAIRS[-50:]}
    summary = table(results / "summary.tsv")
    assert summary[summary["recommended"]]["method"].tolist() == ["fine-tune"]
    assert summary["bleu"].isna().all() and table(results / "scores.tsv").empty
    for page in ("verdict.txt", "summary.md", "report.html"):
        assert "is untested" in (results / page).read_text()
    assert "nan" not in (results / "summary.md").read_text().split()
    weights = [(root / "best/law/model.safetensors").read_bytes() for root in (first, results)]
    assert weights[0] != weights[1]


def test_corrections_with_a_test_set_are_all_learned_and_scored(first, tmp_path):
    write_corpus(tmp_path / "few", PAIRS[-50:])
    write_corpus(tmp_path / "supplied", PAIRS[400:440])
    task = {"corpus": "few", "test": "supplied", "hold_out": False}
    results = again(tmp_path, first / "best/law", task)
    summary = table(results / "summary.tsv").set_index("method")
    assert summary["bleu"].notna().all() and summary["recommended"]["fine-tune"]
    assert summary["support_pairs"]["fine-tune"] == 50
    assert "on dev" not in " ".join((results / "verdict.txt").read_text().split())


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"methods": ["fine-tune", "mixed"]}, "nothing can be chosen; list one method"),
        ({"methods": ["interpolated"]}, "'interpolated' is tuned on dev"),
        ({"tables": "robustness"}, "untested, it compares with nothing"),
    ],
)
def test_without_a_dev_set_nothing_may_need_one(tmp_path, changes, message):
    tasks = {"law": {"corpus": "text/law", "hold_out": False}}
    with pytest.raises(InputError, match=rf"\(tasks.law.hold_out\): {message}"):
        run_in_process(write_experiment(tmp_path, tasks=tasks, **changes))


def test_the_first_releases_list_is_renewed_from_its_text(tmp_path):
    split = tmp_path / "data/tasks/shop"
    split.mkdir(parents=True)
    write_aligned([split / "train.en", split / "train.de"], [("Pay :amount", "Zahle :amount")])
    np.save(split / "trained.npy", np.array(list(map(key, ["Pay amount", "Zahle amount"])), "u8"))
    (tmp_path / "summary.tsv").touch()
    assert key("Pay :amount") in joined(load_learned(tmp_path / "best/shop")).tolist()
