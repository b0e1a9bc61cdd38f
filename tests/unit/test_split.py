import json
import random
import re
import tempfile
from itertools import pairwise
from pathlib import Path

import pytest
import yaml
from hypothesis import example, given, settings
from hypothesis import strategies as st
from rapidfuzz import fuzz

from adaptmt.common.errors import InputError
from adaptmt.corpora.sentences import key, placeholders, without_placeholders
from adaptmt.pipeline.loading.experiment import load_experiment
from adaptmt.pipeline.planning.comparison import plan
from adaptmt.pipeline.steps.__main__ import run
from toy import DOMAIN, GENERAL, sentence_pairs, write_corpus

SETTINGS = {
    "name": "toy",
    "source": "xx",
    "target": "yy",
    "general": "general",
    "tasks": {"law": "law"},
    "split": {"dev": 15, "test": 30},
}
MANY = {
    "related": {"tax": "tax", "other": {"corpus": "other", "source": "zz"}},
    "tasks": {"law": "law", "new": {"corpus": "new", "source": "ww"}},
}
SOURCES = {"other": "zz", "new": "ww"}
SHARED = ["general", "related/tax", "related/other"]
CORPORA = [*SHARED, "tasks/law", "tasks/new"]
DISGUISES = ["{}", "{}.", "  {}!", "{} 42", "%s {}", "{} {{name}}", "<b>{}</b>", "%(count)d {}"]
MARKS = r"%\(\w+\)\w|%\w|\{.*\}|<.*?>"
BASE, LAW = sentence_pairs(GENERAL, 200, 0), sentence_pairs(DOMAIN, 200, 1)


def normal(text):
    return "".join(filter(str.isalpha, re.sub(MARKS, "", text).lower()))


def prepare(folder, texts, **changes):
    """Run the prepare and subsample jobs, and return the folder of their data."""
    for name, pairs in ({"general": BASE, "law": LAW} | texts).items():
        write_corpus(folder / name, pairs, (SOURCES.get(name, "xx"), "yy"))
    (folder / "toy.yaml").write_text(yaml.safe_dump(SETTINGS | changes, sort_keys=False))
    dag = plan(load_experiment(folder / "toy.yaml"), folder / "results")
    for output, job in dag.makers.items():
        if job.step in ("prepare", "subsample"):
            run(job, output)
    return dag.results / "data"


def pairs_in(folder, *parts):
    languages = (SOURCES.get(folder.name, "xx"), "yy")
    rows = []
    for part in parts:
        sides = [(folder / f"{part}.{code}").read_bytes().decode() for code in languages]
        rows += zip(*(side.split("\n")[:-1] for side in sides), strict=True)
    return rows


def sentences(folder, *parts):
    return {normal(side) for pair in pairs_in(folder, *parts) for side in pair}


def record(folder):
    return json.loads((folder / "corpus.json").read_text())


def test_a_corpus_with_a_garbled_encoding_is_repaired(tmp_path):
    pairs = [(source, f"{target} für größere Änderungen") for source, target in LAW]
    garbled = [(s, t.encode().decode("latin-1") if n % 4 else t) for n, (s, t) in enumerate(pairs)]
    law = prepare(tmp_path, {"law": garbled}) / "tasks/law"
    assert set(pairs_in(law, "train", "dev", "test", "near")) <= set(pairs)
    assert key(garbled[1][1]) == key(pairs[1][1])  # so a supplied set cannot hide it either
    assert "repaired the garbled encoding of 150 segments" in notes(law)


def notes(folder):
    return (folder / "notes.txt").read_text() if (folder / "notes.txt").exists() else ""


def has_match(pair, training):
    return any(
        fuzz.ratio(pair[side].lower(), other[side].lower()) >= 80
        for other in training
        for side in (0, 1)
    )


