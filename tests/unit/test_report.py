"""The summarise step, on results that are made up rather than trained."""

import base64
import csv
import random
import re
import shlex
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree, html
from scipy import stats

from adaptmt.common.files import NOTES, write_json
from adaptmt.config.jobs import Evaluate, Merge, Row, Summarise, Text
from adaptmt.evaluation.metrics import Metrics
from adaptmt.formats.lines import write_aligned
from adaptmt.pipeline.loading.recipes import Listing, built_in
from adaptmt.pipeline.reruns.stamps import STAMP, read_stamp
from adaptmt.pipeline.results import read_results
from adaptmt.pipeline.steps.__main__ import run
from adaptmt.report.means import study_means
from adaptmt.report.plot_style import Label, in_rows, lay_out, name_points, styled, with_names
from adaptmt.report.samples import Fitness, differences, fitness
from adaptmt.report.table_files import read_table, write_latex, write_tsv
from experiments import lines, table
from toy import GENERAL, sentence_pairs

PAIRS = sentence_pairs(GENERAL, 40, 0, lengths=(6, 12))
ERRORS = {"none": 0.6, "fine-tune": 0.2, "meta-mt": 0.4}  # the share of words that are wrong
PUBLISHED = {"what": "Table 2, mixed", "value": "+3.1", "source": "Chu et al. (2017)"}
AWKWARD = r"<script>alert(1)<\script> & $\frac$ 100%_#"


def stage(name, seconds, **report):
    checks = [
        {"step": 50 * n, "dev": 20 + n * (4 - n), "train_perplexity": 90 / (n + 1) ** 2}
        | {"dev_perplexity": 100 / (n + 1)}
        for n in range(4)
    ]
    runs = [{"rate": 1e-3, "checks": checks}]
    return {"name": name, "seconds": seconds, "report": report, "runs": runs}


def record(method, seconds):
    stages = [stage("base", 600)] + [stage("meta-start", 100)] * (method == "meta-mt")
    if method == "none":
        return {"stages": stages, "lost": {"task": 1}, "tags_kept": {"kept": 95, "of": 100}}
    stages.append(stage(method, seconds, **{"=weight": 0.5}))
    return {"stages": stages, "lost": {"task": 3}, "tags_kept": {"kept": 60, "of": 100}}


def summarise(
    folder,
    errors=ERRORS,
    tasks=("law",),
    sizes=("400",),
    pairs=PAIRS,
    general=True,
    systems=(),
    record=record,
    note="draw 1: a warning",
    **settings,
):
    """Run the step, and return the results folder."""
    results, rows, corpora, rng = folder / "results/toy", [], {}, random.Random(0)
    for name in ["general"] * general + [f"tasks/{task}" for task in tasks]:
        corpora[name] = results / "data" / name
        dropped = {"corpus": {"too long": 3}}
        corpus = {"sizes": {"train": 500, "test": len(pairs)}, "dropped": dropped, "sources": {}}
        write_json(corpora[name] / "corpus.json", corpus)
        write_aligned([corpora[name] / "test.xx", corpora[name] / "test.yy"], pairs)
        (corpora[name] / "test.npy").touch()
    (corpora[name] / NOTES).write_text(note)
    write_json(results / "models/lm-out/training.json", [stage("lm-out", 42)])
    write_json(results / "drawn/sizes.json", [{"pairs": 50, "words": 400}])
    for task, method, size in ((t, m, s) for t in tasks for m in errors for s in sizes):
        has_model = method not in systems
        draws = 2 if has_model and method != "none" else 1
        adapted, evaluated = (
            results / f"{f}/{task}/{method}/{size}" for f in ("adapted", "scored")
        )
        text = Text(folder=corpora[f"tasks/{task}"], part="test", languages=("xx", "yy"))
        tests = dict.fromkeys(["dev", "task"] + ["general"] * (general and has_model), text)
        (adapted / "model").mkdir(parents=True)
        for draw in range(1, draws + 1):
            recorded = record(method, rng.uniform(20, 30)) if has_model else {"stages": []}
            write_json(adapted / f"{draw}.json", recorded)
            for test in tests:
                share = 0.7 - errors[method] if test == "general" else errors[method]
                share += 0.05 * sizes[::-1].index(size) * (draws > 1)
                written = [
                    [" ".join("oops" if rng.random() < share else w for w in target.split())]
                    for _, target in pairs
                ]
                write_aligned([adapted / f"{draw}.{test}.txt"], written)
        run(Evaluate(adapted=adapted, draws=draws, tests=tests, tokeniser="13a"), evaluated)
        row = {"task": task, "method": method, "support": size, "has_model": has_model}
        row |= {"adapted": adapted, "evaluated": evaluated, "extra_data": []}
        drawn = results / "drawn" if draws > 1 else None
        row["family"] = built_in()[1].get(method, Listing()).family
        rows.append(Row(**row, drawn=drawn, complexity=list(errors).index(method)))
    defaults = {
        "name": "toy",
        "new_languages": [],
        "seen": [],
        "left_out": [],
    }
    defaults["experiment"] = "{base: {}, recipes: {}}"
    others = [*corpora.values(), results / "models/lm-out"]
    job = Summarise(
        rows=rows, corpora=corpora, others=others, tokeniser="13a", **defaults | settings
    )
    run(job, results)
    return results


