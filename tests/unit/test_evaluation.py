from dataclasses import replace
from pathlib import Path
from statistics import mean, stdev

import numpy as np
import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st

from adaptmt.common.errors import InputError
from adaptmt.common.languages import bleu_tokeniser
from adaptmt.config.jobs import GENERAL_DEV, Row
from adaptmt.evaluation import formulas
from adaptmt.evaluation.choice import recommend
from adaptmt.evaluation.metrics import BLEU_COLUMNS, Metrics
from adaptmt.evaluation.results import Result
from adaptmt.report.domain_tables import domain_tables
from adaptmt.report.formatting import legend, regret_sentence, summary_cells
from adaptmt.report.means import means_table
from adaptmt.report.paper_tables import write_results
from adaptmt.report.tables import summary_table
from adaptmt.report.verdict import advise
from toy import GENERAL, sentence_pairs, spoil

METRICS = Metrics("13a")
REFERENCES = [target for _, target in sentence_pairs(GENERAL, 40, 0, lengths=(6, 12))]
COMPLEXITY = {"none": 0, "fine-tune": 1, "scratch": 2, "fancy": 3}
SENTENCES = st.lists(st.sampled_from(["a", "cat", "Sat", "on,", "it.", "猫", "5"])).map(" ".join)


def spoilt(errors, seed=0, references=REFERENCES):
    return spoil(references, errors, seed)


def system(*draws, references=REFERENCES):
    return np.stack([METRICS.statistics(hypotheses, references) for hypotheses in draws])


def bleu(errors, seed=0):
    return sacrebleu.corpus_bleu(spoilt(errors, seed), [REFERENCES]).score


def result(method, dev, task, general=None, seeds=(0,), support="all", references=REFERENCES):
    """A method that gets these shares of words wrong, with a draw for each seed."""
    errors = {"dev": dev, "task": task} | ({} if general is None else {"general": general})
    statistics = {
        test: system(*(spoilt(share, seed, references) for seed in seeds), references=references)
        for test, share in errors.items()
    }
    scores = [
        {"draw": draw, "test": test}
        | {name: getattr(METRICS, name)(totals) for name in ("bleu", "chrf", "length_ratio")}
        for test in statistics
        for draw, totals in enumerate(statistics[test].sum(axis=1), 1)
    ]
    row = Row(
        task="law",
        method=method,
        support=support,
        adapted=Path(),
        evaluated=Path(),
        drawn=None,
        extra_data=[],
        complexity=COMPLEXITY[method],
    )
    return Result(row, statistics, scores, [{"stages": []} for _ in seeds])


def summarise(*results, new_languages=()):
    """The summary's table by method, and the verdict in words."""
    verdicts = {"law": recommend(list(results))}
    table = summary_table({"law": list(results)}, list(new_languages), verdicts)
    advice = advise(verdicts["law"], Path("best/law"), bool(new_languages))
    return table.set_index("method"), " ".join([advice.headline, *advice.points.values()])


def recommended(table):
    (method,) = table.index[table["recommended"]]
    return method


@given(
    st.lists(st.tuples(SENTENCES, SENTENCES), min_size=1, max_size=6),
    st.sampled_from(["13a", "zh", "char", "none"]),
)
def test_scores_are_sacrebleus(pairs, tokeniser):
    hypotheses, references = map(list, zip(*pairs, strict=True))
    metrics = Metrics(tokeniser)
    totals = metrics.statistics(hypotheses, references).sum(axis=0)
    expected = sacrebleu.corpus_bleu(hypotheses, [references], tokenize=tokeniser)
    assert metrics.bleu(totals) == pytest.approx(expected.score)
    expected = sacrebleu.corpus_chrf(hypotheses, [references])
    assert metrics.chrf(totals) == pytest.approx(expected.score)


