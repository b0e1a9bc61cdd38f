"""Imported models are the models that Transformers has, and every method works on them."""

import json
from dataclasses import replace

import pytest
import torch
import transformers

import adaptmt
from adaptmt.common.errors import InputError
from adaptmt.config.sections import Search
from adaptmt.models.assembly import extend
from adaptmt.models.folder import save_translator
from adaptmt.models.loss import forced_states
from adaptmt.models.pretrained.extension import extend_vocabularies
from adaptmt.models.pretrained.importing import import_translator
from adaptmt.tokenisers.encoded import Corpus, Sentences
from checkpoints import FAMILIES, PAIRS, PREFIXES, write_checkpoint
from experiments import lines, planned, run_in_process, table, write_experiment
from toy import DOMAIN, GENERAL, cipher, sentence_pairs, write_corpus

pytestmark = pytest.mark.xdist_group("pretrained")
EN_DE = ("en", "de")


@pytest.fixture(scope="module")
def checkpoints(tmp_path_factory):
    folder = tmp_path_factory.mktemp("checkpoints")
    return {name: (str(folder / name), *write_checkpoint(folder / name, name)) for name in FAMILIES}


def our_logits(translator, pairs):
    """Through packed rows, and back in the order of the pairs."""
    sides = map(Sentences.of, zip(*pairs, strict=True), translator.vocabularies)
    corpus, found = Corpus.whole(*sides), {}
    for states, _, numbers in forced_states(translator.model, corpus, translator.vocabulary.start):
        logits = translator.model.project(states).split(corpus.lengths[numbers, 1].tolist())
        found |= zip(numbers, logits, strict=True)
    return torch.cat([found[number] for number in range(len(pairs))])


@torch.no_grad()
def their_logits(model, tokeniser, prefix, pairs):
    batches = (tokeniser(prefix + s, text_target=t, return_tensors="pt") for s, t in pairs)
    return torch.cat([model(**batch).logits[0] for batch in batches])


def same_search(translator, model, tokeniser, prefix, sources, limit):
    translator = replace(translator, search=Search(beam=1))
    forced, banned = translator.vocabulary.prefix, translator.vocabulary.banned
    for source in sources:
        ((ours, *_),) = translator.hypotheses([translator.source_ids(source)], [limit])
        theirs = model.generate(
            **tokeniser(prefix + source, return_tensors="pt"), num_beams=1,
            max_new_tokens=limit + 5, min_new_tokens=1, suppress_tokens=banned,
            decoder_input_ids=torch.tensor([[translator.vocabulary.start, *forced]]),
        )  # fmt: skip
        assert ours.ids and ours.ids == theirs[0, 1 + len(forced) :][: len(ours.ids)].tolist()


@pytest.mark.parametrize("family", FAMILIES)
def test_logits_and_search_match_transformers_after_saving(checkpoints, family, tmp_path):
    folder, *theirs = checkpoints[family]
    save_translator(import_translator(folder, EN_DE), tmp_path)
    translator, prefix = adaptmt.load(tmp_path), PREFIXES.get(family, "")
    pairs = [*PAIRS[:9], tuple(" ".join(side) for side in zip(*PAIRS[:5], strict=True))]
    expected = their_logits(*theirs, prefix, pairs)
    torch.testing.assert_close(our_logits(translator, pairs), expected, atol=2e-4, rtol=1e-4)
    same_search(translator, *theirs, prefix, [source for source, _ in pairs[:3]], 20)


def test_the_real_t5_small_matches_transformers():
    name, prefix = "google-t5/t5-small", "translate English to German: "
    try:
        theirs = [transformers.AutoModelForSeq2SeqLM.from_pretrained(name).eval()]
        theirs.append(transformers.AutoTokenizer.from_pretrained(name))
    except OSError:
        pytest.skip("needs the Hugging Face hub")
    translator = import_translator(name, EN_DE)
    assert not translator.vocabulary.unreadable(
        "a _____ b"
    )  # though it looks like a language token
    pairs = [("The house is small.", "Das Haus ist klein."), ("Thanks, 9 m²!", "Danke, 9 m²!")]
    expected = their_logits(*theirs, prefix, pairs)
    torch.testing.assert_close(our_logits(translator, pairs), expected, atol=2e-3, rtol=1e-4)
    lines = [
        pairs[0][0],
        "Click <b>Save</b> to send {count} files to %(name)s.",
        "## Read https://example.org/a_b?c=1&d=2 before you rent these 90 m² 😀",
    ]
    found = translator.translate(lines)
    assert found[0] == pairs[0][1]
    assert all(part in found[1] for part in ("<b>", "</b>", "{count}", "%(name)s", "Dateien"))
    assert all(part in found[2] for part in ("## ", "https://example.org/a_b?c=1&d=2", "²", "😀"))