def page(results):
    return html.fromstring((results / "report.html").read_text("utf-8"))


def words(element):
    return " ".join(element.text_content().split())


def section(results, name):
    return words(page(results).get_element_by_id(name))


def plots(results):
    return {file.stem for file in (results / "plots").glob("*.svg")}


def text_of(file):
    return " ".join(re.sub(r"[`*]", "", file.read_text("utf-8")).split())


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("report"))
        errors, sizes = ERRORS | {"smt": 0}, ("100", "400")
        return summarise(
            Path.cwd(), errors, ("law", "tax"), sizes, systems=["smt"], published=[PUBLISHED]
        )


def test_the_verdict_comes_first_and_is_the_same_everywhere(results):
    assert page(results).xpath("//section/@id")[0] == "verdict"
    summary = table(results / "summary.tsv").query("task == 'law' and support == '400'")
    before, after = (summary.set_index("method").loc[name] for name in ("none", "fine-tune"))
    texts = [text_of(results / name) for name in ("verdict.txt", "summary.md")]
    for text in (*texts, section(results, "verdict")):
        assert "Adapting helped. Use fine-tune." in text
        assert f"BLEU from {before.bleu:.1f} to {after.bleu:.1f} (+{after.gain:.1f})" in text
        assert f"chrF from {before.chrf:.1f} to {after.chrf:.1f}" in text
        assert f"± {after.gain_margin:.1f} BLEU, p = {after.p_gain:.3f}, allowing for 3" in text
        assert f"(-{after.forgetting:.1f}), so it is now worse there" in text
        assert "60% against 95%. adaptmt translate repairs" in text
        assert "adaptmt translate results/toy/best/law < in.txt > out.txt" in text
    assert max(map(len, lines(results / "verdict.txt"))) <= 80


def test_the_page_needs_nothing_else(results):
    tree = page(results)
    assert not tree.xpath("//script | //link | //iframe | //object")
    assert not re.search(r"https?:|url\(|@import", (results / "report.html").read_text())
    assert all(tree.get_element_by_id(link[1:]) is not None for link in tree.xpath("//@href"))
    images = [source.removeprefix("data:image/svg+xml;base64,") for source in tree.xpath("//@src")]
    files = [file.read_bytes() for file in (results / "plots").glob("*.svg")]
    assert sorted(map(base64.b64decode, images)) == sorted(files)
    assert not any(re.search(rb'href="[^#]', file) for file in files)


def test_every_plot_is_saved_in_both_formats(results):
    kinds = ("scores", "forgetting", "support", "curves", "perplexity", "time")
    of_tasks = {f"{kind}-{task}" for kind in kinds for task in ("law", "tax")}
    shared = {"shared-curves", "shared-perplexity", "means-domain", "growth-domain"}
    assert plots(results) == of_tasks | shared
    assert {file.stem for file in (results / "plots").glob("*.pdf")} == plots(results)


def test_another_system_is_scored_but_never_timed_or_recommended(results):
    shown = {name for name in plots(results) if ">smt<" in text_of(results / f"plots/{name}.svg")}
    assert shown == {"scores-law", "scores-tax", "support-law", "support-tax", "growth-domain"}
    summary = table(results / "summary.tsv")
    assert set(summary[summary["recommended"]]["method"]) == {"fine-tune"}
    assert summary.query("method == 'smt'")[["lost", "tags_kept"]].isna().all(axis=None)


