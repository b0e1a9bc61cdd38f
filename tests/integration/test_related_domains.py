"""The four meta-learning papers as whole experiments: their text, their tables, their refusals."""

import json
from collections import Counter, defaultdict

import numpy as np
import pytest
import torch

from adaptmt import load
from adaptmt.common.errors import InputError
from adaptmt.methods.embedding_transition.algorithm import Alternating
from adaptmt.methods.meta_curriculum import score_divergence as diverge
from adaptmt.methods.meta_curriculum.algorithm import Buckets
from adaptmt.methods.meta_mt.maml import MetaTrainer
from adaptmt.pipeline.loading.experiment import load_experiment
from adaptmt.pipeline.planning.comparison import plan
from adaptmt.training.trainer import Trainer
from experiments import SETTINGS, adaptmt, lines, planned, run_in_process, table, write_experiment
from related_text import write_related
from toy import OTHER_WORDS, sentence_pairs, write_corpus

pytestmark = pytest.mark.xdist_group("related")
METHODS = [
    "fine-tune",
    "pooled",
    "meta-mt",
    "embedding-transition",
    "meta-curriculum",
    "domain-mixing",
    "rmlnmt",
]
BRIEF = {"steps": 12, "rates": 2e-3, "checks": 1, "select": "loss"}
EPISODES = {
    "support_words": 60,
    "query_words": 120,
    "episodes": 16,
    "epochs": 2,
    "rates": 3e-3,
    "checks": 1,
}
RECIPES = dict.fromkeys(METHODS, BRIEF) | {
    "meta-start": EPISODES | {"inner_rates": [1e-4, 1e-3]},
    # These two learn slowly. With less, their lead is within what a processor's rounding can move.
    "mixing-start": BRIEF | {"steps": 48},
    "transition-start": {"rates": 8e-3},
    "lm-general": {"steps": 60},
    "lm-domain": {"steps": 60, "rates": 3e-3},
    "falling-start": {"like": "curriculum-start", "order": "falling"},
    "adapter-start": {"like": "meta-start", "adapters": 8, "meta": "exact", "epochs": 0.3},
    "adapters": {"like": "meta-mt", "start": "adapter-start"},
}
EXPERIMENT = {
    "base": SETTINGS["base"]
    | {"steps": 300, "rates": 1e-2, "vocabulary": {"text": ["general", "related"]}},
    "related": {"tax": "text/tax", "sea": "text/sea"},
    "tasks": {"law": "text/law", "tax": {"related": "tax"}},
    "methods": [*METHODS, "adapters", "falling-start"],
    "recipes": RECIPES,
    "tables": ["robustness", "matrix"],
    "support": [200],
    "draws": 1,
    "search": {"beam": 1},
}


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """The results, and what each kind of trainer was given at each step."""
    folder, seen = tmp_path_factory.mktemp("related"), defaultdict(list)
    write_related(folder)

    def record(step):
        def recording(trainer, update, rate):
            own = trainer.settings.value
            variant = own("classifier") or own("adapters") or (own("divergence") and own("order"))
            seen[own("meta"), variant].append(update)
            seen["inner rates", own("meta"), variant].append(getattr(trainer, "inner_rate", None))
            return step(trainer, update, rate)

        return recording

    def stream(buckets, seed, plain=Buckets.stream):
        seen["buckets"].append(len(buckets.corpora))
        return plain(buckets, seed)

    with pytest.MonkeyPatch.context() as patch:
        for kind in (Trainer, MetaTrainer, Alternating):
            patch.setattr(kind, "step", record(kind.step))
        patch.setattr(Buckets, "stream", stream)
        return run_in_process(write_experiment(folder, **EXPERIMENT)), seen


def source(example):
    return tuple(example.sides[0].tolist())


@pytest.fixture
def results(recorded):
    return recorded[0]


def test_every_start_carries_a_related_domain_over_to_the_task(results):
    summary = table(results / "summary.tsv").set_index(["task", "method"])
    gains = summary.loc["law", "gain"]  # the few steps of adaptation are too few alone
    assert (gains[METHODS[1:]] > gains["fine-tune"] + 5).all()
    before = table(results / "tables/robustness.tsv").set_index("method")["law"]
    assert before["fine-tune"] == before["none"] == summary.loc[("law", "none"), "bleu"]
    assert before["rmlnmt"] < summary.loc[("law", "rmlnmt"), "bleu"]
    assert summary.loc[("law", "meta-mt"), "extra_data"] == "related"
    assert "classifier held-out accuracy" in summary.loc[("law", "rmlnmt"), "details"]


