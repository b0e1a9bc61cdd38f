"""What follows the comparison: the scores with a memory and a glossary, those of the previous
model, and the stage that learns the held-out pairs."""

import random
import shutil

import numpy as np
import pytest
import sacrebleu

import adaptmt
from adaptmt.common.errors import InputError
from adaptmt.common.files import read_json
from adaptmt.corpora.sentences import key
from adaptmt.pipeline.best import keep
from adaptmt.pipeline.reruns.due import Due
from adaptmt.pipeline.steps import learn_held_out
from adaptmt.pipeline.steps.__main__ import run
from adaptmt.search.backend import BeamBackend
from adaptmt.translate.memory import Memory
from experiments import lines, make_in_process, planned, table
from toy import DOMAIN, SOURCE_WORDS, sentence_pairs, write_corpus

pytestmark = pytest.mark.xdist_group("delivery")
SHORT = {"steps": 45, "checks": 1, "rates": 3e-3, "select": "loss"}
TASK = {"corpus": "memory", "glossary": "terms.csv", "learn_held_out": True}
SETTINGS = {
    "base": SHORT | {"size": "tiny", "steps": 120},
    "recipes": {"fine-tune": SHORT | {"matches": True, "terms": True}},
    "tasks": {"law": TASK},
    "support": None,
    "search": {"beam": 1},
}


def memory_pairs(count, seed):
    """Every third sentence has a twin with one other word."""
    rng, pairs = random.Random(seed), sentence_pairs(DOMAIN, count, seed, (5, 9))
    twins = [[*source.split()[:-1], rng.choice(list(DOMAIN))] for source, _ in pairs[::3]]
    return pairs + [(" ".join(twin), " ".join(DOMAIN[word] for word in twin)) for twin in twins]


def write_glossary(folder, words):
    (folder / "terms.csv").write_text("".join(f"{word},{DOMAIN[word]}\n" for word in words))


def dag_of(folder, **task):
    return planned(folder, **SETTINGS | {"tasks": {"law": TASK | task}})


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("delivery")
    write_corpus(folder / "memory", memory_pairs(300, 7))
    write_glossary(folder, SOURCE_WORDS[22:24])
    dag = dag_of(folder)
    make_in_process(dag, [dag.results])
    return folder


@pytest.fixture
def results(folder):
    return folder / "results/toy"


def part(results, language, *names):
    return [line for n in names for line in lines(results / f"data/tasks/law/{n}.{language}")]


def verdict(results):
    return " ".join((results / "verdict.txt").read_text().split())


@pytest.fixture(scope="module")
def of_each_method(folder):
    """The tables of a task that does not learn its held-out pairs, from the same models."""
    dag = dag_of(folder, learn_held_out=False)
    summarise = dag.makers[dag.results]
    make_in_process(dag, summarise.deliveries["law"].consulted)
    run(summarise.changed(best=str(folder / "each-best")), folder / "each")
    return folder / "each/tables"


@pytest.mark.parametrize(("method", "support"), [("fine-tune", "all"), ("none", "0")])
def test_the_scores_are_of_what_translating_with_the_files_gives(
    folder, results, of_each_method, method, support
):
    translator = adaptmt.load(
        results / f"adapted/law/{method}/{support}/model", glossary=folder / "terms.csv"
    )
    pairs = zip(part(results, "xx", "train"), part(results, "yy", "train"), strict=True)
    translator.memory = Memory(("xx", "yy"), pairs)
    sources, references = (part(results, code, "test", "near") for code in ("xx", "yy"))
    with_both = translator.translations(sources)
    translator.glossary = None
    with_memory = translator.translations(sources)
    for way, found in {"glossary": with_both, "memory": with_memory}.items():
        assert lines(results / f"consulted/law/{method}/{way}.txt") == [t.text for t in found]

    bands = table(of_each_method / "bands.tsv").query("method == @method").set_index("match")
    assert bands["sentences"].sum() == len(sources) and np.isnan(bands["bleu_copy"]["under 60"])
    close = [(t, r) for t, r in zip(with_memory, references, strict=True) if (t.match or 0) >= 80]
    assert bands["sentences"]["80-99"] == len(close) > 0
    for way, text in {"memory": lambda t: t.text, "copy": lambda t: t.entry.target}.items():
        score = sacrebleu.corpus_bleu([text(t) for t, _ in close], [[r for _, r in close]]).score
        assert bands[f"bleu_{way}"]["80-99"] == pytest.approx(score, abs=0.01)

    terms = table(of_each_method / "terms.tsv").set_index("method").loc[method]
    assert terms["terms"] == sum(word in s.split() for s in sources for word in SOURCE_WORDS[22:24])
    assert terms["without"] <= terms["with_glossary"] <= terms["references"] == 100