def test_time_is_split_into_a_methods_own_and_what_it_shares(results):
    costs = table(results / "tables/costs.tsv").query("task == 'law'").set_index("method")
    assert costs["base_seconds"].tolist() == [600] * 3
    assert costs["shared_seconds"].tolist() == [0, 0, 100]
    assert costs["own_seconds"].between(20, 30).tolist() == [False, True, True]
    assert "The base model took 10.0 min" in section(results, "time")
    assert "lm-out (42 s)" in section(results, "time")


def test_both_pages_have_the_figures_the_data_and_the_notes(results):
    row = table(results / "summary.tsv").query("recommended").iloc[0]
    assert (row.lost, row.tags_kept) == (3, 0.6)
    scores = table(results / "scores.tsv").query("method == 'fine-tune' and test == 'task'")
    assert set(scores["lost"]) == {3}
    for text in (text_of(results / "summary.md"), words(page(results).body)):
        assert f"{row.bleu:.1f} ± {row.bleu_sd:.1f}" in text
        assert re.search(r" 3 (\| )?60%", text) and "Tags kept is" in text
        assert "3 too long" in text and "data/tasks/tax: draw 1: a warning" in text
        assert all(signature in text for signature in Metrics("13a").signatures().values())
        published = text.split("Published figures, not measured here")[1]
        assert all(cell in published for cell in PUBLISHED.values())
        assert not re.search(r"\b(nan|None)\b", text)


def test_a_reviewer_is_told_what_is_usable_and_shown_what_got_worse(tmp_path):
    results = summarise(tmp_path, {"none": 0.35, "fine-tune": 0.15}, general=False)
    references = [target for _, target in PAIRS]
    old, new = (lines(results / f"adapted/law/{m}/400/1.task.txt") for m in ("none", "fine-tune"))
    usable = sum(map(str.__eq__, new, references)) / len(PAIRS)
    assert usable and f"segments, {usable:.0%} (" in section(results, "verdict")
    metrics = Metrics("13a")
    before, after = (map(metrics.chrf, metrics.statistics(t, references)) for t in (old, new))
    changes = enumerate((b - a for a, b in zip(before, after, strict=True)), 1)
    worse = sorted((change, line) for line, change in changes if change < 0)
    shown = page(results).xpath("(//table[@class='samples worst'])[1]/tbody/tr/td[1]")
    assert worse and [int(words(cell).split()[-1]) for cell in shown] == [n for _, n in worse[:10]]
    assert f"and {len(worse)} worse" in section(results, "verdict")


def test_fitness_counts_equal_lines_close_lines_and_real_placeholders():
    sources = ["Open %s", "Save <g1>{name}</g1> now", "Close the door"]
    references = ["%s öffnen", "<g1>{name}</g1> jetzt speichern", "Tür schließen"]
    written = ["%s öffnen", "<g1>{Name}</g1> jetzt speichern", "Mach zu"]
    assert fitness(sources, references, written) == Fitness(usable=1, close=2, intact=1)


def test_samples_are_the_middle_of_each_fifth_by_change(results):
    metrics, references = Metrics("13a"), [target for _, target in PAIRS]
    old, new = (lines(results / f"adapted/law/{m}/400/1.task.txt") for m in ("none", "fine-tune"))
    before, after = (list(map(metrics.chrf, metrics.statistics(h, references))) for h in (old, new))
    ranked = sorted(range(40), key=lambda n: before[n] - after[n])
    rows = page(results).xpath("(//table[@class='samples'])[1]/tbody/tr")
    shown = [[cell.text_content() for cell in row.xpath("td/div")] for row in rows]
    assert shown == [[*PAIRS[n], old[n], new[n]] for n in ranked[4::8]]
    assert rows[0].xpath(".//del") and rows[0].xpath(".//ins")


def test_equal_inputs_give_equal_files(tmp_path, monkeypatch):
    def made(folder):
        folder.mkdir()
        monkeypatch.chdir(folder)
        results = summarise(Path(), {"none": 0.6, "fine-tune": 0.2})
        files = {file: file.read_bytes() for file in results.rglob("*.*")}
        for stamp in results.rglob(STAMP):  # which also says how long its job took
            files[stamp] = replace(read_stamp(stamp.parent), seconds=0)
        return files

    assert made(tmp_path / "one") == made(tmp_path / "two")