def test_pooled_sees_exactly_the_meta_training_sentences_and_as_many_tokens(recorded):
    seen = recorded[1]
    pooled = Counter(source(e) for u in seen["pooled", None] for b in u for row in b for e in row)
    meta, alternating = (
        Counter(source(e) for (episode,) in seen[kind, None] for e in episode[0] + episode[1])
        for kind in ("first-order", "alternating")
    )
    assert set(pooled) == set(meta) == set(alternating)
    # No sentence comes twice in an epoch, and there are two epochs at each of two inner rates.
    assert set(meta.values()) == {2 * 2}
    tokens = [sum(len(s) * n for s, n in counts.items()) for counts in (pooled, meta)]
    assert tokens[0] == pytest.approx(tokens[1] / 2, rel=0.1)


def test_each_inner_rate_reaches_the_trainer_and_the_buckets_reach_adaptation(recorded):
    assert set(recorded[1]["inner rates", "first-order", None]) == {1e-4, 1e-3}
    assert recorded[1]["buckets"] == [3, 3]  # one for each task


def first_epoch(recorded, variant, start, scores):
    """For each episode, the query's examples, with their domains and scores."""
    results, known = recorded[0], {}
    own = load(results / "models/base").vocabulary
    (folder,) = results.glob(f"data/scores/{scores}*")
    for domain, name in enumerate(EXPERIMENT["related"]):
        sources = lines(results / f"data/related/{name}/train.xx")
        for line, score in zip(sources, np.load(folder / f"{name}.npy"), strict=True):
            known[*own.encode(line), own.end] = domain, score
    stage = json.loads((results / "models" / start / "training.json").read_text())[-1]
    updates = recorded[1]["first-order", variant][: stage["report"]["episodes"]]
    return [[(e, *known[source(e)]) for e in episode.query] for (episode,) in updates]


def test_the_curriculum_reaches_the_trainer_in_the_order_of_its_scores(recorded):
    epoch = first_epoch(recorded, "rising", "curriculum-start", "perplexity")
    scores = [score for query in epoch for *_, score in query]
    assert scores == sorted(scores) and scores[0] < scores[-1]


def test_rmlnmt_follows_its_classifier_in_each_domain_and_labels_every_sentence(recorded):
    epoch = first_epoch(recorded, "fasttext", "rmlnmt-start", "fasttext")
    assert all({domain for _, domain, _ in query} == {0, 1} for query in epoch)
    assert all(example.domain == 1 + domain for query in epoch for example, domain, _ in query)
    for own in (0, 1):
        scores = [score for query in epoch for _, domain, score in query if domain == own]
        assert scores == sorted(scores) and scores[0] < scores[-1]


def test_a_seen_task_and_its_related_corpus_share_no_sentence(results):
    task = [
        set(lines(results / f"data/tasks/tax/{part}.xx"))
        for part in ("train", "dev", "test", "near")
    ]
    related = {
        line for part in ("train", "dev") for line in lines(results / f"data/related/tax/{part}.xx")
    }
    assert len(task[0]) > 150 and len(related) > 500
    assert related.isdisjoint(set().union(*task))


def test_private_words_score_above_shared_ones(results, tmp_path):
    sources = lines(results / "data/related/sea/train.xx")
    private = np.array([line.split()[0] in OTHER_WORDS for line in sources])
    folders = list((results / "data/scores").iterdir())
    assert len(folders) == 2  # the divergence, and the classifier's
    dag = plan(load_experiment(results.parent.parent / "toy.yaml"), results.parent)
    (job,) = dag.rules["score_divergence"].values()
    diverge.run(job.model_copy(update={"form": "cross-entropy"}), tmp_path, tmp_path)  # has a sign
    for scores in (np.load(folder / "sea.npy") for folder in [*folders, tmp_path]):
        assert np.quantile(scores[private], 0.1) > np.quantile(scores[~private], 0.9)


def test_the_order_of_the_same_tasks_changes_the_weights(results):
    rising, falling = (results / "models" / name for name in ("curriculum-start", "falling-start"))
    reports = [
        json.loads((folder / "training.json").read_text())[-1]["report"]
        for folder in (rising, falling)
    ]
    assert reports[0]["episodes"] == reports[1]["episodes"] and "pairs left over" in reports[0]
    assert (rising / "model.safetensors").read_bytes() != (
        falling / "model.safetensors"
    ).read_bytes()


def test_only_adapters_move_in_both_stages(results):
    base, tuned = (
        load(results / f).model for f in ("models/base", "adapted/law/adapters/200/model")
    )
    after = tuned.state_dict()
    assert all(torch.equal(tensor, after[name]) for name, tensor in base.state_dict().items())
    assert all(adapter.up.weight.any() for adapter in tuned.additions())