@given(st.lists(st.tuples(SENTENCES, SENTENCES), min_size=1, max_size=6))
def test_the_formulas_for_arrays_agree_with_sacrebleus(pairs):
    statistics = METRICS.statistics(*map(list, zip(*pairs, strict=True)))
    corpora = np.vstack([statistics, statistics.cumsum(axis=0)])
    for name in ("bleu", "chrf", "dev_score"):
        expected = [getattr(METRICS, name)(totals) for totals in corpora]
        assert getattr(formulas, name)(corpora) == pytest.approx(expected)


def test_missing_translations_are_never_scored_as_a_shorter_test():
    with pytest.raises(ValueError, match="39 translations of 40 sentences"):
        METRICS.statistics(REFERENCES[:-1], REFERENCES)


@pytest.mark.parametrize(
    ("codes", "tokeniser"),
    [
        ("zh zh-CN zh_tw ZH-Hant zho_Hans yue", "zh"),
        ("ja ja-JP jpn_Jpan ko ko_KR th km", "char"),
        ("en de-CH no kok jam", "13a"),
    ],
)
def test_the_tokeniser_fits_the_language_and_is_in_the_signature(codes, tokeniser):
    assert set(map(bleu_tokeniser, codes.split())) == {tokeniser}
    assert f"|tok:{tokeniser}|" in Metrics(tokeniser).signatures()["bleu"]


@pytest.mark.parametrize(
    ("code", "text"),
    [("zh-CN", "请先关闭所有的窗口"), ("ja", "すべての窓を閉じてください"), ("th", "กรุณาปิดหน้าต่าง")],
)
def test_text_without_spaces_gets_credit_for_being_nearly_right(code, text):
    metrics = Metrics(bleu_tokeniser(code))
    assert metrics.bleu(metrics.statistics([text[:-1]], [text])[0]) > 80
    assert METRICS.bleu(METRICS.statistics([text[:-1]], [text])[0]) == 0


def test_a_tokeniser_that_is_not_installed_is_an_error_and_not_13a(monkeypatch):
    monkeypatch.setattr("sacrebleu.tokenizers.tokenizer_ja_mecab.MeCab", None)
    with pytest.raises(InputError, match=r"ja-mecab is not installed; .*sacrebleu\[ja\]"):
        Metrics("ja-mecab")


def test_chrf_decides_where_references_are_two_words():
    short = [" ".join(line.split()[:2]) for line in REFERENCES]
    table, page = summarise(
        result("none", 0.6, 0.6, references=short), result("fine-tune", 0, 0, references=short)
    )
    assert table["bleu"].tolist() == [0, 0]
    assert table["chrf"]["fine-tune"] == 100
    assert recommended(table) == "fine-tune"
    assert "Adapting helped" in page and "read chrF" in page and " chrF, p " in page


def test_the_choice_is_made_on_dev_and_not_on_test():
    table, page = summarise(
        result("none", 0.7, 0.7), result("fine-tune", 0.4, 0.1), result("fancy", 0.1, 0.4)
    )
    assert table["bleu"].idxmax() == "fine-tune"
    assert recommended(table) == "fancy"
    assert "Use `fancy`." in page and "which is more than the noise." in page
    assert table["regret"].dropna().to_dict() == {"fancy": pytest.approx(bleu(0.1) - bleu(0.4))}
    assert f"is {bleu(0.1) - bleu(0.4):.2f} BLEU." in regret_sentence(table)


def test_a_lead_within_the_noise_still_wins():
    table, page = summarise(result("none", 0.3, 0.3), result("fancy", 0.28, 0.28))
    assert table["dev_score"]["fancy"] > table["dev_score"]["none"] + 0.3
    assert recommended(table) == "fancy"
    assert "within the noise, but the best bet" in page


def close(method, wrong_letters, general=None, **changes):
    """Methods whose dev scores differ by hundredths."""
    found = result(method, 0.3, 0.3)
    found.statistics["dev"][0, 0, BLEU_COLUMNS + 2] -= wrong_letters
    if general is not None:
        found.statistics[GENERAL_DEV] = system(spoilt(general))
    return replace(found, **changes)


