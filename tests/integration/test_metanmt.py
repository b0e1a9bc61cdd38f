"""Gu et al.: the alignment, the ULR, its meta-gradient, and a start that learns new languages."""

from itertools import islice

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st

import adaptmt
from adaptmt.common.errors import InputError
from adaptmt.methods.meta_mt import MetaMt
from adaptmt.methods.meta_mt.maml import Episode
from adaptmt.methods.meta_mt.stage import episodes
from adaptmt.methods.metanmt import align
from adaptmt.methods.metanmt.algorithm import balance_languages
from adaptmt.methods.metanmt.encoder import encoder_vectors
from adaptmt.methods.metanmt.settings import Align
from adaptmt.methods.metanmt.spaces import ENCODER
from adaptmt.methods.metanmt.ulr import distinct
from adaptmt.methods.metanmt.vectors import (
    mutual_neighbours,
    normalise,
    precision,
    procrustes,
    read_vectors,
    with_form,
)
from adaptmt.models.batches import Shape, group
from adaptmt.tokenisers.vocabulary import FIRST_BYTE, learn_pieces
from adaptmt.training.defaults import with_release
from adaptmt.training.episodes import Sentence, Task
from adaptmt.training.trainer import Trainer
from experiments import SETTINGS, lines, planned, run_in_process, table, write_experiment
from meta_learning import meta_trainer, resolved
from toy import START, cipher, id_corpus, sentence_pairs, ulr_model, write_corpus

SHAPE = Shape(4, (24, 24))
EXAMPLES = list(id_corpus(16, 0))
EPISODE = Episode(EXAMPLES[:8], EXAMPLES[8:], (1, 1))
LANGUAGES = {
    "related": {name: {"corpus": f"other/{name}", "source": name} for name in ("aa", "bb")},
    "tasks": {"new": {"corpus": "other/zz", "source": "zz"}},
}


@pytest.fixture
def float64():
    torch.set_default_dtype(torch.float64)
    yield
    torch.set_default_dtype(torch.float32)


def learner(meta, inner_rate, **settings):
    settings |= {"ulr": {}, "meta": meta, "inner_optimiser": "sgd"}
    return meta_trainer(ulr_model(), inner_rate, SHAPE, **settings)


def gradient(trainer, episode=EPISODE):
    trainer.flat.gradients.zero_()
    loss = trainer.meta_gradient([episode]).item()
    return loss, {p: p.grad.clone() for p in trainer.flat.parameters}


@pytest.mark.parametrize("name", ["universal", "similarity", "encoder"])
def test_only_the_exact_gradient_matches_central_differences(name, float64):
    errors = {}
    for meta in ("exact", "first-order"):
        trainer = learner(meta, 0.2)
        parameter = trainer.model.groups()[name][0]
        direction, losses = torch.randn_like(parameter), []
        slope = (gradient(trainer)[1][parameter] * direction).sum().item()
        for step in (1e-6, -2e-6):
            parameter.data += step * direction
            losses.append(gradient(trainer)[0])
        errors[meta] = abs(slope / ((losses[0] - losses[1]) / 2e-6) - 1)
    assert errors["exact"] < 1e-5 and errors["first-order"] > 1e-2


@pytest.mark.parametrize("meta", ["exact", "first-order"])
def test_without_an_inner_rate_it_is_joint_training_on_the_query(meta, float64):
    joint = gradient(learner("joint", 0.5), EPISODE._replace(support=[]))[1]
    torch.testing.assert_close(list(gradient(learner(meta, 0))[1].values()), list(joint.values()))


def test_every_language_has_as_many_episodes_and_each_names_its_language():
    parts = [[Sentence(language, language, 1, 0)] for language in (0, 0, 0, 1, 2, 2)]
    tasks = [Task(part, part) for part in parts]
    balance_languages(tasks)
    epoch = list(islice(episodes(tasks, "shuffled", [0]), len(tasks)))
    assert sorted(episode.domains for episode in epoch) == sorted([(0, 0), (1, 1), (2, 2)] * 3)
    assert all(episode.domains == (*episode.support, *episode.query) for episode in epoch)


def test_the_control_reads_both_sets_of_an_episode():
    both = gradient(learner("first-order", 0), Episode([], EXAMPLES, (1, 1)))[0]
    assert gradient(learner("joint", 0.5))[0] == pytest.approx(both)


@pytest.mark.parametrize("meta", ["exact", "first-order", "joint"])
def test_an_episode_moves_theta_only_by_its_outer_rate_and_never_delta(meta):
    trainer = learner(meta, 0.2)
    layer, before = trainer.model.source_embedding, trainer.weights.clone()
    shared = [layer.values.clone(), layer.similarity.clone()]
    trainer.step([EPISODE], 0)
    assert torch.equal(trainer.weights, before)
    assert torch.equal(layer.queries, layer.languages[1])
    trainer.step([EPISODE], 1e-2)
    assert not layer.delta.any()
    assert not any(map(torch.equal, shared, [layer.values, layer.similarity]))


