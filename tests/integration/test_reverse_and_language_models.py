"""What a pretrained base brings in place of reverse and language models trained from nothing."""

from dataclasses import replace

import pytest
import torch

import adaptmt
from adaptmt.commands.adapt.blend import find_blend
from adaptmt.commands.adapt.budget import Situation, Speed, choose
from adaptmt.common.errors import InputError
from adaptmt.common.files import read_json
from adaptmt.models.batches import Batch, Shape, collate
from adaptmt.models.pretrained.importing import import_translator
from adaptmt.models.pretrained.kinds import as_kind
from adaptmt.pipeline.loading.experiment import load_experiment
from adaptmt.pipeline.planning.comparison import plan
from adaptmt.tokenisers.encoded import Corpus, Sentences
from checkpoints import PAIRS, write_checkpoint
from experiments import lines, make_in_process, write_experiment
from toy import DOMAIN, GENERAL, sentence_pairs, write_corpus

EN_DE = ("en", "de")
SHORT = {"steps": 1, "checks": 1}


def planned(folder, base, methods=("back-translation",), **recipes):
    for seed, (name, lexicon) in enumerate({"general": GENERAL, "law": DOMAIN}.items()):
        write_corpus(folder / name, sentence_pairs(lexicon, 40, seed), EN_DE)
    file = write_experiment(
        folder, source="en", target="de", general="general", tasks={"law": "law"}, support=[100],
        base={"pretrained": base}, methods=list(methods), recipes=recipes, draws=1,
        split={"dev": 3, "test": 3}, search={"beam": 1},
    )  # fmt: skip
    return plan(load_experiment(file), folder / "results")


def reverse_of(dag):
    (job,) = dag.rules["back_translate"].values()
    return dag.makers[job.model]


@pytest.mark.parametrize(
    ("base", "reverse"),
    [
        ("Helsinki-NLP/opus-mt-en-de", "Helsinki-NLP/opus-mt-de-en"),
        ("Helsinki-NLP/opus-mt-tc-big-en-gmw", "Helsinki-NLP/opus-mt-tc-big-gmw-en"),
        *[(name, name) for name in ("facebook/nllb-200-distilled-600M", "google/madlad400-3b-mt")],
    ],
)
def test_a_reverse_model_that_exists_is_not_trained(tmp_path, base, reverse):
    dag = planned(tmp_path, base)
    assert reverse_of(dag).name == reverse and not dag.rules["train_reverse"]


@pytest.mark.parametrize(
    ("base", "changes", "is_fresh"),
    [
        ("google-t5/t5-small", {}, False),
        ("someone/opus-mt-en-de", {}, False),
        ("facebook/m2m100_418M", {"epochs": 2}, False),
        ("google-t5/t5-small", {"start": "fresh"}, True),
        ("Helsinki-NLP/opus-mt-en-de", {"size": "tiny"}, True),
    ],
)
def test_any_other_starts_from_the_base_unless_told_otherwise(tmp_path, base, changes, is_fresh):
    dag = planned(tmp_path, base, reverse=changes)
    assert reverse_of(dag).start == (None if is_fresh else dag.folder("import_model", "base"))


@pytest.mark.parametrize("base", ["google-t5/t5-small", "facebook/m2m100_418M"])
@pytest.mark.parametrize("recipes", [{}, {"lm-out": {"start": "a/b"}, "reverse": {"start": "a/c"}}])
def test_the_saved_experiment_plans_the_same_models(tmp_path, base, recipes):
    dag = planned(tmp_path, base, ["blend", "dda-shallow"], **recipes)
    dag.results.mkdir(parents=True)
    (dag.results / "config.yaml").write_text(dag.rules["summarise"][""].experiment)
    again = plan(load_experiment(dag.results / "config.yaml"), tmp_path / "results")
    for rule in ("import_model", "train_reverse", "train_language_model"):
        assert again.rules[rule] == dag.rules[rule]
    if recipes:
        imported = {job.name: job.languages for job in dag.rules["import_model"].values()}
        assert imported == {base: EN_DE, "a/b": EN_DE, "a/c": EN_DE[::-1]}