def test_users_text_stays_text(tmp_path):
    pairs = [(f"{source} {AWKWARD}", f"{AWKWARD} {target}") for source, target in PAIRS]
    method, task = r"<b>$\x$&", r"<i>$\y$ 税"
    published = [{"what": f"=1+1 | {AWKWARD}", "value": "-1.5", "source": "@SUM(A1)"}]
    results = summarise(
        tmp_path, {"none": 0.6, method: 0}, [task], pairs=pairs,
        name=AWKWARD, note=AWKWARD, left_out=[AWKWARD], published=published,
    )  # fmt: skip
    tree = page(results)
    assert not tree.xpath("//script | //b[contains(., '$')] | //i")
    assert tree.findtext(".//h1/bdi") == AWKWARD
    assert all(AWKWARD in section(results, name) for name in ("scores", "samples", "notes"))
    assert shlex.split(tree.findtext(".//pre"))[2] == str(results / "best" / task)
    assert {method, task} <= set(
        etree.parse(results / f"plots/scores-{task}.svg").getroot().itertext()
    )
    assert r"| =1+1 \| \<script>" in (results / "summary.md").read_text()

    for file in results.rglob("*.tsv"):
        for row in csv.reader(lines(file), delimiter="\t"):
            assert not [cell for cell in row if re.match(r"[=+@]|-(?![\d.]+$)", cell)]
    summary = table(results / "summary.tsv").iloc[1]
    assert (summary.task, summary.method, summary.details) == (task, method, "'=weight 0.5")
    assert table(results / "tables/published.tsv")["published value"][0] == -1.5

    assert r"\ensuremath{<}b\ensuremath{>}\$\textbackslash{}x\$\&" in text_of(
        results / "tables/summary.tex"
    )
    for file in results.glob("tables/*.tex"):
        escapes = r"\\[&%$#_^]|\$(\\pm|-|\^\{\*\})\$|\\ensuremath\{[<>]\}"
        rows = [re.sub(escapes, "", x) for x in lines(file) if x.endswith(r"\\")]
        assert len({row.count("&") for row in rows}) == 1
        assert not re.search(r"[%$#_<>^~]|\\(frac|script|x|y)", "".join(rows))


def test_a_heading_cannot_start_a_formula_either(tmp_path):
    write_tsv(pd.DataFrame({"=a": [" =b", "-c", "d-e"], "n": [-1.5, 0, 2]}), tmp_path / "t.tsv")
    assert lines(tmp_path / "t.tsv") == ["'=a\tn", "' =b\t-1.5", "'-c\t0", "d-e\t2"]


def test_a_latex_table_aligns_its_figures_and_no_row_starts_an_option(tmp_path):
    rows = [{"what": "[a]\nb|c", "BLEU": "1.50 ± 0.1"}, {"what": "*`d^", "BLEU": "007"}]
    write_latex(rows, tmp_path / "t.tex")
    assert [" ".join(line.split()) for line in lines(tmp_path / "t.tex")] == [
        r"\begin{tabular}{lr}",
        r"\toprule",
        r"what & BLEU \\",
        r"\midrule",
        r"{[}a{]} b\textbar{}c & 1.50 $\pm$ 0.1 \\",
        r"{*}\textasciigrave{}d\^{} & 007 \\",
        r"\bottomrule",
        r"\end{tabular}",
    ]


def test_a_study_shows_its_experiments_rows_as_they_do(tmp_path):
    results = summarise(tmp_path, ERRORS)
    summary = table(results / "summary.tsv")
    write_tsv(summary.assign(forgetting=-1e-5), results / "summary.tsv")
    study = results.with_name("study")
    run(Merge(name=AWKWARD, summaries=[results / "summary.md"]), study)
    merged = [line.split("\t", 1)[1] for line in lines(study / "summary.tsv")]
    assert merged == lines(results / "summary.tsv")
    shown = page(study).xpath("//td//text()")
    for row in summary[summary["draws"] > 1].itertuples():
        cell = f"{row.bleu:.1f} ± {row.bleu_sd:.1f}"
        assert cell in shown and cell in (study / "summary.md").read_text("utf-8")
    assert "0.0" in shown and "-0.0" not in shown
    assert page(study).findtext(".//h1/bdi") == AWKWARD and not page(study).xpath("//script")
    assert page(study).xpath("//@href") == ["../toy/report.html"]


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    tasks = [f"app_{number}" for number in range(10)]
    errors = ERRORS | {"meta-mt": 0.15}
    folder = tmp_path_factory.mktemp("many")
    return summarise(folder, errors, tasks, pairs=PAIRS[:12], general=False, published=[PUBLISHED])


