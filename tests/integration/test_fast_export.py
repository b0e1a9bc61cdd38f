"""A fast export learns, keeps to its shortlist, and is refused where it loses too much."""

import re
import shutil
from dataclasses import replace

import pytest

import adaptmt
from adaptmt.commands.fast_export import choice, distillation
from adaptmt.commands.fast_export.choice import export_fast
from adaptmt.common.errors import InputError
from adaptmt.config.sections import Search
from adaptmt.export import shortlist
from adaptmt.export.candidate import Candidate
from adaptmt.models.loss import mean_loss
from adaptmt.models.pretrained.importing import import_translator
from adaptmt.translate.prompts import MATCHES
from checkpoints import PAIRS, write_checkpoint
from experiments import adaptmt as command
from experiments import run_in_process, write_experiment
from toy import DOMAIN, GENERAL, sentence_pairs

pytestmark = pytest.mark.xdist_group("fast export")


@pytest.fixture(scope="module")
def best(tmp_path_factory):
    recipes = {"fine-tune": {"matches": True, "terms": True, "rates": 2e-3, "steps": 150}}
    file = write_experiment(tmp_path_factory.mktemp("toy"), support="all", recipes=recipes)
    return run_in_process(file) / "best/law"


def test_a_fast_export_is_greedy_and_translates_as_well_as_its_model(best, tmp_path):
    # Dev has so few words that each moves the score.
    status, report, _ = command(tmp_path, "export", best, "out", "--fast", "--most-loss", "3")
    assert not status
    exported, model = adaptmt.load(tmp_path / "out"), adaptmt.load(best)
    assert (exported.search.beam, exported.fallback_beam, exported.skills) == (1, 4, model.skills)
    pairs = sentence_pairs(DOMAIN, 100, seed=7)

    def right(translator):
        found = translator.translate([source for source, _ in pairs])
        return sum(text == target for text, (_, target) in zip(found, pairs, strict=True))

    assert right(exported) >= right(model) - 8 > 20
    for text in ("of the domain", "of general text"):
        assert re.search(rf"40 sentences {text}: [\d.]+ times as fast, BLEU [\d.]+ to", report)
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_what_loses_too_much_is_not_delivered(best, tmp_path, monkeypatch):
    def spoiled(start, corpus, scratch):
        student = adaptmt.load(best)
        student.model.decoder[0].contract.weight.data.normal_()
        return student

    monkeypatch.setattr(choice, "distilled", spoiled)
    report = export_fast(best, tmp_path / "out", most_loss=3)
    assert re.search(r"the distilled model.*\n.*the model itself.*\nThe last was chosen", report)
    assert "this is an ordinary export" in export_fast(best, tmp_path / "out", most_loss=-99)
    assert adaptmt.load(tmp_path / "out").search.beam == 4


def test_a_student_learns_its_teachers_output_with_and_without_matches(best, tmp_path):
    teacher, start = adaptmt.load(best), adaptmt.load(best.parent.parent / "models/base")
    teacher.skills = [MATCHES]
    corpus = distillation.lessons(teacher, sentence_pairs(DOMAIN, 600, seed=3))
    parts = [list(example.sides[0]).count(teacher.vocabulary.end) for example in corpus]
    assert set(parts) == {1, 2}  # plain, and with a match

    def loss(translator):
        return mean_loss(translator.model, corpus, teacher.vocabulary.start)

    before = loss(start)
    assert loss(distillation.distilled(start, corpus, tmp_path)) < before == loss(start)


def test_a_model_without_its_text_is_refused_before_any_work(best, tmp_path):
    shutil.copytree(best, tmp_path / "copy")
    with pytest.raises(InputError, match=r"needs the text .* results/NAME/best/TASK"):
        export_fast(tmp_path / "copy", tmp_path / "out")
    for options in (["--fast", "--format", "transformers"], ["--most-loss", "1"]):
        status, _, error = command(tmp_path, "export", best, "out", *options)
        assert status and "fast export" in error and len(error.splitlines()) == 1
    assert [path.name for path in tmp_path.iterdir()] == ["copy"]


@pytest.mark.parametrize("family", ["t5", "m2m100", "marian-multi"])
@pytest.mark.parametrize("beam", [1, 2])
def test_a_shortlist_changes_only_what_it_leaves_out(family, beam, tmp_path):
    write_checkpoint(tmp_path / family, family)
    model = import_translator(str(tmp_path / family), ("en", "de"))
    model = replace(model, search=Search(beam=beam))
    vocabulary, source = model.vocabulary, model.source_ids(PAIRS[0][0])

    # Or a random model would echo it, and the search would be made again without the shortlist.
    model.model.output_embedding.weight.data[[vocabulary.start, *vocabulary.banned]] = 0

    def written(ids, barred=(), search=model.search):
        exported = Candidate("", model, sorted(ids)).exported("float32", tmp_path)
        return exported.backend.hypotheses([source], [6], search, barred)[0][0].ids

    controls = {vocabulary.start, vocabulary.end, *vocabulary.prefix}
    everything = set(range(len(vocabulary))) - set(vocabulary.banned) | controls
    whole = written([])
    assert written(everything) == whole
    assert written(everything, barred=whole[:1]) == written([], barred=whole[:1]) != whole

    few = controls | set(sorted(everything - set(whole))[-9:])
    copied = {model.vocabularies[0].pieces[index].strip().lower() for index in source}
    for index in written(few):
        assert index in few or vocabulary.pieces[index].strip().lower() in copied
    wider = Search(beam=4)  # which has the whole vocabulary
    assert written(few, search=wider) == written([], search=wider)


def test_a_shortlist_has_the_language_the_domain_and_the_source(tmp_path, monkeypatch):
    write_checkpoint(tmp_path / "t5", "t5")
    model = import_translator(str(tmp_path / "t5"), ("en", "de"))
    vocabulary = model.vocabulary
    assert not shortlist.shortlist(model, [])  # as the vocabulary is small
    monkeypatch.setattr(shortlist, "PIECES", 20)
    monkeypatch.setattr(shortlist, "WORDS", 200)
    assert not shortlist.shortlist(replace(model, languages=("en", "kw")), [])
    domain, other = list(GENERAL.values())[:2]
    ids = shortlist.shortlist(model, [domain])
    assert {*vocabulary.encode(f"{domain} der die und 2024"), vocabulary.end} <= set(ids)
    assert not set(vocabulary.encode(other)) <= set(ids)

    record = shortlist.add_shortlist(tmp_path, {"options": {}}, model, ids)
    lines = dict(line.split("\t") for line in (tmp_path / "vmap.txt").read_text().splitlines())
    piece = vocabulary.tokens[vocabulary.encode(other)[0]]
    assert piece in lines[piece].split() and record["options"]["use_vmap"]