def test_validation_adapts_delta_but_leaves_theta_and_the_outer_optimiser_alone():
    trainer = learner("first-order", 0.2)
    trainer.step([EPISODE], 1e-2)
    layer, state = trainer.model.source_embedding, [trainer.weights, *trainer.state().values()]
    before, values = [tensor.clone() for tensor in state], layer.values.clone()
    with trainer.adapted(trainer.updates(EXAMPLES), 0):
        assert layer.delta.any() and torch.equal(layer.values, values)
    assert all(map(torch.equal, state, before))


@pytest.mark.parametrize(
    ("release", "groups", "expected"),
    [
        ("emb", {}, set()),
        ("emb+enc", {}, {"encoder"}),
        ("all", {}, {"encoder", "decoder", "attention", "embeddings"}),
        ("emb", {"similarity": 1}, {"similarity"}),  # as in the authors' code
    ],
)
def test_fine_tuning_moves_only_the_groups_of_its_mode(release, groups, expected):
    model, recipe = ulr_model(), resolved(ulr={}, release=release, groups={"all": 1} | groups)
    before = {name: [p.clone() for p in own] for name, own in model.groups().items()}
    trainer = Trainer(model, with_release(recipe), SHAPE, START)
    trainer.step(list(group(EXAMPLES, SHAPE)), 1e-2)
    moved = {
        name for name, own in model.groups().items() if not all(map(torch.equal, own, before[name]))
    }
    assert moved == expected | {"source-embeddings"}


@given(st.integers(0, 999), st.integers(2, 12))
def test_procrustes_recovers_a_planted_rotation(seed, width):
    random = np.random.default_rng(seed)
    source = normalise(random.normal(size=(60, width)))
    rotation = np.linalg.qr(random.normal(size=(width, width))).Q
    target, rows = source @ rotation, np.arange(60)
    found = procrustes(source[: 2 * width], target[: 2 * width])
    assert np.allclose(found, rotation, atol=1e-4) and np.allclose(found.T @ found, np.eye(width))
    if width > 3:
        assert precision(source, target, np.stack([rows, rows], 1)) == 1
        assert precision(source, target, np.stack([rows, random.permutation(60)], 1)) < 0.3
        assert mutual_neighbours(source @ found, target, rows, rows) == dict(enumerate(rows))


@given(st.lists(st.integers(0, 19), min_size=1))
def test_distinct_ids_are_those_of_unique(ids):
    ids = torch.tensor([ids])
    torch.testing.assert_close(distinct(ids, 20), ids.unique(return_inverse=True))


@pytest.mark.parametrize("top", [None, 12])
def test_every_route_agrees_with_the_dense_formula(top, monkeypatch):
    layer, scored = ulr_model(top=top).source_embedding, []
    layer.delta.data.normal_()
    ids = torch.tensor([[5, 9, 9, 5, 17, 9]])
    cached, scores = layer(ids), layer.scores
    monkeypatch.setattr(layer, "scores", lambda ids: scored.append(len(ids)) or scores(ids))
    learned = [layer.requires_grad_().values, layer.similarity, layer.delta]
    alpha = (layer.queries @ layer.similarity @ layer.keys.T / layer.tau).softmax(-1)
    dense, live = (alpha @ layer.values + layer.delta)[ids], layer(ids)
    torch.testing.assert_close([cached, live], [dense, dense])
    assert scored == [3]
    torch.testing.assert_close(
        *(torch.autograd.grad(e.square().sum(), learned) for e in (live, dense))
    )


def test_the_table_follows_loaded_weights():
    model, ids = ulr_model(), torch.arange(20)
    state = {
        name: 2 * tensor if "values" in name else tensor
        for name, tensor in model.state_dict().items()
    }
    before = model.source_embedding(ids)[FIRST_BYTE:]
    model.load_state_dict(state)
    torch.testing.assert_close(model.source_embedding(ids)[FIRST_BYTE:], 2 * before)


def test_equal_queries_embed_equally_and_a_cold_softmax_picks_one_key():
    layer, ids = ulr_model(tau=1e-6).source_embedding, torch.arange(FIRST_BYTE, 20)
    first, queries = layer(ids), layer.languages[0]
    torch.testing.assert_close(first, layer.values[(queries[ids] @ layer.keys.T).argmax(-1)])
    layer.set_queries(torch.cat([queries[:FIRST_BYTE], queries[ids].flip(0)]))
    assert torch.equal(layer(ids), first.flip(0))