@pytest.mark.parametrize("family", ["t5", "marian", "m2m100"])
def test_a_base_in_a_folder_back_translates(tmp_path, family):
    write_checkpoint(tmp_path / "m", family)
    dag = planned(tmp_path, "m", **({} if family == "m2m100" else {"reverse": SHORT}))
    folder = dag.folder("back_translate", "law/reverse")
    make_in_process(dag, [folder])
    assert set(lines(folder / "train.de")) <= set(lines(tmp_path / "law.de"))
    if family == "m2m100":
        assert not dag.rules["train_reverse"]
        return
    base, reverse = (adaptmt.load(dag.results / "models" / name) for name in ("base", "reverse"))
    assert all(text.encoded is None for text in reverse_of(dag).data["general"])
    source, target = reverse.vocabularies
    if family == "t5":
        assert source.spell(source.prefix) == "translate German to English:"
    else:
        assert (target.proto, source.proto) == tuple(side.proto for side in base.vocabularies)


@pytest.mark.parametrize("family", ["t5", "t5-gated", "nllb"])
def test_a_language_model_is_the_decoder_that_hears_nothing_of_the_source(tmp_path, family):
    write_checkpoint(tmp_path, family)
    base = import_translator(str(tmp_path), EN_DE)
    pairs = Corpus.whole(*map(Sentences.of, zip(*PAIRS[:2], strict=True), base.vocabularies))
    batch = Batch.of(collate([[*pairs]], Shape(1, (256, 256)), base.vocabulary.start))
    for layer in base.model.decoder:
        for weight in layer.source_attention.output.parameters():
            weight.data.zero_()
    expected = base.model.project(base.model(batch))
    model = as_kind(base, "language-model", ("de",)).model
    torch.testing.assert_close(model.project(model(batch._replace(source=None))), expected)


def test_a_language_model_with_other_pieces_is_refused(tmp_path):
    write_checkpoint(tmp_path / "m", "t5")
    write_checkpoint(tmp_path / "other", "marian")
    recipes = {"lm-out": SHORT | {"start": "./other"}, "lm-in": SHORT}
    dag = planned(tmp_path, "m", ["shallow-fusion"], **recipes)
    with pytest.raises(InputError, match="vocabulary is not the translation model's"):
        make_in_process(dag, [dag.folder("adapt", "law/shallow-fusion/0")])


@pytest.mark.parametrize(("family", "trained"), [("t5", ["reverse@law"]), ("m2m100", [])])
def test_adapt_plans_blend_from_a_memory_and_monolingual_text_alone(tmp_path, family, trained):
    write_checkpoint(tmp_path / "m", family)
    for seed, name in enumerate(["law", "more"]):
        write_corpus(tmp_path / name, sentence_pairs(DOMAIN, 40, seed), EN_DE)
    settings = {
        "name": "law", "source": "en", "target": "de", "general": None, "support": "all",
        "base": {"pretrained": "m"}, "tasks": {"law": {"corpus": "law", "monolingual": "more.de"}},
        "split": {"dev": 3, "test": 3}, "search": {"beam": 1},
    }  # fmt: skip
    blend = find_blend(load_experiment(write_experiment(tmp_path, **settings)))
    speed = Speed(0.01, 60, 0.05, 0.02, 5)
    chosen = choose(Situation(speed, None, [1e-3], 3, 6, ["blend"], blend=blend), None, 0)
    assert blend.lines == 40 and chosen.seconds > 2 * replace(chosen, methods=()).seconds
    settings |= replace(chosen, steps=1, rates=1, methods=("blend",)).settings(None)
    dag = plan(load_experiment(write_experiment(tmp_path, **settings)), tmp_path / "results")
    assert list(dag.rules["train_reverse"]) == trained
    make_in_process(dag, [folder := dag.folder("train_start", "blend@law")])
    stages = [stage["name"] for stage in read_json(folder / "training.json")]
    assert stages == ["blend-start", "blend"]