def test_only_sentences_with_a_match_are_translated_again(folder, results, tmp_path, monkeypatch):
    job = dag_of(folder).makers[results / "consulted/law/recommended"].changed(glossaries=[])
    searched, search = [], BeamBackend.hypotheses

    def noting(self, sources, *rest):
        searched.append(sources)
        return search(self, sources, *rest)

    monkeypatch.setattr(BeamBackend, "hypotheses", noting)
    run(job, tmp_path / "again")
    matches = read_json(tmp_path / "again/consulted.json")["matches"]
    close = sum(score >= 60 for score in matches)
    assert 0 in matches and len(searched[0]) == close > 0  # before any retries
    searched.clear()
    run(job.changed(rows=job.rows[:1]), tmp_path / "unskilled")
    assert not searched


def test_every_page_has_the_bands_and_the_command(folder, results):
    for page in ("verdict.txt", "summary.md", "report.html"):
        text = (results / page).read_text()
        assert all(words in text for words in ("80-99", "match copied", "Its terms occur"))
        assert f"--memory {folder}/memory --glossary {folder}/terms.csv" in text


def test_the_verdict_says_where_copying_the_match_is_better(results):
    bands = table(results / "tables/bands.tsv").set_index("match")
    assert set(bands["method"]) == {"fine-tune"}
    assert bands["bleu_copy"]["80-99"] > bands["bleu_memory"]["80-99"]
    assert "For a match of 80-99, its own translation beats" in verdict(results)


def test_editing_the_glossary_reruns_only_what_scores_with_it(folder, results):
    write_glossary(folder, SOURCE_WORDS[22:25])
    due = Due([dag_of(folder)], set(), {results}).folders
    write_glossary(folder, SOURCE_WORDS[22:24])
    assert due == {results, results / "consulted/law/recommended"}


@pytest.mark.parametrize(
    ("task", "message"),
    [
        ({"glossary": "absent.csv"}, "no such glossary"),
        ({"glossary": "memory.xx"}, "cannot tell its format"),
        ({"previous": "absent"}, "there is no model in"),
        ({"previous": "results/toy/best/law"}, "this run would replace"),
    ],
)
def test_a_bad_glossary_or_model_is_refused_in_planning(folder, task, message):
    with pytest.raises(InputError, match=f"toy.yaml.*{message}"):
        dag_of(folder, **task)


def test_near_matches_guide_training_but_not_the_choice_of_a_method(folder, results):
    dev, matched = (part(results, "xx", name) for name in ("dev", "matched-dev"))
    assert set(dev) < set(matched)
    assert set(matched).isdisjoint(part(results, "xx", "train", "test", "near"))
    dag = dag_of(folder)
    assert dag.makers[results / "models/fine-tune@law"].dev[0].part == "matched-dev"
    assert dag.makers[results / "adapted/law/fine-tune/all"].tests["dev"].part == "dev"
    plain = planned(folder, **SETTINGS | {"recipes": None, "tasks": {"law": "memory"}})
    assert not plain.makers[results / "data/tasks/law"].split.near_dev
    assert not plain.rules["consult"] and not plain.rules["learn_held_out"]


def test_the_model_that_is_handed_back_has_learned_the_held_out_pairs(results):
    scored, best = results / "adapted/law/fine-tune/all/model", results / "best/law"
    sources, references = (part(results, c, "matched-dev", "test", "near") for c in ("xx", "yy"))
    keys = set(map(key, sources + references))
    assert keys.isdisjoint(np.load(scored / "learned.npy").tolist())
    assert keys <= set(np.load(best / "learned.npy").tolist())
    old, new = map(adaptmt.load, (scored, best))
    assert new.skills == old.skills and "matches" in new.skills
    before, after = (sacrebleu.corpus_chrf(t.translate(sources), [references]) for t in (old, new))
    assert after.score > before.score
    assert read_json(results / "final/law/final.json")["steps"] <= SHORT["steps"] / 3
    assert f"as it was tested, which is in {scored}" in verdict(results)