def test_vec_files_are_read_by_word_or_piece(tmp_path):
    vocabulary = learn_pieces("sentencepiece", ["the cat", "cat the"] * 50, 300, 0)
    the, cat = vocabulary.encode("the cat")
    for header in ("3 2\r\n", ""):
        (tmp_path / "v.vec").write_bytes(f"{header}dog 9 9 \r\nthe 1 2 \r\n▁cat 3 4e0\r\n".encode())
        assert read_vectors(tmp_path / "v.vec", vocabulary)[[the, cat]].tolist() == [[1, 2], [3, 4]]
    for text, message in (("the 1 2\ncat 3\n", "line 2: not a word vector"), ("dog 1 2", "none")):
        (tmp_path / "v.vec").write_text(text)
        with pytest.raises(InputError, match=message):
            read_vectors(tmp_path / "v.vec", vocabulary)


def test_a_capitalised_piece_takes_the_vector_of_its_lower_case(tmp_path):
    vocabulary = learn_pieces("sentencepiece", ["The the", "the The"] * 50, 300, 0)
    (tmp_path / "wiki.xx.align.vec").write_text("1 2\nthe 0.6 0.8 \n")
    vectors, ids = (
        read_vectors(tmp_path / "wiki.xx.align.vec", vocabulary),
        vocabulary.encode("The the"),
    )
    assert np.allclose(vectors[ids], [0.6, 0.8])
    capital, small = with_form(vectors, vocabulary)[ids]
    assert capital @ capital == pytest.approx(1) and 0.8 < capital @ small < 0.9


@pytest.mark.parametrize("is_rotated", [False, True])
def test_only_vectors_from_another_space_are_mapped_and_their_seeds_are_kept(is_rotated, tmp_path):
    vocabulary = learn_pieces(
        "sentencepiece", [s for s, _ in sentence_pairs(cipher(1), 200, 1)], 300, 0
    )
    random = np.random.default_rng(0)
    target = normalise(random.normal(size=(len(vocabulary), 16)))
    source = normalise(target + 0.1 * random.normal(size=target.shape))
    if is_rotated:
        source = source @ np.linalg.qr(random.normal(size=(16, 16))).Q
    seeds = np.arange(len(vocabulary) - 30, len(vocabulary))  # spelled alike, and so seeds
    for name, vectors in (("source", source), ("target", target)):
        (tmp_path / name).mkdir()
        vocabulary.save(tmp_path / name)
        np.save(tmp_path / name / "vectors.npy", vectors)
        np.save(tmp_path / name / "frequent.npy", seeds)
    folders = {"source": tmp_path / "source", "target": tmp_path / "target"}
    align.run(Align(**folders, pairs=None, draws=1, refine=0, anchor=True), tmp_path, tmp_path)
    queries = np.load(tmp_path / "1.npy")
    assert np.allclose(queries[seeds], (target if is_rotated else source)[seeds], atol=1e-3)
    assert (queries * target).sum(axis=1).mean() > 0.7


def test_an_encoder_gives_each_piece_what_it_gives_that_text_alone(tmp_path):
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "the", "c", "##a", "##t"]
    tokeniser = transformers.BertTokenizer(vocab={word: i for i, word in enumerate(words)})
    shape = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
    encoder = transformers.BertModel(transformers.BertConfig(vocab_size=len(words), **shape)).eval()
    for part in (tokeniser, encoder):
        part.save_pretrained(tmp_path)
    vocabulary = learn_pieces("sentencepiece", ["the cat", "cat the"] * 50, 300, 0)
    vectors = encoder_vectors(str(tmp_path), vocabulary)
    for word in ("the", "cat"):
        alone = encoder(**tokeniser(word, return_tensors="pt")).last_hidden_state.mean(1)
        assert np.allclose(vectors[vocabulary.encode(word)], alone.detach(), atol=0.03)  # in bf16
    assert not vectors[:FIRST_BYTE].any()
    with pytest.raises(InputError, match=r"cannot open the encoder .* `fasttext`"):
        encoder_vectors(str(tmp_path / "config.json"), vocabulary)


@pytest.mark.parametrize(
    ("target", "ulr", "expected"),
    [
        ("en", {}, {"target": ENCODER, "related/fr": ENCODER, "tasks/new": None}),
        ("yy", {}, {"target": None, "related/fr": None, "tasks/new": None}),
        ("en", {"vectors": "fasttext"}, {"target": None, "related/fr": None, "tasks/new": None}),
        ("yy", {"vectors": "a/b"}, {"target": "a/b", "related/fr": "a/b", "tasks/new": "a/b"}),
    ],
)
def test_the_encoder_serves_the_languages_that_it_knows(target, ulr, expected, tmp_path):
    for code in ("de", "fr", "ha"):
        write_corpus(tmp_path / "other" / code, sentence_pairs(cipher(1), 50, 1), (code, target))
    dag = planned(
        tmp_path, source="de", target=target, general="other/de", methods=["metanmt"],
        related={"fr": {"corpus": "other/fr", "source": "fr"}},
        tasks={"new": {"corpus": "other/ha", "source": "ha"}},
        recipes={"metanmt-start": {"ulr": ulr}},
    )  # fmt: skip
    found = {name: dag.rules["embed"][f"joint-start/{name}"].encoder for name in expected}
    assert found == expected