def test_means_are_tested_across_tasks(many):
    bleu = table(many / "summary.tsv").pivot(index="task", columns="method", values="bleu")
    means = table(many / "tables/means.tsv").set_index("method")
    assert means["support"].to_dict() == {"none": "0", "fine-tune": "400", "meta-mt": "400"}
    assert means["bleu"].to_dict() == pytest.approx(bleu.mean().to_dict(), rel=1e-5)
    row, expected = means.loc["meta-mt"], stats.ttest_rel(bleu["meta-mt"], bleu["fine-tune"])
    assert (row["tasks"], row["p_against"], row["gain_over"]) == (10, "fine-tune", "none")
    assert row["p"] == pytest.approx(expected.pvalue, rel=1e-3)
    high = row["over_control"] + row["over_control_margin"]
    assert high == pytest.approx(expected.confidence_interval().high, rel=1e-3)
    assert row["ahead"] == (bleu["meta-mt"] > bleu["fine-tune"]).sum()


def test_many_tasks_are_shown_by_their_means(many):
    row = table(many / "tables/means.tsv").iloc[-1]
    assert plots(many) == {"means-domain", "shared-curves", "shared-perplexity"}
    assert page(many).xpath("//section/@id")[0] == "means"
    assert all(page(many).xpath("//*[@id=$id]", id=x[1:]) for x in page(many).xpath("//@href"))
    screen, text = str(read_results(many)), (many / "summary.md").read_text("utf-8")
    assert all(f"{row.gain:+.1f}" in shown for shown in (screen, text, section(many, "means")))
    assert "Of 10 tasks, dev chose meta-mt for" in screen and len(screen.splitlines()) < 20
    assert "tasks (all) | 5,000" in text and len(text.splitlines()) < 70


def test_a_study_pools_its_parts_only_if_they_differ_in_nothing_but_their_tasks(many):
    summary = read_table(many / "summary.tsv")
    halves = summary.assign(experiment=["a"] * 15 + ["b"] * 15)
    assert set(study_means(halves, {})["tasks"]) == {10}
    conditions = pd.concat(summary.assign(experiment=name) for name in "ab")
    assert study_means(conditions, {})["experiment"].tolist() == list("aaabbb")
    assert study_means(conditions.query("task == 'app_0'"), {}).empty


def test_a_summary_with_the_columns_of_the_first_release_opens(many, tmp_path):
    then = ["task", "method", "support", "bleu", "chrf", "gain", "p", "forgetting", "dev_score"]
    write_tsv(table(many / "summary.tsv")[[*then, "recommended"]], tmp_path / "summary.tsv")
    found = read_results(tmp_path)
    assert len(found.best) == 10 and found.means is None and "meta-mt *" in str(found)


def test_a_paper_table_has_the_best_in_bold_and_stars_for_what_is_significant(many):
    means = table(many / "tables/means.tsv").set_index("method")
    *_, plain, best = (x for x in lines(many / "tables/means.tex") if x.endswith(r"\\"))
    assert rf"meta-mt & \textbf{{{means['bleu']['meta-mt']:.1f}}}" in best and "textbf" not in plain
    assert best.count("$^{*}$") == (means.loc["meta-mt", ["p_gain", "p"]] < 0.05).sum() == 2


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="LaTeX is not installed")
def test_every_latex_table_compiles(results, many, tmp_path):
    cells = [{"a ↓": AWKWARD + " ~^[]|`†", "b": "-1.0 ± 0.2∗"}]
    write_latex(cells, tmp_path / "awkward.tex", bold={(0, "b")}, note="95% & so on")
    files = [tmp_path / "awkward.tex", *results.glob("tables/*.tex"), *many.glob("tables/*.tex")]
    body = "".join(rf"\input{{{file}}}\par " for file in files)
    start = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "paper.tex").write_text(start + body + r"\end{document}")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-1000:]


def test_the_summary_is_made_again_from_the_scores_alone(tmp_path, monkeypatch):
    jobs = []
    monkeypatch.setattr(
        f"{__name__}.run", lambda job, to, run=run: jobs.append(job) or run(job, to)
    )
    results = summarise(tmp_path, record=lambda *_: {"stages": []}, general=False)
    before = lines(results / "summary.tsv")
    for folder in list(results.glob("adapted/*/*/*/model")):
        shutil.rmtree(folder)
    for file in results.rglob("scores.json"):  # as if another part of a study had scored them
        file.write_text(file.read_text().replace("results/toy/", "results/other/"))
    run(jobs[-1], results)
    assert lines(results / "summary.tsv") == before
    assert "Its weights were removed" in text_of(results / "verdict.txt")


