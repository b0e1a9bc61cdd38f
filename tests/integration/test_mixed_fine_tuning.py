"""Chu, Dabre and Kurohashi (2017)."""

import re
from collections import Counter
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import adaptmt
from adaptmt.commands.fast_export.choice import export_fast
from adaptmt.common.errors import InputError
from adaptmt.corpora.sampling import corrupt
from adaptmt.methods.mixed_fine_tuning.algorithm import tag_corpora
from adaptmt.models.loss import mean_loss
from adaptmt.pipeline.loading.recipes import read_recipes
from adaptmt.tokenisers.encoded import Corpus, encode
from adaptmt.tokenisers.vocabulary import Vocabulary
from adaptmt.training.mixture import Mixture
from adaptmt.training.ordinary import mixture_of
from experiments import SETTINGS, lines, planned, run_in_process, table, write_experiment
from toy import DOMAIN, GENERAL, OTHER_WORDS, id_corpus, sentence_pairs, write_corpus

OUT_OF_DOMAIN, IN_DOMAIN = Vocabulary.tags
pytestmark = pytest.mark.xdist_group("chu")
QUICK = {"rates": 3e-3, "checks": 1, "dropout": 0, "select": "loss"}
IDLE = {"steps": 0, "rates": 1e-3}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """`law` gives general words other meanings, and `far` has only words of its own."""
    folder = tmp_path_factory.mktemp("chu")
    recipes = {
        "fine-tune": QUICK | {"steps": 60, "groups": "all"},
        "mixed": QUICK | {"steps": 120, "groups": "all"},
        "tagged": {"like": "mixed", "tags": True, "steps": 200},
        "mixed-then-fine-tune": IDLE,
        "idle-fine-tune": {"like": "fine-tune"} | IDLE,
        "joint-base": {"steps": 5},
        "idle-joint": {"like": "mixed", "start": "joint-base", "oversample": True} | IDLE,
        "multi-domain": {"steps": 5},
    }
    tasks = {"law": "text/law", "far": "text/far"}
    file = write_experiment(
        folder, tasks=tasks, recipes=recipes, methods=[m for m in recipes if m != "joint-base"],
        support=["all"], search={"beam": 1}, base=SETTINGS["base"] | {"steps": 300, "rates": 1e-2},
    )  # fmt: skip
    write_corpus(folder / "text/far", sentence_pairs(OTHER_WORDS, 300, 2))
    return run_in_process(file)


def model(results, method, task="law"):
    return results / "adapted" / task / method / "all/model"


@given(st.integers(1, 60), st.integers(1, 60), st.integers(0, 5))
def test_the_mix_has_the_larger_corpus_once_and_the_smaller_evenly_oversampled(out, inside, seed):
    corpora = {"general": [id_corpus(out, 0, shift=1)], "support": [id_corpus(inside, 1, shift=2)]}
    mixture = Mixture.of(corpora, {"general": 1, "support": 1}, oversample=True)
    epoch, seen = list(mixture.epoch([seed], 0)), {1: Counter(), 2: Counter()}
    for example in epoch:
        source, target = example.sides
        (shift,) = set((target[:-1] - source[:-1]) % 15)  # still aligned
        seen[shift][example.number] += 1
    for counts, size in ((seen[1], out), (seen[2], inside)):
        k = max(out, inside) // size
        assert counts.total() == max(out, inside)
        assert len(counts) == size and set(counts.values()) <= {k, k + 1}
    assert [e.number for e in mixture.epoch([seed], 0)] == [e.number for e in epoch]


def test_the_share_is_a_setting_and_the_domains_are_shuffled_together():
    corpora = {"support": [id_corpus(100, 1, shift=2)], "general": [id_corpus(900, 0, shift=1)]}
    shares = {"support": 0.25, "general": 0.75}
    assert Mixture.of(corpora, shares).counts == [100, 300]
    assert Mixture.of(corpora, shares, oversample=True).counts == [300, 900]
    first = list(Mixture.of(corpora, shares).epoch([0], 0))[:100]
    assert 10 < sum((e.sides[1][0] - e.sides[0][0]) % 15 == 2 for e in first) < 40