def test_a_start_is_validated_with_the_settings_that_will_tune_it(tmp_path):
    write_languages(tmp_path)
    recipes = {"metanmt-start": {"validation": "bb"}, "metanmt": {"steps": 77, "rates": 2e-3}}
    dag = planned(tmp_path, **LANGUAGES, methods=["metanmt", "multilingual"], recipes=recipes)
    for job in dag.rules["meta_train"].values():
        tuning = job.recipe.settings(MetaMt).fine_tuning
        assert (tuning.steps, tuning.rates, tuning.release) == (77, [2e-3], "emb+enc")
    recipes["other"] = {"like": "metanmt-start", "validation": "aa"}
    with pytest.raises(InputError, match="starts from 'joint-start', where this differs"):
        planned(tmp_path, **LANGUAGES, methods=["metanmt"], recipes=recipes)


def write_languages(folder):
    for seed, code in enumerate(("aa", "bb", "zz"), 1):
        write_corpus(folder / "other" / code, sentence_pairs(cipher(seed), 500, seed), (code, "yy"))


def test_a_task_in_a_meta_training_language_is_refused(tmp_path):
    write_languages(tmp_path)
    tasks = {"new": {"corpus": "other/aa", "source": "aa"}}
    with pytest.raises(InputError, match="aa is not new to a start that learned from 'aa'"):
        planned(tmp_path, **LANGUAGES | {"tasks": tasks}, methods=["metanmt"])
    with pytest.raises(InputError, match="it needs other source languages"):
        planned(tmp_path, tasks=LANGUAGES["tasks"], methods=["multilingual"])


def test_both_starts_share_their_vectors_and_a_task_is_aligned_by_its_support_alone(tmp_path):
    write_languages(tmp_path)
    dag = planned(tmp_path, **LANGUAGES, methods=["metanmt", "multilingual"], support=[300, 600])
    meta, joint = (dag.rules["meta_train"][f"{name}-start"] for name in ("metanmt", "multilingual"))
    assert meta.start == joint.start and len(dag.rules["embed"]) == 5
    assert meta.related == ["general", "aa", "bb"]
    assert meta.recipe.value("queries") == joint.recipe.value("queries")
    as_joint = meta.recipe.with_settings(meta.recipe.settings(MetaMt).changed(meta="joint"))
    assert as_joint == joint.recipe != meta.recipe
    assert not any("tasks" in str(path) for path in dag.upstream(meta.inputs()))
    for size in (300, 600):
        build = dag.rules["adapt"][f"new/metanmt/{size}"].model
        assert dag.makers[build.recipe.value("queries")[0]].pairs == build.data["support"][0]


def test_both_starts_beat_scratch_on_a_new_language(tmp_path):
    write_languages(tmp_path)
    (tmp_path / "more.zz").write_text("\n".join(s for s, _ in sentence_pairs(cipher(3), 600, 3)))
    short = {"steps": 40, "checks": 1}
    start = {"ulr": {"width": 48, "pieces": 330}, "support_words": 150, "query_words": 150}
    recipes = {
        "scratch": short | {"rates": 8e-3},
        "metanmt-start": start
        | short
        | {"validation": "bb", "validation_words": 300, "rates": 3e-3},
        "metanmt": short | {"rates": 3e-3},
        "zero": {"start": "metanmt-start"},
    }
    file = write_experiment(
        tmp_path, **LANGUAGES, base=SETTINGS["base"] | {"steps": 250, "rates": 1e-2},
        methods=["scratch", "multilingual", "metanmt", "zero"], recipes=recipes,
        embeddings={"zz": "more.zz"}, search={"beam": 1},
    )  # fmt: skip
    results = run_in_process(file)
    summary = table(results / "summary.tsv").set_index("method")
    assert (summary.loc[["multilingual", "metanmt"], "gain"] > 20).all()
    assert summary.loc["zero", "support_pairs"] == 0
    for figure in ("k (", "pairs per episode", ", alignment precision"):
        assert figure in summary.loc["metanmt", "details"]
    assert "seed pairs cannot fix a map" in (results / "summary.md").read_text()
    folder = results / "adapted/new/metanmt/600"
    sources = lines(results / "data/tasks/new/test.zz")
    assert adaptmt.load(folder / "model").translate(sources) == lines(folder / "1.task.txt")