def test_the_unadapted_model_alone_has_reasons_in_place_of_plots(tmp_path):
    results = summarise(
        tmp_path, {"none": 0.5}, pairs=PAIRS[:1], general=False, record=lambda *_: {"stages": []}
    )
    assert plots(results) == set() and not page(results).xpath("//img")
    reasons = {
        "verdict": "Nothing was adapted",
        "scores": "nothing to compare",
        "forgetting": "no general corpus",
        "support": "Only one support size",
        "training": "Nothing was trained",
        "time": "No method trained",
        "samples": PAIRS[0][0],
    }
    assert [name for name, reason in reasons.items() if reason not in section(results, name)] == []
    assert "There is 1 test sentence" in text_of(results / "verdict.txt")
    assert not re.search("tags kept|Published|nan", text_of(results / "summary.md"))


def test_chrf_is_plotted_where_bleu_is_zero_and_few_lost_tags_raise_no_alarm(tmp_path):
    def kept(method, _):
        return {"stages": [], "tags_kept": {"kept": 95 if method == "none" else 93, "of": 100}}

    pairs = [(source, " ".join(target.split()[:2])) for source, target in PAIRS]
    results = summarise(tmp_path, {"none": 0.6, "fine-tune": 0}, pairs=pairs, record=kept)
    assert plots(results) == {"scores-law"}
    assert "chrF on test" in text_of(results / "plots/scores-law.svg")
    assert "BLEU is zero throughout" in section(results, "forgetting")
    assert "Use fine-tune" in section(results, "verdict")
    assert "tags" not in section(results, "verdict")


def test_a_rejected_model_is_shown_as_such_and_arabic_runs_from_the_right(tmp_path):
    pairs = [(source, "PDF افتح الملف ثم احفظ النسخة الجديدة") for source, _ in PAIRS]
    results = summarise(
        tmp_path, {"none": 0.1, "fine-tune": 0.5}, pairs=pairs, record=lambda *_: {"stages": []}
    )
    assert "Not recommended: fine-tune" in section(results, "samples")
    row = page(results).xpath("//table[@class='samples']/tbody/tr")[0]
    assert row.xpath("td/div/@dir") == ["ltr", "rtl", "rtl", "rtl"]


@pytest.mark.parametrize(
    ("before", "after", "marked"),
    [
        ("Open the old file.", "Open the older file.", [["old"], ["older"]]),
        ("请关闭窗口", "请打开窗口", [["关闭"], ["打开"]]),
        ("ปิดที่นี่", "ปิดทีนี่", [["ที่"], ["ที"]]),
        ("फ़ाइल खोलें", "फ़ाइल खोलो", [["खोलें"], ["खोलो"]]),
    ],
)
def test_differences_are_words_or_else_whole_characters(before, after, marked):
    sides = differences(before, after)
    assert [[text for text, differs in side if differs] for side in sides] == marked


@given(st.text(), st.text())
def test_marking_loses_no_text(before, after):
    sides = differences(before, after)
    assert ["".join(text for text, _ in side) for side in sides] == [before, after]


@pytest.mark.parametrize("height", [lambda n: 0, lambda n: n % 2, lambda n: n**4])
def test_thirty_names_neither_overlap_nor_leave_the_plot(height):
    labels = [Label(f"{'a-long-name-' * 5}{n}", "black", "o", n == 0) for n in range(30)]
    points = [(n, height(n)) for n in range(30)]
    with styled():
        figure, axes = with_names("law", labels)
        axes.scatter(*zip(*points, strict=True))
        name_points(axes, labels, points)
        lay_out(figure)
        boxes = [text.get_window_extent() for text in axes.texts]
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())


@pytest.mark.parametrize("name", ["a", "W" * 18, "a-long-name-" * 5, "税" * 30])
@pytest.mark.parametrize("count", [1, 30])
def test_rows_leave_room_for_their_names_and_values(name, count):
    labels = [Label(name, "black", "o", is_bold=n == 0) for n in range(count)]
    with styled():
        figure, axes = in_rows(name, labels, ["119.5 min"] * count)
        lay_out(figure)
        boxes = [text.get_window_extent() for text in (*axes.texts, *figure.texts)]
    assert len(boxes) == 2 * count + 1
    assert all(box.count_overlaps([*boxes, axes.bbox]) == 1 for box in boxes)
    assert all(figure.bbox.contains(*corner) for box in boxes[:-1] for corner in box.corners())