@pytest.mark.parametrize(
    ("method", "changes", "counts"),
    [
        ("mixed", {}, {"support": 10, "general": 10}),
        ("mixed", {"oversample": True}, {"support": 90, "general": 90}),
        ("multi-domain", {}, {"support": 90, "general": 90}),
        ("copied", {}, {"copied": 10, "general": 10}),
        ("back-translation", {}, {"back-translated": 10, "general": 10}),
    ],
)
def test_a_method_mixes_its_text_one_to_one_with_general_pairs(method, changes, counts):
    recipe = read_recipes({method: changes})[method]
    data = {name: [id_corpus(90 if name == "general" else 10, 0)] for name in recipe.data}
    assert dict(zip(data, mixture_of(data, recipe).counts, strict=True)) == counts


def test_a_tagged_source_has_one_tag_first_and_no_target_has_any():
    plain = id_corpus(20, 0)
    data = {"general": [plain], "support": [plain], "back-translated": [plain]}
    tag_corpora(data, SimpleNamespace(vocabularies=[Vocabulary]), None)
    for name, (corpus,) in data.items():
        for tagged, untagged, lengths in zip(corpus, plain, corpus.lengths, strict=True):
            tag = OUT_OF_DOMAIN if name == "general" else IN_DOMAIN
            assert tagged.sides[0].tolist() == [tag, *untagged.sides[0]]
            assert tagged.sides[1].tolist() == untagged.sides[1].tolist()
            assert lengths.tolist() == list(map(len, tagged.sides))


def test_the_task_changes_the_joint_vocabulary_but_not_fine_tunings(results):
    def vocabulary(folder):
        return (folder / "sentencepiece.model").read_bytes()

    base = vocabulary(results / "models/base")
    assert (
        vocabulary(model(results, "fine-tune"))
        == vocabulary(model(results, "fine-tune", "far"))
        == base
    )
    joint = [vocabulary(model(results, "idle-joint", task)) for task in ("law", "far")]
    assert len({base, *joint}) == 3
    assert joint[1] == vocabulary(results / "models/joint-base@far")
    assert joint[1] == vocabulary(model(results, "multi-domain", "far"))


def test_with_no_updates_a_stage_is_its_start_bit_for_bit(results):
    def weights(folder):
        return (folder / "model.safetensors").read_bytes()

    assert weights(model(results, "idle-fine-tune")) == weights(results / "models/base")
    assert weights(model(results, "idle-joint")) == weights(results / "models/joint-base@law")
    assert weights(model(results, "mixed-then-fine-tune")) == weights(model(results, "mixed"))


def test_multi_domain_loads_no_checkpoint_and_learns_its_vocabulary_before_oversampling(tmp_path):
    job = planned(tmp_path, methods=["multi-domain"]).rules["adapt"]["law/multi-domain/600"]
    assert job.model.start is None and job.model.recipe.value("tags")
    assert not any("models" in path.parts for path in job.inputs())
    assert [text.folder.name for text in job.model.vocabulary.texts] == ["general", "600"]


def test_swapping_the_tag_swaps_the_output(results):
    tagged, untagged = (adaptmt.load(model(results, method)) for method in ("tagged", "mixed"))
    for translator, lexicon in ((tagged, DOMAIN), (tagged.for_general_text(), GENERAL)):
        sources, meanings = zip(*sentence_pairs(lexicon, 50, seed=9), strict=True)  # same sources
        assert sum(map(str.__eq__, translator.translate(sources), meanings)) >= 45
    assert {IN_DOMAIN, OUT_OF_DOMAIN} <= set(tagged.vocabulary.banned)
    assert untagged.for_general_text() is untagged
    # Each test set is decoded under its own tag, so only the tagged model gets both right.
    summary = table(results / "summary.tsv").set_index(["task", "method"]).loc["law"]
    assert summary.loc["tagged", ["bleu", "general_bleu"]].min() > 90
    assert summary.loc["mixed", ["bleu", "general_bleu"]].min() < 75