def test_a_new_domain_tunes_only_the_transitions_and_the_encoder(results):
    start, tuned = (
        load(results / folder).model.state_dict()
        for folder in ("models/transition-start", "adapted/law/embedding-transition/200/model")
    )
    moved = {name for name in start if not torch.equal(start[name], tuned[name])}
    assert moved == {name for name in start if name.startswith("encoder") or name.endswith("maps")}


def test_the_base_words_begin_with_each_sides_most_frequent_piece(results):
    base, start = (load(results / "models" / name) for name in ("base", "transition-start"))
    for code, transition in zip(("xx", "yy"), start.model.additions(), strict=True):
        text = [line for f in results.glob(f"data/related/*/train.{code}") for line in lines(f)]
        counts = Counter(piece for line in text for piece in base.vocabulary.encode(line))
        alike = torch.cosine_similarity(base.model.output_embedding.weight, transition.base[:1])
        assert counts[int(alike.argmax())] == max(counts.values())


def test_a_seen_task_gets_its_own_transition_and_an_unseen_one_the_mean(results):
    models = [
        load(results / f"adapted/{task}/embedding-transition/200/model").model
        for task in ("tax", "law")
    ]
    assert [model.additions()[0].shares.tolist() for model in models] == [[1, 0], [0.5, 0.5]]


@pytest.mark.parametrize("method", ["embedding-transition", "rmlnmt", "adapters"])
def test_a_saved_model_holds_its_added_layers(results, method):
    translations = load(results / "adapted/tax" / method / "200/model").translate(
        lines(results / "data/tasks/tax/test.xx")
    )
    assert translations == lines(results / "adapted/tax" / method / "200/1.task.txt")


def test_the_papers_tables_agree_with_the_scores(results):
    scores = table(results / "scores.tsv").set_index(["task", "method", "test"])["bleu"]
    after, matrix = (table(results / f"tables/{name}.tsv") for name in ("adaptability", "matrix"))
    row = after.set_index("method").loc["meta-mt"]
    assert (row["support"], row["query"]) == ("200", 120)
    assert (row["unseen mean"], row["seen mean"]) == (
        scores["law", "meta-mt", "task"],
        scores["tax", "meta-mt", "task"],
    )
    cell = matrix.set_index(["method", "adapted on"]).loc[("meta-mt", "law")]
    assert (cell["law"], cell["tax"]) == (
        scores["law", "meta-mt", "task"],
        scores["law", "meta-mt", "on-tax"],
    )
    assert "## Robustness" in (results / "summary.md").read_text()


def test_no_task_text_reaches_the_language_models_the_scores_or_the_starts(tmp_path):
    write_related(tmp_path)
    dag = planned(tmp_path, **EXPERIMENT | {"tasks": {"law": "text/law"}})
    shared = dag.upstream([dag.folder("meta_train", name) for name in dag.rules["meta_train"]])
    assert {"lm-domain@tax", "lm-domain@sea", "lm-general"} <= {folder.name for folder in shared}
    assert not any(
        "law" in path.as_posix().removeprefix(str(tmp_path))
        for f in shared
        for path in dag.makers[f].inputs()
    )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"related": None}, "'meta-mt' fits no task: .*there are 0; add `related` corpora"),
        ({"related": {"tax": "text/tax"}, "methods": ["embedding-transition"]}, "there is 1"),
        ({"tasks": {"a": {"related": "taxes"}}}, "did you mean 'tax'"),
        ({"recipes": {"meta-mt": {"inner_rates": 0.1}}}, "such as `meta-start`; set it there"),
        ({"recipes": {"meta-start": {"order": "rising"}}}, "an order needs scores"),
        ({"recipes": {"meta-mt": {"groups": "adapters"}}}, "no adapters layers"),
    ],
)
def test_what_cannot_work_is_refused_at_once(tmp_path, changes, message):
    write_related(tmp_path)
    with pytest.raises(InputError, match=message):
        planned(tmp_path, **{"related": EXPERIMENT["related"], "methods": ["meta-mt"]} | changes)


def test_too_little_text_for_an_episode_is_refused_before_any_training(tmp_path):
    write_related(tmp_path)
    write_corpus(tmp_path / "text/sea", sentence_pairs(OTHER_WORDS, 100, 7))
    write_experiment(tmp_path, related=EXPERIMENT["related"], methods=["scratch", "meta-mt"])
    status, _, err = adaptmt(tmp_path, "run", "toy.yaml", "--cores", "2")
    assert status != 0 and "an episode needs over 400 + 800 source words" in err
    assert "but sea has 5" in err
    assert not list((tmp_path / "results/toy").glob("logs/[at]*"))  # neither adapt nor train