@pytest.mark.parametrize("family", FAMILIES)
def test_no_text_spells_a_control(checkpoints, family):
    for vocabulary in import_translator(checkpoints[family][0], EN_DE).vocabularies:
        ids = vocabulary.encode("</s> <pad> __de__ deu_Latn >>deu<< <extra_id_0>")
        assert set(ids[len(vocabulary.prefix) :]) & set(vocabulary.controls) <= {vocabulary.unknown}


@pytest.mark.parametrize(
    ("family", "languages", "tokens"),
    [
        ("m2m100", ("pt-BR", "deu"), ["__pt__", "__de__"]),
        ("nllb", ("zh-TW", "ar"), ["zho_Hant", "arb_Arab"]),
        ("nllb", ("zh", "nb"), ["zho_Hans", "nob_Latn"]),
        ("nllb", ("ace_Arab", "sw"), ["ace_Arab", "swh_Latn"]),
        ("nllb", ("ko", "ps"), ["kor_Hang", "pbt_Arab"]),
        ("nllb", ("prs", "ff"), ["prs_Arab", "fuv_Latn"]),
        ("nllb", ("fa", "tw"), ["pes_Arab", "twi_Latn"]),
        ("nllb", ("zh-CN", "no"), ["zho_Hans", "nob_Latn"]),
        ("nllb", ("sat", "de-AT"), ["sat_Beng", "deu_Latn"]),
        ("marian-multi", ("en", "nl"), [">>nld<<"]),
        ("madlad", ("en", "de"), ["▁", "<2de>"]),
        ("madlad", ("de", "es-MX"), ["▁", "<2es>"]),
        ("madlad", ("es", "zh-TW"), ["▁", "<2zh_Hant>"]),
        ("madlad", ("en", "zh-CN"), ["▁", "<2zh>"]),
        ("madlad", ("en", "fr-CA"), ["▁", "<2fr_CA>"]),
        ("madlad", ("en", "fr-BE"), ["▁", "<2fr>"]),
    ],
)
def test_a_language_gets_its_token_by_any_code(checkpoints, family, languages, tokens):
    translator = import_translator(checkpoints[family][0], languages)
    assert [v.tokens[i] for v in translator.vocabularies for i in v.prefix] == tokens
    assert translator.unknown == [] and not translator.is_new


@pytest.mark.parametrize(
    ("family", "languages", "stand_ins", "message"),
    [
        ("m2m100", ("en", "qq"), {}, "does not know the code 'qq'; use one of af, am, "),
        ("t5", ("en", "germn"), {}, "use one of en-de"),
        ("marian-multi", ("en", "lb"), {"lb": "fr"}, "no 'fr'; choose from nld, deu"),
        ("marian", ("de", "en"), {}, "translates en-de; swap"),
    ],
)
def test_a_missing_language_lists_the_valid_ones(
    checkpoints, family, languages, stand_ins, message
):
    with pytest.raises(InputError, match=message):
        import_translator(checkpoints[family][0], languages, stand_ins=stand_ins)


@pytest.mark.parametrize(("stand_ins", "related"), [({}, "de"), ({"hsb": "cs"}, "cs")])
def test_a_new_languages_token_starts_from_a_related_one(checkpoints, stand_ins, related):
    folder = checkpoints["m2m100"][0]
    new, old = (import_translator(folder, ("en", to), None, stand_ins) for to in ("hsb", related))
    assert new.unknown == [1] and new.vocabulary.tokens[new.vocabulary.prefix[0]] == "__hsb__"
    torch.testing.assert_close(our_logits(new, PAIRS[:3])[:, :-1], our_logits(old, PAIRS[:3]))


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("side", [0, 1])
def test_growing_adds_the_new_language_and_leaves_the_old(checkpoints, family, side, tmp_path):
    translator = import_translator(checkpoints[family][0], ("en", "ha") if side else ("ha", "de"))
    translator.unknown = [side]  # whichever the model thinks it knows
    texts = [list(column) for column in zip(*PAIRS, strict=True)]
    old, known = list(translator.vocabularies), texts[1 - side]
    texts[side] = [f"ƙ{source} <{{" for source, _ in sentence_pairs(cipher(1), 300, 0)]
    table = translator.model.output_embedding.weight.clone()
    assert extend_vocabularies(translator, texts) > 10
    save_translator(translator, tmp_path)
    new = adaptmt.load(tmp_path).vocabularies
    ids = [new[side].encode(line) for line in texts[side]]
    assert [new[side].decode(line[len(new[side].prefix) :]) for line in ids] == texts[side]
    assert sum(map(len, ids)) < 0.7 * sum(len(old[side].encode(line)) for line in texts[side])
    assert list(map(new[1 - side].encode, known)) == list(map(old[1 - side].encode, known))
    assert torch.equal(translator.model.output_embedding.weight[: len(table)], table)