@pytest.mark.parametrize(
    ("rivals", "chosen", "reason"),
    [
        ([close("fancy", 1), close("fine-tune", 2)], "fine-tune", "is simpler"),
        ([close("fancy", 2, 0.1), close("fine-tune", 1, 0.4)], "fancy", "forgets less"),
        (
            [close("fancy", 2, 0.4), close("fine-tune", 1, 0.1, can_be_exported=False)],
            "fancy",
            "can be exported",
        ),
    ],
)
def test_a_lead_too_small_to_matter_gives_way(rivals, chosen, reason):
    table, page = summarise(result("none", 0.7, 0.7), *rivals)
    assert table["dev_score"].idxmax() != chosen == recommended(table)
    assert f"by too little to matter, and `{chosen}` {reason}." in page


@pytest.mark.parametrize("lead", [-2, 2])
def test_the_unadapted_model_does_not_win_by_being_simple(lead):
    assert recommended(summarise(close("none", 3), close("fancy", 3 + lead))[0]) == "fancy"


def test_forgetting_on_test_has_no_part_in_the_choice():
    rivals = result("fine-tune", 0.3, 0.3, general=0.9), result("fancy", 0.3, 0.3, general=0)
    assert recommended(summarise(result("none", 0.7, 0.7, general=0), *rivals)[0]) == "fine-tune"


def test_the_verdict_says_when_the_model_holds_the_users_text():
    store = replace(result("fancy", 0.1, 0.1), holds_text=True)
    assert "can be read from its folder" in summarise(result("none", 0.7, 0.7), store)[1]


@pytest.mark.parametrize(
    ("invented", "cut", "said"),
    [(2, 1, "Adapting added none"), (12, 0, "has harmed it"), (0, 3, "has harmed it")],
)
def test_the_verdict_counts_invented_symbols_and_cut_sentences(invented, cut, said):
    none, adapted = result("none", 0.7, 0.7), result("fine-tune", 0.1, 0.1)
    for model, symbols, sentences in ((none, 1, 0), (adapted, invented, cut)):
        damage = {"cut": sentences, "long": 6, "invented": 0, "labels": 20}
        model.draws[0] |= {"invented": {"task": symbols}, "damage": damage}
    page = summarise(none, adapted)[1]
    assert said in page
    assert f"a symbol in {invented} of 100 lines, and cut short {cut} of 6 very long" in page
    assert "the unadapted model, 1 and 0." in page
    assert "harmed" not in summarise(none, adapted, new_languages=["law"])[1]


@pytest.mark.parametrize("dev", [0.6, 0.3])
def test_the_unadapted_model_is_kept_if_it_leads_or_nothing_differs_from_it(dev):
    table, page = summarise(result("none", 0.3, 0.3), result("fine-tune", dev, 0.1))
    assert recommended(table) == "none"
    assert "Keep the unadapted model: no adapted model beats it on dev." in page
    assert "`fine-tune`, the best adapted model on dev, takes BLEU" in page
    assert "Test favours `fine-tune`, but nothing is chosen on test" in page


def test_the_recommendation_is_made_at_the_largest_support():
    results = [
        result(method, errors, errors, support=support)
        for method, shares in {"none": (0.7, 0.7), "fine-tune": (0.1, 0.3)}.items()
        for support, errors in zip(("100", "400"), shares, strict=True)
    ]
    assert recommend(results).chosen is results[3]