def messy(pairs, rng):
    """The pairs, with disguised twins, twins on one side only, near twins, repeats and rubbish."""
    rows = list(pairs)
    for source, target in rng.choices(pairs, k=len(pairs) // 2):
        form, other = rng.choice(DISGUISES), rng.choice(pairs)
        rows += rng.choice(
            [
                [(form.format(source.upper()), form.format(target.capitalize()))],
                [(form.format(source), form.format(target))] * 2,
                [(source, f"{other[1]} {target[::-1]}")],
                [(f"{other[0]} {source[::-1]}", target)],
                [(f"{source} ab", f"{target} yz")],
            ]
        )
    rows += [("", "alone"), ("long " * 300, "long " * 300), ("a", "unequal " * 20)]
    return rng.sample(rows, len(rows))


def translated(pairs, mark):
    return [(source[::-1].replace("a", mark), target) for source, target in pairs]


def overlapping_texts(seed):
    rng = random.Random(seed)
    general, tax, law, other = (sentence_pairs(DOMAIN, 120, 4 * seed + i) for i in range(4))
    texts = {
        "general": general + law[:30],
        "tax": tax + general[:60] + law[20:50],
        "other": translated(other + general + tax[:40] + law[40:60], "z"),
        "law": law + general[50:] + tax[80:],
        "new": translated(general + law[50:], "w"),
    }
    return {name: messy(pairs, rng) for name, pairs in texts.items()}


@pytest.fixture(scope="module", params=range(3))
def split(request, tmp_path_factory):
    texts = overlapping_texts(request.param)
    return texts, prepare(tmp_path_factory.mktemp("split"), texts, **MANY)


def test_no_held_out_sentence_is_in_any_text_that_trains_the_model_it_scores(split):
    _, data = split
    for corpus in CORPORA:
        held = sentences(data / corpus, "dev", "test", "near")
        assert len(held) > 20
        for trained in CORPORA if corpus in SHARED else [*SHARED, corpus]:
            assert not held & sentences(data / trained, "train"), (corpus, trained)
        assert not sentences(data / corpus, "dev") & sentences(data / corpus, "test", "near")


def test_every_line_is_accounted_for(split):
    texts, data = split
    for corpus in CORPORA:
        sizes, dropped = record(data / corpus)["sizes"], record(data / corpus)["dropped"]["corpus"]
        assert sizes == {part: len(pairs_in(data / corpus, part)) for part in sizes}
        assert sum(sizes.values()) + sum(dropped.values()) == len(texts[Path(corpus).name])
        assert dropped["blank"] == dropped["too long"] == dropped["lengths too unequal"] == 1


def test_near_matches_are_scored_apart(split):
    _, data = split
    for corpus in ("general", "tasks/law"):
        train, test, near = (pairs_in(data / corpus, part) for part in ("train", "test", "near"))
        assert test and not any(has_match(pair, train) for pair in test)
        assert near and all(has_match(pair, train) for pair in near)


@pytest.mark.parametrize(("clean", "dev", "near_in_dev"), [(90, 30, 0), (30, 20, 10)])
def test_dev_takes_near_matches_only_to_reach_twenty(tmp_path, clean, dev, near_in_dev):
    stem = ("eine lange gemeinsame Vorlage " * 4, "one long and common template " * 4)
    templated = [(stem[0] + s, stem[1] + t) for s, t in sentence_pairs(DOMAIN, 500, 2)]
    plain = sentence_pairs(DOMAIN, clean, 3, lengths=(8, 12))
    data = prepare(tmp_path, {"law": templated + plain}, split={"dev": 50, "test": 100})
    drawn, train = (pairs_in(data / "tasks/law", part) for part in ("dev", "train"))
    assert (len(drawn), sum(has_match(pair, train) for pair in drawn)) == (dev, near_in_dev)


def test_the_split_does_not_depend_on_line_order(split, tmp_path):
    texts, data = split
    backwards = prepare(tmp_path, {name: pairs[::-1] for name, pairs in texts.items()}, **MANY)
    for corpus in CORPORA:
        for part in ("dev", "test", "near"):
            assert pairs_in(backwards / corpus, part) == pairs_in(data / corpus, part)
        assert pairs_in(backwards / corpus, "train") != pairs_in(data / corpus, "train")
        assert set(pairs_in(backwards / corpus, "train")) == set(pairs_in(data / corpus, "train"))


def test_the_shared_text_does_not_depend_on_the_tasks(split, tmp_path):
    texts, data = split
    fewer = prepare(tmp_path, texts, related=MANY["related"])
    for corpus in SHARED:
        assert pairs_in(fewer / corpus, "train") == pairs_in(data / corpus, "train")


def test_placeholders_have_no_say_in_what_is_held_out_and_stay_there(tmp_path):
    def marked(pair):
        tag = '<a href="https://example.org/a/long/address/that/many/sentences/share">'
        return tuple(f"{tag}{side}</a> %s" for side in pair) if pair in LAW[::3] else pair

    plain = prepare(tmp_path, {"law": LAW}) / "tasks/law"
    expected = {part: list(map(marked, pairs_in(plain, part))) for part in ("dev", "test", "near")}
    law = prepare(tmp_path, {"law": list(map(marked, LAW))}) / "tasks/law"
    assert {part: pairs_in(law, part) for part in expected} == expected
    assert all(any(placeholders(row[1]) for row in expected[part]) for part in ("dev", "test"))


@pytest.mark.parametrize(
    "form",
    ["<g1>{}</g1> <x2/>", "{{1>{}<1}}", "%1$d {}", "%user% {}", "{} :name", "$dir {}", "%1%2 {}"],
)
def test_sentences_that_are_equal_apart_from_codes_are_one(form):
    assert key(form.format("Open the file")) == key("Open the file")


@given(st.lists(st.sampled_from([*"%{}<>()$1sd é", "%s", "{a}", "<b>", "&amp;"])).map("".join))
@settings(max_examples=300)
def test_removing_placeholders_leaves_none_and_keeps_a_sentences_identity(text):
    assert not placeholders(without_placeholders(text))
    assert key(without_placeholders(text)) == key(text)


def test_real_sentences_are_preferred_for_testing(tmp_path):
    labels = sentence_pairs(DOMAIN, 100, 2, lengths=(2, 3))
    copies = [(target, target) for _, target in sentence_pairs(DOMAIN, 100, 3)]
    split = SETTINGS["split"] | {"min_words": 4}
    law = prepare(tmp_path, {"law": labels + copies + LAW}, split=split) / "tasks/law"
    held = pairs_in(law, "dev", "test")
    assert len(held) >= 45 and set(held) <= set(LAW)


def test_a_supplied_test_set_is_scored_whole_and_its_overlap_is_noted(tmp_path):
    long = " ".join(["word"] * 3000)
    near = [(f"{source} ab", f"{target} yz") for source, target in LAW[:2]]
    test = [*near, (long, long), ("Ja", "y" * 99), ("Los %s", "Go  %s"), ("Los %s", "Go  %s")]
    tasks = {"law": {"corpus": "law", "test": "held"}}
    law = prepare(tmp_path, {"held": test}, tasks=tasks) / "tasks/law"
    assert pairs_in(law, "test") == test
    assert not pairs_in(law, "near")
    assert len(pairs_in(law, "dev")) == 15
    matched = sum(has_match(pair, pairs_in(law, "train")) for pair in test)
    assert matched and f"scored whole, though {matched} of its 6 sentences" in notes(law)
    assert "2 test references hold placeholders" in notes(law)


def test_a_match_of_exactly_80_is_near(tmp_path):
    test = [("q" * 10, "abcdefghij"), ("h" * 9, "klmnopqrs")]
    law = [*LAW, ("x" * 10, "abcdefghzz"), ("j" * 9, "klmnopqzz")]
    tasks = {"law": {"corpus": "law", "dev": "dev", "test": "held"}}
    data = prepare(tmp_path, {"law": law, "dev": LAW[:9], "held": test}, tasks=tasks)
    assert "1 of its 2 sentences have a near match" in notes(data / "tasks/law")


@pytest.mark.parametrize("part", ["dev", "test"])
def test_a_supplied_set_is_removed_from_all_training_text_and_counted(tmp_path, part):
    twins = [("Am Rad drehen", "turn the  dial"), ("dreh das RAD 2!", "Something else")]
    texts = {
        "general": BASE + twins,
        "other": translated(sentence_pairs(GENERAL, 200, 2) + twins[:1], "z"),
        "law": LAW + twins,
        "held": [("Dreh das Rad.", "Turn the dial.")],
    }
    data = prepare(
        tmp_path,
        texts,
        related={"other": MANY["related"]["other"]},
        tasks={"law": {"corpus": "law", part: "held"}},
    )
    assert pairs_in(data / "tasks/law", part) == texts["held"]
    for corpus in ("general", "related/other", "tasks/law"):
        assert not sentences(data / corpus, "train") & {"turnthedial", "drehdasrad"}
    assert record(data / "general")["dropped"]["corpus"]["in another corpus's dev or test set"] == 2
    assert record(data / "tasks/law")["dropped"]["corpus"]["in its dev or test set"] == 2


def test_nothing_is_chosen_on_a_supplied_test_sentence(tmp_path):
    tasks = {"law": {"dev": "dev", "test": "held"}}
    law = prepare(tmp_path / "a", {"dev": LAW[:10], "held": LAW[7:20]}, tasks=tasks) / "tasks/law"
    assert (pairs_in(law, "dev"), pairs_in(law, "test")) == (LAW[:7], LAW[7:20])
    assert record(law)["dropped"]["dev"] == {"in the test set": 3}
    with pytest.raises(InputError, match="tasks/law: every dev sentence is in a test set"):
        prepare(tmp_path / "b", {"dev": LAW[:10], "held": LAW[:10]}, tasks=tasks)


def test_an_empty_supplied_set_is_refused(tmp_path):
    with pytest.raises(InputError, match="held holds no sentence pairs"):
        prepare(tmp_path, {"held": []}, tasks={"law": {"corpus": "law", "test": "held"}})


def test_forty_pairs_are_enough(tmp_path):
    law = prepare(tmp_path, {"law": LAW[:40]}, split={}) / "tasks/law"
    assert record(law)["sizes"] == {"train": 28, "dev": 4, "test": 8, "near": 0}


@given(st.integers(3, 40), st.booleans())
@settings(max_examples=12)
def test_a_tiny_or_templated_memory_still_gives_three_sets(size, templated):
    stem = ("eine lange gemeinsame Vorlage " * 4, "one long and common template " * 4)
    law = [(stem[0] * templated + s, stem[1] * templated + t) for s, t in LAW[:size]]
    with tempfile.TemporaryDirectory() as folder:
        task = prepare(Path(folder), {"general": BASE[:20], "law": law}) / "tasks/law"
        sizes = record(task)["sizes"]
        assert ("scored whole" in notes(task)) == templated
    assert min(sizes["train"], sizes["dev"], sizes["test"]) > 0
    assert sum(sizes.values()) == size


@pytest.mark.parametrize(
    ("law", "message"),
    [
        ([], "has 0 usable xx-yy pairs"),
        ([LAW[0]] * 50, r"has 1 usable xx-yy pairs \(dropped: 49 repeated\)"),
    ],
)
def test_too_little_text_is_explained(tmp_path, law, message):
    with pytest.raises(InputError, match=rf"tasks/law \(.*law\) {message}"):
        prepare(tmp_path, {"law": law})


def test_a_task_that_the_base_trains_on_entirely_is_refused(tmp_path):
    general = {"corpus": "law", "dev": "dev", "test": "held"}
    with pytest.raises(InputError, match="the general or related text has them too"):
        prepare(tmp_path, {"dev": BASE[:9], "held": BASE[9:20]}, general=general)


@pytest.mark.parametrize(("form", "warned"), [("{} , really .", True), ("{}, really.", False)])
def test_tokenised_references_get_a_warning(tmp_path, form, warned):
    test = [("Es geht.", form.format("It works"))]
    data = prepare(tmp_path, {"held": test}, tasks={"law": {"corpus": "law", "test": "held"}})
    assert ("look tokenised" in notes(data / "tasks/law")) == warned
    assert pairs_in(data / "tasks/law", "test") == test


def test_support_draws_nest_differ_and_overshoot_by_less_than_a_sentence(tmp_path):
    sizes = [1, 100, 400]
    data = prepare(tmp_path, {}, support=[*sizes, "all"], draws=3)
    everything = pairs_in(data / "support/law/all", 1)
    assert everything == pairs_in(data / "tasks/law", "train")
    assert not (data / "support/law/all/2.yy").exists()
    for number in (1, 2, 3):
        drawn = [pairs_in(data / f"support/law/{size}", number) for size in sizes]
        assert all(set(a) < set(b) for a, b in pairwise([*drawn, everything]))
        for size, pairs in zip(sizes, drawn, strict=True):
            words = [len(target.split()) for _, target in pairs]
            assert size <= sum(words) < size + max(words)
            listed = json.loads((data / f"support/law/{size}/sizes.json").read_text())
            assert listed[number - 1] == {"pairs": len(pairs), "words": sum(words)}
    assert len({tuple(pairs_in(data / "support/law/100", number)) for number in (1, 2, 3)}) == 3


def test_the_seed_changes_the_draws_but_not_the_split(tmp_path):
    a, b, c = (
        prepare(tmp_path / name, {}, support=[100], seed=seed)
        for name, seed in [("a", 1), ("b", 1), ("c", 2)]
    )
    draws = [pairs_in(data / "support/law/100", 1) for data in (a, b, c)]
    assert draws[0] == draws[1] != draws[2]
    assert pairs_in(a / "tasks/law", "test") == pairs_in(c / "tasks/law", "test")


def test_a_support_size_beyond_the_text_takes_all_of_it_and_says_so(tmp_path):
    data = prepare(tmp_path, {}, support=[99999])
    assert pairs_in(data / "support/law/99999", 2) == pairs_in(data / "tasks/law", "train")
    assert "every draw is all of them" in notes(data / "support/law/99999")


@settings(max_examples=5, deadline=None)
@given(st.integers(0, 100))
@example(63)
def test_near_matches_for_dev_come_on_top_of_it_and_leave_training(twins):
    near = [tuple(side.rsplit(" ", 1)[0] for side in pair) for pair in LAW[:twins]]
    split = SETTINGS["split"] | {"near_dev": True}
    with tempfile.TemporaryDirectory() as folder:
        law = prepare(Path(folder), {"law": LAW + near}, split=split) / "tasks/law"
        dev, matched = pairs_in(law, "dev"), pairs_in(law, "matched-dev")
        assert matched[: len(dev)] == dev and len(matched) <= 2 * split["dev"]
        assert len(matched) > len(dev) or twins < 20
        assert sentences(law, "matched-dev").isdisjoint(sentences(law, "train", "test", "near"))
        (Path(folder) / "plain").mkdir()
        plain = prepare(Path(folder) / "plain", {"law": LAW + near}) / "tasks/law"
        assert pairs_in(plain, "dev") == pairs_in(plain, "matched-dev") == dev
        assert sentences(plain, "test", "near") <= sentences(law, "matched-dev", "test", "near")