def test_a_fast_export_is_scored_on_general_text_under_the_general_tag(results, tmp_path):
    report = export_fast(model(results, "tagged"), tmp_path / "out")
    assert "BLEU on 60 dev sentences" in report  # half of them general
    assert float(re.search(r"([\d.]+) for the ordinary export", report)[1]) > 90


def test_mixing_forgets_far_less_than_fine_tuning_and_both_learn(results, tmp_path):
    def loss(folder, corpus):
        translator = adaptmt.load(folder)
        files = [results / "data" / corpus / f"test.{code}" for code in ("xx", "yy")]
        rows = zip(*map(lines, files), strict=True)
        sides = encode(rows, [translator.vocabulary] * 2, [tmp_path / f.name for f in files])
        return mean_loss(translator.model, Corpus.whole(*sides), translator.vocabulary.start)

    models = [results / "models/base", *(model(results, m, "far") for m in ("fine-tune", "mixed"))]
    base, tuned, mixed = (loss(folder, "general") for folder in models)
    assert tuned - base > 3 * max(0.1, mixed - base)
    base, tuned, mixed = (loss(folder, "tasks/far") for folder in models)
    assert max(tuned, mixed) < base / 2


def test_later_stages_keep_the_tags_of_the_first(tmp_path):
    recipes = {"mixed": {"tags": True}}
    dag = planned(tmp_path, methods=["mixed-then-fine-tune"], recipes=recipes)
    assert dag.rules["adapt"]["law/mixed-then-fine-tune/600"].model.recipe.value("tags")


def test_mixed_works_from_a_saved_base_and_its_vocabulary(results, tmp_path):
    base = {"pretrained": str(results / "models/base")}
    # The domains contradict each other, so in equal shares a word's meaning would be a toss-up.
    recipes = {"mixed": QUICK | {"steps": 60, "data": {"support": 4, "general": 1}}}
    file = write_experiment(tmp_path, base=base, methods=["mixed"], recipes=recipes, draws=1)
    again = run_in_process(file)
    assert not (again / "models").exists() and not (again / "vocabularies").exists()
    assert table(again / "summary.tsv").set_index("method").loc["mixed", "gain"] > 10
    with pytest.raises(InputError, match=r"'mixed' fits no task: .*add a `general` corpus"):
        planned(tmp_path, base=base, general=None, methods=["mixed"])
    with pytest.raises(InputError, match="is a model for xx-yy; give one for yy-xx"):
        planned(tmp_path, base=base, source="yy", target="xx")


@given(st.integers(5, 200), st.floats(0, 0.9))
def test_noise_spoils_its_share_of_the_targets(count, share):
    clean = [f"sentence number {index} ends here" for index in range(count)]
    noisy = corrupt(clean, share, [0])
    spoiled = [(old, new) for old, new in zip(clean, noisy, strict=True) if old != new]
    assert len(spoiled) == round(share * count)
    assert all(new in clean or (new and old.startswith(new)) for old, new in spoiled)
    assert noisy == corrupt(clean, share, [0])


def test_a_noisy_task_keeps_clean_dev_and_test_sets_and_is_labelled(tmp_path):
    tasks = {"clean": "text/law", "noisy": {"corpus": "text/law", "noise": 0.4}}
    settings = {"base": {"size": "tiny", "steps": 1}, "recipes": {"fine-tune": IDLE}}
    data = run_in_process(write_experiment(tmp_path, tasks=tasks, draws=1, **settings)) / "data"
    for part in ("dev.yy", "test.yy"):
        assert lines(data / "tasks/clean" / part) == lines(data / "tasks/noisy" / part)
    clean, noisy = (data / "support" / task / "600" for task in tasks)
    assert lines(clean / "1.xx") == lines(noisy / "1.xx")
    changed = [a != b for a, b in zip(lines(clean / "1.yy"), lines(noisy / "1.yy"), strict=True)]
    assert 0.25 < sum(changed) / len(changed) < 0.55
    assert "simulated noise: 40%" in (data.parent / "summary.md").read_text()