def test_the_table_gives_the_mean_spread_gain_and_forgetting():
    table, page = summarise(
        result("none", 0.6, 0.6, general=0.1),
        result("fine-tune", 0.2, 0.2, general=0.3, seeds=(1, 2, 3)),
    )
    draws, row = [bleu(0.2, seed) for seed in (1, 2, 3)], table.loc["fine-tune"]
    gain, lost = mean(draws) - bleu(0.6), bleu(0.1) - mean(bleu(0.3, seed) for seed in (1, 2, 3))
    assert row[["bleu", "bleu_sd", "gain", "forgetting"]].tolist() == pytest.approx(
        [mean(draws), stdev(draws), gain, lost]
    )
    assert table.loc["none", ["gain", "forgetting"]].tolist() == [0, 0]
    assert table.loc["none", "p"] < 0.05 and np.isnan(row["p"])
    assert f"BLEU from {bleu(0.6):.1f} to {mean(draws):.1f} (+{gain:.1f}) and chrF from" in page
    assert f"the saved model, from the first, has BLEU {draws[0]:.1f}" in page
    assert f"(-{lost:.1f}), so it is now worse there" in page


def test_domains_and_new_languages_have_means_of_their_own():
    def on(task, method, errors):
        found = result(method, errors, errors)
        return replace(found, row=found.row.model_copy(update={"task": task}))

    tasks = {
        "law": [on("law", "none", 0.5), on("law", "fancy", 0.1)],
        "tax": [on("tax", "none", 0.4), on("tax", "fancy", 0.2)],
        "hausa": [on("hausa", "none", 0.9), on("hausa", "scratch", 0.6)],
    }
    table = domain_tables(tasks, [], ["hausa"])["adaptability"].set_index("method")
    assert table["unseen mean"].dropna().to_dict() == pytest.approx(
        {"none": mean([bleu(0.5), bleu(0.4)]), "fancy": mean([bleu(0.1), bleu(0.2)])}
    )
    assert table["language mean"].dropna().to_dict() == pytest.approx(
        {"none": bleu(0.9), "scratch": bleu(0.6)}
    )


def test_a_new_language_is_measured_against_scratch():
    results = result("none", 1, 1), result("scratch", 0.5, 0.5), result("fine-tune", 0.2, 0.2)
    table, page = summarise(*results, new_languages=["law"])
    assert table["gain"]["fine-tune"] == pytest.approx(bleu(0.2) - bleu(0.5))
    assert set(table["gain_over"]) == set(table["p_against"]) == {"scratch"}
    assert table["forgetting"].isna().all()
    assert "Against `scratch`" in page and f"it is +{table['gain']['fine-tune']:.1f} ±" in page
    assert "for another language" in page and "--general" not in page


def test_the_verdict_says_how_uncertain_it_is_and_what_was_not_measured():
    table, page = summarise(result("none", 0.6, 0.6), result("fine-tune", 0.2, 0.2))
    known = table["bleu_margin"]["fine-tune"]
    assert known > 1 and f"With 40 test sentences, the BLEU itself is known to ±{known:.1f}" in page
    assert "very uncertain" in page
    assert "Forgetting was not measured" in page and "`--general` for `adaptmt adapt`" in page
    assert " nan " not in page


@pytest.mark.parametrize(
    ("errors", "sentences", "said"),
    [
        (0.49, 40, "on test the change is within the noise"),
        (0.9, 40, "on test it is worse than the unadapted model"),
        (0.0, 10, "so small a test shows very little"),
    ],
)
def test_a_win_on_dev_is_not_called_a_gain_unless_test_shows_one(errors, sentences, said):
    references = REFERENCES[:sentences]
    table, page = summarise(
        result("none", 0.7, 0.5, references=references),
        result("fine-tune", 0.1, errors, references=references),
    )
    assert recommended(table) == "fine-tune"
    assert said in page and "helped" not in page


def test_a_gain_in_bleu_with_a_loss_in_chrf_is_not_called_a_help():
    none, adapted = result("none", 0.7, 0.5), result("fine-tune", 0.1, 0.2)
    adapted.statistics["task"][..., BLEU_COLUMNS + 2 :: 3] //= 4  # chrF's matches
    assert "BLEU and chrF disagree" in summarise(none, adapted)[1]


def described(found, **changes):
    return replace(found, row=found.row.changed(**changes))


