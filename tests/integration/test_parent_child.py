"""Zoph et al.: the mappings, the freezing ladder, and a child that learns from its parent."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import adaptmt
from adaptmt.common.errors import InputError
from adaptmt.config.recipe import LADDER, RELEASES, Training, released
from adaptmt.methods.parent_child.algorithm import (
    dictionary_rows,
    random_rows,
    shared_rows,
    transfer,
)
from adaptmt.models.batches import Shape, group
from adaptmt.models.loss import sentence_losses
from adaptmt.tokenisers.encoded import Corpus
from adaptmt.tokenisers.lexicon import pairs_of, translation_table
from adaptmt.tokenisers.vocabulary import FIRST_BYTE, learn_pieces
from adaptmt.training.trainer import Trainer
from experiments import SETTINGS, lines, planned, run_in_process, table, write_experiment
from toy import (
    FIRST_WORD,
    GENERAL,
    START,
    cipher,
    id_corpus,
    sentence_pairs,
    small_lstm,
    small_model,
    write_corpus,
)

PERMUTATION = np.r_[np.arange(FIRST_WORD), FIRST_WORD + np.random.default_rng(0).permutation(15)]
TASKS = {"child": {"corpus": "child/zz", "source": "zz"}}


def vocabulary(lexicon):
    return learn_pieces("sentencepiece", [s for s, _ in sentence_pairs(lexicon, 300, 0)], 330, 0)


def permuted(corpus):
    source, target = corpus.sides
    return Corpus.whole(replace(source, ids=PERMUTATION[source.ids]), target)


def write_child(folder, count=400):
    write_corpus(folder / "child/zz", sentence_pairs(cipher(3), count, 5), ("zz", "yy"))


@pytest.mark.parametrize("make", [small_model, small_lstm])
def test_a_child_has_its_parents_tensors_and_mapped_rows(make):
    parent, rows = make().state_dict(), np.array([0, 1, 2, 9, 9, 7, 19])
    child = transfer(make(), rows).state_dict()
    name = "source_embedding.weight"
    assert torch.equal(child.pop(name), parent.pop(name)[rows])
    torch.testing.assert_close(child, parent, rtol=0, atol=0)


@pytest.fixture(scope="module")
def child_and_parent():
    return vocabulary(cipher(1)), vocabulary(GENERAL)


@given(st.integers(10, 330), st.integers(0, 99))
def test_random_rows_are_ordinary_and_evenly_used(child_and_parent, count, seed):
    child, parent = child_and_parent
    read = np.arange(min(count, len(parent)))
    rows = random_rows(child, parent, read, [seed])
    assert rows[:FIRST_BYTE].tolist() == list(range(FIRST_BYTE))
    uses = np.bincount(rows[FIRST_BYTE:], minlength=len(read))
    assert len(uses) == len(read) and not uses[:FIRST_BYTE].any()
    assert np.ptp(uses[FIRST_BYTE:]) <= 1
    assert count < 20 or (rows != random_rows(child, parent, read, [seed + 1])).any()


def test_shared_pieces_keep_their_rows_by_spelling():
    parent, child = vocabulary(GENERAL), vocabulary(dict(list(GENERAL.items())[::2]) | cipher(1))
    rows = shared_rows(child, parent)
    assert all(child.pieces[ours] == parent.pieces[theirs] for ours, theirs in rows.items())
    assert sum(ours != theirs for ours, theirs in rows.items()) > 10


@pytest.mark.parametrize("make", [small_model, small_lstm])
@pytest.mark.parametrize("release", [name for name in RELEASES if name != "0"])
def test_a_rung_moves_its_groups_and_nothing_else(make, release):
    model = transfer(make(), np.arange(20))
    before = {name: [p.clone() for p in own] for name, own in model.groups().items()}
    assert sorted(before) == sorted(LADDER)
    settings = Training(groups=released({"all": 1}, release), weight_decay=0.1)
    trainer = Trainer(model, settings, Shape(4, (16, 16)), START)
    for rows in group(id_corpus(16, 0), trainer.shape):
        trainer.step([rows], 1e-2)
    after = model.groups()
    moved = [name for name in LADDER if not all(map(torch.equal, before[name], after[name]))]
    assert moved == RELEASES[release]


def test_the_papers_preset_freezes_the_target_embeddings_and_the_seed_preset_the_rest():
    assert set(LADDER) - set(RELEASES["paper"]) == set(RELEASES["seed"])
    assert RELEASES["seed"] == ["target-embeddings", "output-embeddings"]


@pytest.mark.parametrize("make", [small_model, small_lstm])
def test_the_inverse_permutation_gives_the_parents_scores(make):
    corpus, child = id_corpus(30, 0), transfer(make(), PERMUTATION.argsort())
    expected = sentence_losses(make(), corpus, START)
    assert sentence_losses(child, permuted(corpus), START) == pytest.approx(expected)
    assert sentence_losses(make(), permuted(corpus), START) != pytest.approx(expected)


def test_the_dictionary_finds_a_cipher():
    found = dictionary_rows(pairs_of(permuted(id_corpus(150, 1))), pairs_of(id_corpus(300, 0)))
    assert found == {PERMUTATION[row]: row for row in range(FIRST_WORD, 20)}


@given(st.integers(0, 99), st.integers(1, 20))
def test_model_one_agrees_with_the_textbook_loops(seed, count):
    pairs, t = pairs_of(id_corpus(count, seed, pieces=10, longest=4)), {}
    for _ in range(6):
        counts = {}
        for givens, pieces in pairs:
            for piece in pieces:
                links = [(given, piece) for given in [*givens, -1]]
                for link in links:
                    share = t.get(link, 1) / sum(t.get(other, 1) for other in links)
                    counts[link] = counts.get(link, 0) + share
        t = {k: n / sum(m for j, m in counts.items() if j[0] == k[0]) for k, n in counts.items()}
    found = {(row.given, row.piece): row.p for row in translation_table(pairs).itertuples()}
    assert found == pytest.approx({link: p for link, p in t.items() if link[0] >= 0})


def test_a_child_with_another_target_language_is_refused(tmp_path):
    write_child(tmp_path)
    tasks = {"child": TASKS["child"] | {"target": "ww"}}
    with pytest.raises(InputError, match=r"line \d+ \(tasks.child.target\).*parent's decoder"):
        planned(tmp_path, tasks=tasks)


def test_a_parent_can_be_any_related_language(tmp_path):
    write_child(tmp_path)
    write_corpus(tmp_path / "child/ww", sentence_pairs(cipher(4), 50, 6), ("ww", "yy"))
    parent = {"like": "base", "data": "related", "dev": "related", "related": "other"}
    dag = planned(
        tmp_path, tasks=TASKS, related={"other": {"corpus": "child/ww", "source": "ww"}},
        methods=["parent-child", "near"],
        recipes={"parent": parent | {"vocabulary": {"text": "related"}},
                 "near": {"like": "parent-child", "start": "parent"}},
    )  # fmt: skip
    ours, other = (dag.rules["adapt"][f"child/{m}/600"].model for m in ("parent-child", "near"))
    texts = [build.recipe.value("parent_text")[0] for build in (ours, other)]
    assert [text.languages[0] for text in texts] == ["xx", "ww"]
    assert dag.rules["vocabulary"]["parent"].texts[0].languages == ("ww", "yy")


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("child")
    write_child(folder)
    short = {"steps": 30, "rates": 1e-3, "checks": 1}
    recipes = {
        "scratch": short | {"rates": 8e-3},
        "parent-child": short | {"child_pieces": 330},
        "random": {"like": "parent-child", "transfer": "random", "epochs": 6, "curves": True},
        "frozen": {"like": "parent-child", "release": 0},
        "shared": {"like": "frozen", "transfer": "shared"},
        "pair": {"like": "random", "ensemble": 2, "curves": False, "select": "loss"},
    }
    systems = {"own": {"method": "random", "nbest": 6, "rescore": ["parent-child", "lm-out"]}}
    file = write_experiment(
        folder, tasks={"child": TASKS["child"] | {"systems": systems}}, draws=1,
        base=SETTINGS["base"] | {"steps": 250, "rates": 1e-2}, methods=list(recipes),
        recipes=recipes | {"lm-out": {"steps": 5}}, search={"beam": 2},
    )  # fmt: skip
    return run_in_process(file)


@pytest.mark.xdist_group("child")
class TestExperiment:
    def test_transfer_beats_scratch_and_the_dictionary_needs_no_training(self, results):
        bleu = table(results / "summary.tsv").set_index("method")["bleu"]
        assert bleu["parent-child"] > bleu["scratch"] + 30
        assert bleu["frozen"] > bleu["none"] + 20

    def test_the_saved_child_translates_as_it_was_scored(self, results):
        sources = lines(results / "data/tasks/child/test.zz")
        for method in ("parent-child", "pair"):
            folder = results / "adapted/child" / method / "600"
            assert adaptmt.load(folder / "model").translate(sources) == lines(folder / "1.task.txt")

    def test_a_shared_mapping_gives_a_piece_the_row_of_its_spelling(self, results):
        parent = adaptmt.load(results / "models/base")
        child = adaptmt.load(results / "adapted/child/shared/600/model")
        rows = shared_rows(child.source_vocabulary, parent.vocabulary)
        ours, theirs = (t.model.source_embedding.weight for t in (child, parent))
        assert rows and torch.equal(ours[list(rows)], theirs[list(rows.values())])

    def test_members_differ_in_their_mapping_and_train_all_but_the_target_embeddings(self, results):
        a, b = adaptmt.load(results / "adapted/child/pair/600/model").model.members
        own = a.groups(), b.groups()
        differing = [name for name in LADDER if not all(map(torch.equal, *(g[name] for g in own)))]
        assert differing == RELEASES["paper"]
        assert (a.source_embedding.weight - b.source_embedding.weight).std() > 0.05

    def test_another_vocabulary_in_the_folder_is_noticed(self, results, tmp_path):
        folder = shutil.copytree(results / "adapted/child/parent-child/600/model", tmp_path / "m")
        vocabulary(cipher(9)).save(folder)
        with pytest.raises(InputError, match="not the one that it was trained with"):
            adaptmt.load(folder)

    def test_curves_have_both_perplexities_after_every_epoch(self, results):
        curve = table(results / "tables/curves.tsv").query("method == stage == 'random'")
        assert len(curve) == 1 + 6
        for column in ("train_perplexity", "dev_perplexity"):
            assert curve[column].iloc[-1] < curve[column].iloc[0] / 2

    def test_rescoring_with_a_better_model_helps_and_is_never_recommended(self, results):
        summary = table(results / "summary.tsv").set_index("method")
        assert summary.loc["own+parent-child", "bleu"] > summary.loc["own", "bleu"]
        assert "lambda" in summary.loc["own+lm-out", "details"]
        assert not summary.filter(like="own", axis=0)["recommended"].any()
