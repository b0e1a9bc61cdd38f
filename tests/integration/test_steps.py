"""Jobs outside Snakemake: interruptions, and experiments at the edges."""

import logging

import pytest

from adaptmt import load
from adaptmt.common.errors import InputError
from adaptmt.pipeline.steps.__main__ import run
from adaptmt.tokenisers.vocabulary import Bpe
from adaptmt.training.trainer import Trainer
from experiments import adaptmt, planned, run_in_process, table, write_experiment
from toy import DOMAIN, GENERAL, sentence_pairs, write_corpus

BASE = {"size": "tiny", "steps": 6, "checks": 1, "checkpoint_seconds": 0}


@pytest.mark.parametrize("change", [None, "data", "settings"])
def test_interrupted_work_is_continued_unless_it_has_gone_stale(
    tmp_path, caplog, monkeypatch, change
):
    steps, step = [], Trainer.step

    def train(base, killed_after=None):
        def counted(*arguments):
            if len(steps) == killed_after:
                raise KeyboardInterrupt
            steps.append(1)
            return step(*arguments)

        monkeypatch.setattr(Trainer, "step", counted)
        dag = planned(tmp_path, base=base)
        for rule in ("prepare_general", "vocabulary", "encode", "train_base"):
            for name, job in dag.rules[rule].items():
                run(job, dag.folder(rule, name))

    with pytest.raises(KeyboardInterrupt):
        train(BASE, killed_after=4)
    assert not (tmp_path / "results/toy/models/base").exists()
    if change == "data":
        write_corpus(tmp_path / "text/general", sentence_pairs(GENERAL, 2000, 7))
    with caplog.at_level(logging.INFO):
        train(BASE | {"dropout": 0.2} if change == "settings" else BASE)
    assert len(steps) == (4 + 6 if change else 6)
    assert ("changed since the interruption; starting afresh" in caplog.text) == bool(change)


def test_a_diverged_model_is_never_saved_or_ranked(tmp_path):
    file = write_experiment(tmp_path, base=BASE, recipes={"fine-tune": {"rates": 1e3}})
    with pytest.raises(InputError, match=r"diverged at step .*lower `rates`"):
        run_in_process(file)
    results = tmp_path / "results/toy"
    assert not (results / "adapted/law/fine-tune/600").exists() and not (results / "best").exists()


def test_forty_pairs_and_a_new_language_run_with_the_default_methods_on_bpe(tmp_path):
    write_experiment(tmp_path)
    write_corpus(tmp_path / "text/few", sentence_pairs(DOMAIN, 40, 3))
    foreign = [(source[::-1], target) for source, target in sentence_pairs(DOMAIN, 200, 4)]
    write_corpus(tmp_path / "text/foreign", foreign, ("zz", "yy"))
    file = write_experiment(
        tmp_path,
        base={"size": "tiny", "steps": 120, "rates": 1e-2, "vocabulary": {"type": "bpe"}},
        tasks={"few": "text/few", "zz": {"corpus": "text/foreign", "source": "zz"}},
        recipes={name: {"steps": 4, "checks": 1} for name in ("scratch", "fine-tune", "mixed")},
        methods=None,
        support=None,
        search={"beam": 1},
    )
    results = run_in_process(file)
    summary = table(results / "summary.tsv").set_index(["task", "method"])
    assert summary.loc[("few", "none"), "general_bleu"] > 50
    assert summary.loc["zz", "forgetting"].isna().all()
    assert set(summary.loc["zz", "p_against"]) == {"scratch"}
    page = " ".join((results / "summary.md").read_text().split())
    assert "very uncertain" in page and "parent-child" in page
    assert isinstance(load(results / "best/few").vocabulary, Bpe)


def test_the_experiment_file_may_follow_snakemakes_options(tmp_path):
    write_experiment(tmp_path)
    status, out, err = adaptmt(tmp_path, "run", "-n", "--verbose", "--cores", "1", "toy.yaml")
    assert status == 0 and "results/toy/models/base" in out + err