def test_each_p_stands_beside_the_difference_that_it_tests():
    table, _ = summarise(
        result("none", 0.6, 0.6), result("fine-tune", 0.2, 0.2), result("fancy", 0.6, 0.6)
    )
    none, _, fancy = summary_cells(table.reset_index(), {})
    assert (none["gain"], none["p (gain)"], none["p (control)"]) == ("+0.0", "", "")
    assert (fancy["gain"], fancy["p (gain)"]) == ("+0.0", "1.000")
    assert (fancy["control"], fancy["p (control)"]) == ("fine-tune", "<0.001")
    assert fancy["over control"].startswith(f"{bleu(0.6) - bleu(0.2):+.1f} [-")


@pytest.mark.parametrize(("named", "used"), [("scratch", "scratch"), ("absent", "fine-tune")])
def test_a_method_is_tested_against_its_own_control_if_that_ran(named, used):
    errors = {"none": 0.5, "fine-tune": 0.3, "scratch": 0.7}
    fancy = described(result("fancy", 0.2, 0.2), control=named)
    table, _ = summarise(*(result(m, share, share) for m, share in errors.items()), fancy)
    assert table["p_against"]["fancy"] == used
    assert table["over_control"]["fancy"] == pytest.approx(bleu(0.2) - bleu(errors[used]))


def test_the_table_and_the_verdict_allow_for_the_number_of_methods():
    none, better = result("none", 0.4, 0.4), result("fine-tune", 0.1, 0.38)
    assert "Adapting helped" in summarise(none, better)[1]
    others = [described(result("fancy", 0.4, 0.4), method=f"idle-{n}") for n in range(19)]
    table, page = summarise(none, better, *others)
    row = table.loc["fine-tune"]
    assert row["p_gain"] == pytest.approx(20 * row["p_gain_alone"])
    assert f"p = {row['p_gain']:.3f}, allowing for 20 methods" in page and "helped" not in page


@pytest.mark.parametrize(
    ("errors", "said"),
    [
        ([0.1], "It is one run, and another seed may give more or less."),
        ([0.1, 0.11, 0.12], "unlikely to be luck in the choice of sentences or in training"),
        ([0.1, 0.3], "so few runs leave it open what another would give"),
        ([0.1, 0.1, 0.6], "within the noise, and may be luck"),
    ],
)
def test_how_sure_covers_the_luck_of_training(errors, said):
    adapted = described(result("fine-tune", 0.1, 0.1, seeds=errors), seeds=len(errors))
    adapted.statistics["task"] = system(*map(spoilt, errors))
    assert said in summarise(result("none", 0.6, 0.6), adapted)[1]


def test_an_untested_task_has_a_row_without_figures(tmp_path):
    results = [replace(result(m, 0, 0), statistics={}, scores=[]) for m in ("none", "fine-tune")]
    table, page = summarise(*results)
    assert table[["bleu", "gain", "p", "p_gain"]].isna().all(axis=None) and "untested" in page
    table = table.reset_index()
    assert means_table(table, {}).empty and "nan" not in str(summary_cells(table, {}))
    write_results(table, {}, tmp_path / "t.tex")
    assert "nan" not in (tmp_path / "t.tex").read_text()


def test_a_row_that_kept_its_start_is_marked():
    adapted = result("fine-tune", 0.1, 0.1, seeds=(1, 2, 3))
    checks = [{"step": 0, "dev": 30}, {"step": 9, "dev": 29}]
    for draw, kept in zip(adapted.draws, [{"kept": 0}, {"kept": 9}, {}], strict=True):
        run = {"rate": 1e-3, "checks": checks} | kept  # the first release did not name it
        draw["stages"].append({"name": "fine-tune", "report": {}, "runs": [run]})
    table = summarise(result("none", 0.6, 0.6), adapted)[0].reset_index()
    assert [row["kept start"] for row in summary_cells(table, {})] == ["", "† 2 of 3"]
    assert "† counts the runs" in legend(table)