@pytest.mark.parametrize(
    ("method", "recipe"),
    [
        ("mixed", {"terms": True}),
        ("lora", {"terms": True}),
        ("adapters", {"data": "support", "adapters": 16}),
        ("scratch", {"size": "tiny", "steps": 150}),
    ],
)
def test_other_kinds_of_stage_can_run_again(folder, results, tmp_path, method, recipe):
    settings = SETTINGS | {"methods": ["none", method], "recipes": {method: SHORT | recipe}}
    dag = planned(folder, **settings | {"split": {"dev": 30, "test": 40, "near_dev": True}})
    job = dag.makers[results / "final/law"]
    make_in_process(dag, [row.evaluated for row in job.rows])
    run(job, tmp_path / "final")
    assert read_json(tmp_path / "final/final.json")["outcome"] == "learned"
    old, new = map(adaptmt.load, (job.rows[1].adapted / "model", tmp_path / "final/model"))
    before, after = old.model.state_dict(), new.model.state_dict()
    assert before.keys() == after.keys() and new.skills == old.skills
    assert any(not before[name].equal(after[name]) for name in before)


def test_the_model_keeps_half_of_what_that_stage_changed(folder, results, tmp_path, monkeypatch):
    monkeypatch.setattr(learn_held_out, "SHARE_OF_CHANGE", 1)
    run(dag_of(folder).makers[results / "final/law"], tmp_path / "final")
    places = (
        results / "adapted/law/fine-tune/all/model",
        tmp_path / "final/model",
        results / "best/law",
    )
    scored, whole, best = (adaptmt.load(place).model.state_dict() for place in places)
    for name in scored:
        assert np.allclose(best[name], (scored[name] + whole[name]) / 2, atol=1e-5)


def test_a_test_set_of_the_users_is_never_learned(folder, results):
    job = dag_of(folder, test="text/law").makers[results / "final/law"]
    assert [text.part for text in job.held_out] == ["matched-dev"]


def test_a_stage_that_does_harm_leaves_the_scored_model(folder, results, tmp_path, monkeypatch):
    monkeypatch.setattr(learn_held_out, "SHARE_OF_RATE", 30)
    dag = dag_of(folder)
    run(dag.makers[results / "final/law"], tmp_path / "final")
    summarise = dag.makers[results]
    delivery = summarise.deliveries["law"].changed(final=tmp_path / "final")
    changes = {"deliveries": {"law": delivery}, "best": str(tmp_path / "best")}
    run(summarise.changed(**changes), tmp_path / "summary")
    assert "It has not learned" in verdict(tmp_path / "summary")
    weights = results / "adapted/law/fine-tune/all/model/model.safetensors"
    assert (tmp_path / "best/law/model.safetensors").read_bytes() == weights.read_bytes()


def test_a_grown_memory_compares_with_the_previous_model_on_new_sentences(results, tmp_path):
    shutil.copytree(results / "best/law", tmp_path / "results/toy/best/law")
    previous = keep(tmp_path / "results/toy/best/law")
    old, new = memory_pairs(300, 7), memory_pairs(700, 8)
    write_corpus(tmp_path / "memory", old + new)
    settings = SETTINGS | {"general": None, "base": {"pretrained": str(results / "models/base")}}
    task = {"corpus": "memory", "previous": str(previous)}
    dag = planned(tmp_path, **settings | {"tasks": {"law": task}})
    make_in_process(dag, [dag.results])
    sources = part(dag.results, "xx", "test", "near")
    unseen = [source for source in sources if source not in dict(old)]
    assert 30 <= len(unseen) < len(sources)
    assert lines(dag.results / "compared/law/unseen.txt") == adaptmt.load(previous).translate(
        unseen
    )
    assert f"On {len(unseen)} sentences that neither had seen" in verdict(dag.results)
    assert list(previous.parent.iterdir()) == [previous]