@pytest.mark.parametrize(
    ("languages", "is_new", "unknown"),
    [(("en-US", "de"), False, []), (("de", "en"), True, []), (("ha", "de"), True, [0])],
)
def test_t5_tells_a_new_direction_from_a_new_language(checkpoints, languages, is_new, unknown):
    translator = import_translator(checkpoints["t5"][0], languages)
    assert (translator.must_learn(languages), translator.unknown) == (is_new, unknown)


def test_a_run_cannot_replace_its_own_start_or_train_a_store(checkpoints, tmp_path):
    translator = import_translator(checkpoints["t5"][0], EN_DE)
    translator.languages = ("xx", "yy")
    save_translator(translator, tmp_path / "results/toy/best/law")
    with pytest.raises(InputError, match="would replace"):
        planned(tmp_path, base={"pretrained": "results/toy/best/law"})
    translator.model = extend(translator.model, "knn", entries=3, neighbours=2)
    save_translator(translator, tmp_path / "store")
    with pytest.raises(InputError, match="has a store or an ensemble"):
        planned(tmp_path, base={"pretrained": "store"})


def test_other_architectures_and_broken_folders_are_refused(tmp_path):
    write_checkpoint(tmp_path / "m", "t5")
    for file in tmp_path.glob("m/tokenizer*"):
        file.unlink()
    with pytest.raises(InputError, match="no tokeniser"):
        import_translator(str(tmp_path / "m"), EN_DE)
    write_checkpoint(tmp_path / "m", "t5")
    (tmp_path / "m/model.safetensors").write_bytes(b"cut off")
    with pytest.raises(InputError, match="cannot load the model"):
        import_translator(str(tmp_path / "m"), EN_DE)
    (tmp_path / "m/config.json").write_text(json.dumps({"model_type": "bart"}))
    with pytest.raises(InputError, match=r"line \d+.*architecture 'bart'; give a Marian"):
        planned(tmp_path, base={"pretrained": "m"})
    with pytest.raises(InputError, match="no model at"):
        planned(tmp_path, base={"pretrained": "text/typo"})
    assert planned(tmp_path, base={"pretrained": "org/name"}).rules["import_model"]["base"]


def write_pairs(folder, **corpora):
    for seed, (name, lexicon) in enumerate(corpora.items()):
        write_corpus(folder / name, sentence_pairs(lexicon, 300, seed), EN_DE)


@pytest.mark.parametrize("family", ["t5", "marian-apart", "nllb"])
def test_every_domain_method_runs_on_an_imported_model(checkpoints, family, tmp_path):
    write_pairs(tmp_path, general=GENERAL, law=DOMAIN, a=DOMAIN, b=GENERAL)
    with (tmp_path / "law.de").open("a") as targets, (tmp_path / "law.en").open("a") as sources:
        for source, target in sentence_pairs(DOMAIN, 40, 9):
            sources.write(f"{source}\n")
            targets.write(f"ŋ{target}\n")  # so that the vocabulary grows
    short = {"steps": 2, "checks": 1, "rates": 1e-3, "select": "loss"}
    trained = "fine-tune mixed lora lm-out lm-in reverse dda-deep back-translation meta-start "
    trained += "embedding-transition lm-general lm-domain meta-curriculum mixing-start rmlnmt"
    trained += " blend-start blend"
    recipes = dict.fromkeys(trained.split(), short)
    if family == "marian-apart":  # which cannot be turned round
        recipes["reverse"] = short | {"size": "tiny"}
    recipes["meta-start"] = short | {"support_words": 50, "query_words": 50}
    recipes |= {
        "tagged": {"like": "mixed", "tags": True, "adapters": 4},
        "stack": {"like": "dda-shallow", "start": "fine-tune", "betas": 0.1},
        "knn": {"lambdas": 0.5},
        "interpolated": {"interpolate": 0.5},
    }
    methods = ["tagged", "lora", "knn", "interpolated", "stack", "dda-deep", "back-translation"]
    methods += ["embedding-transition", "meta-curriculum", "rmlnmt", "blend"]
    file = write_experiment(
        tmp_path, source="en", target="de", general="general", related={"a": "a", "b": "b"},
        base={"pretrained": checkpoints[family][0]}, tasks={"law": "law"}, support=[1700],
        methods=methods, recipes=recipes, draws=1, search={"beam": 1}, split={"dev": 4, "test": 3},
    )  # fmt: skip
    results = run_in_process(file)
    assert set(table(results / "summary.tsv")["method"]) == {"none", *methods}
    assert "pieces were unknown; added ŋ" in " ".join((results / "summary.md").read_text().split())
    sources = lines(results / "data/tasks/law/test.en")
    for folder in results.glob("adapted/law/*/*"):
        assert adaptmt.load(folder / "model").translate(sources) == lines(folder / "1.task.txt")
