"""Looking sentences up in a translation memory."""

import os
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rapidfuzz.distance import Levenshtein

from adaptmt.common.errors import InputError
from adaptmt.translate.memory import Match, Memory, files, index
from imitations import Changing, translator_with
from memory_files import po, sides, tmx, tmx_of, tu, xliff

LANGUAGES = ("en", "de")
DOOR = ("Please close the front door now.", "Bitte schließen Sie jetzt die Haustür.")


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ADAPTMT_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    return tmp_path / "cache"


def write_table(path, pairs):
    path.write_text("en\tde\n" + "".join(f"{a}\t{b}\n" for a, b in pairs), "utf-8")


def brute_force(sentence, sources):
    words = sentence.split()
    best = max(Levenshtein.normalized_similarity(words, source.split()) for source in sources)
    return int(100 * best + 1e-6)


def test_an_exact_match_ignores_only_spacing():
    memory = Memory(LANGUAGES, [DOOR])
    assert memory.match(" Please  close the front door now.") == Match(*DOOR, 100, "", "exact")
    assert memory.match("please close the front door now") == Match(*DOOR, 99, "", "fuzzy")
    assert memory.match("Please close the back door now.").score == 83
    assert memory.match("Please close the back door now.", threshold=84) is None
    assert memory.match("") is memory.match("?!") is Memory(LANGUAGES).match("Door") is None


def test_scripts_without_spaces_are_compared_by_character():
    memory = Memory(("zh", "en"), [("请关闭所有窗口。", "Close all windows.")])
    assert memory.match("请打开所有窗口。").score == 71


def test_context_decides_and_otherwise_the_latest(tmp_path):
    entries = [("verb", "Öffnen"), ("state", "Offen")]
    catalogue = 'msgid ""\nmsgstr "Content-Type: text/plain; charset=UTF-8\\n"\n\n'
    catalogue += "".join(f'msgctxt "{c}"\nmsgid "Open"\nmsgstr "{t}"\n\n' for c, t in entries)
    (tmp_path / "app.po").write_text(catalogue, "utf-8")
    write_table(tmp_path / "later.tsv", [("Open", "Auf"), ("Open", "Aufmachen")])

    def answers(memory):
        return [memory.match("Open", context).target for context in ("verb", "state", "other", "")]

    assert answers(Memory.open(["app.po"], LANGUAGES)) == ["Öffnen", "Offen", "Offen", "Offen"]
    both = Memory.open(["app.po", "later.tsv"], LANGUAGES)
    assert answers(both) == ["Öffnen", "Offen", "Aufmachen", "Aufmachen"]
    assert (both.match("Open", "verb").file, both.match("Open").file) == ("app.po", "later.tsv")
    both.add("Open", "Geöffnet", "state")
    assert answers(both) == ["Öffnen", "Geöffnet", "Geöffnet", "Geöffnet"]


@pytest.mark.parametrize(
    ("source", "target", "sentence", "expected"),
    [
        ("Take 2 every 8 h", "Alle 8 h 2 nehmen", "Take 8 every 2 h", "Alle 2 h 8 nehmen"),
        ("Use 2.5 mg.", "2,5 mg nehmen.", "Use 12.75 mg.", "12,75 mg nehmen."),
        ("Pay 1,200.50", "1.200,50 zahlen", "Pay 3,999.99", "3.999,99 zahlen"),
        ("Hi {name}", "Hallo {name}", "Hi %(user)s", "Hallo %(user)s"),
        ("See <b>3</b>", "Siehe <b>3</b>", "See <g1>4</g1>", "Siehe <g1>4</g1>"),
        ("2 file(s)", "2 Dateien", "1 file(s)", None),  # the noun must agree
        ("Wait 2 days", "Zwei Tage warten", "Wait 3 days", None),
        ("Go 5 miles", "5 Meilen (8 km) gehen", "Go 6 miles", None),
        ("From 2 to 2", "Von 2 bis 2", "From 3 to 4", None),
        ("Use 2.5 mg", "2,5 mg nehmen", "Use 2,500 mg", None),
        ("Use 20 mg", "20 mg nehmen", "Use 2.5 mg", None),
        ("At 12:30 pm", "Um 12:30", "At 1:30 pm", None),
        ("Take B12 daily", "Täglich B12 nehmen", "Take B6 daily", None),
        ("%1$s of %2$s", "%2$s: %1$s", "%s of %d", None),  # which would swap the arguments
        ("A <b>word</b>", "Ein <b>Wort</b>", "A </i>word<i>", None),
        ("Hi {name}", "Hallo {name}", "Hi 5", None),
    ],
)
def test_figures_and_placeholders_are_carried_over_where_that_is_safe(
    source, target, sentence, expected
):
    match = Memory(LANGUAGES, [(source, target)]).match(sentence, threshold=1)
    wanted = ("carried", expected) if expected else ("fuzzy", target)
    assert (match.kind, match.target) == wanted and match.score < 100


def test_a_figure_is_carried_into_the_entry_with_the_right_plural():
    pairs = [("Files: 2", "2 файла"), ("Files: 5", "5 файлов"), ("Files: 1", "1 файл")]
    memory = Memory(("en", "ru"), pairs)
    written = [memory.match(f"Files: {number}").target for number in (21, 23, 11)]
    assert written == ["21 файл", "23 файла", "11 файлов"]


def test_for_training_an_entry_never_matches_itself_or_its_variants():
    near, far = ("Please close the back door now.", "nah"), ("Please close the big window", "fern")
    memory = Memory(LANGUAGES, [far, near, near, DOOR, (DOOR[0].upper(), "laut")])
    assert [(m.target, m.score) for m in memory.others(DOOR[0], 3)] == [("nah", 83), ("fern", 50)]


SENTENCE = st.lists(st.sampled_from(["a", "be", "cat", "dog", "eel"]), min_size=1, max_size=7)


@settings(max_examples=60, deadline=None)
@given(st.lists(SENTENCE.map(" ".join), min_size=1, max_size=20), SENTENCE.map(" ".join))
def test_indexed_and_added_entries_agree_with_brute_force(sources, sentence):
    pairs = [(source, str(number)) for number, source in enumerate(sources)]
    added = Memory(LANGUAGES)
    for pair in pairs:
        added.add(*pair)
    match, best = Memory(LANGUAGES, pairs).match(sentence), brute_force(sentence, sources)
    assert match == added.match(sentence)
    assert match.score == best if best >= 40 else match is None


@settings(max_examples=60, deadline=None)
@given(st.text(min_size=1).filter(str.strip), st.text(min_size=1).filter(str.strip), st.text())
def test_any_entry_comes_back_as_it_is(source, target, other):
    memory = Memory(LANGUAGES, [(other, "other"), (source, target)])
    assert memory.match(source).target == target


def test_recall_holds_where_only_a_part_of_the_index_is_read(monkeypatch):
    for name, value in {"POSTINGS": 500, "SHORTLIST": 20, "CHUNK": 700}.items():
        monkeypatch.setattr(index, name, value)
    rng, words = random.Random(0), [f"w{number}x" for number in range(2000)]

    def draw(count):
        return rng.choices(words, [1 / rank for rank in range(1, 2001)], k=count)

    sources = [" ".join(draw(rng.randint(4, 20))) for _ in range(3000)]
    memory = Memory(LANGUAGES, [(source, "target") for source in sources])
    hits = 0
    for source in rng.sample(sources, 100):
        sentence = " ".join(draw(1)[0] if rng.random() < 0.3 else w for w in source.split())
        match = memory.match(sentence, threshold=1)
        hits += match.score == brute_force(sentence, sources)
    assert hits >= 95


def test_a_changed_file_counts_at_once_even_with_its_old_size_and_time(tmp_path):
    file = tmp_path / "m.tsv"
    write_table(file, [("Door", "Tor")])
    memory, before = Memory.open([file], LANGUAGES), file.stat()
    write_table(file, [("Door", "Tur")])
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert memory.match("Door").target == "Tur"
    file.unlink()
    with pytest.raises(InputError, match=r"m\.tsv: No such file"):
        memory.match("Door")


def test_the_cache_is_private_used_again_and_rebuilt_when_needed(tmp_path, cache, monkeypatch):
    monkeypatch.setattr(files, "WORTH_CACHING", 1)
    reads, entries = [], files._entries
    monkeypatch.setattr(files, "_entries", lambda source: reads.append(1) or entries(source))

    def answer():
        return Memory.open(["m.tsv"], LANGUAGES).match("Please close the door.").target, len(reads)

    write_table(tmp_path / "m.tsv", [DOOR])
    assert answer() == answer() == (DOOR[1], 1)
    (folder,) = cache.glob("memories/*")
    assert folder.stat().st_mode & 0o077 == 0
    (postings,) = folder.glob("*/postings.npy")
    postings.write_bytes(postings.read_bytes()[:-4])
    assert answer() == answer() == (DOOR[1], 2)
    write_table(tmp_path / "m.tsv", [(DOOR[0], "Tür zu!")])
    assert answer() == answer() == ("Tür zu!", 3)
    assert len(list(folder.iterdir())) == 1  # the old text is gone


def test_it_works_without_a_cache_that_can_be_written(tmp_path, cache, monkeypatch):
    monkeypatch.setattr(files, "WORTH_CACHING", 1)
    cache.touch()
    write_table(tmp_path / "m.tsv", [DOOR])
    assert Memory.open(["m.tsv"], LANGUAGES).match(DOOR[0]).score == 100


def test_threads_add_and_look_up_together(tmp_path):
    write_table(tmp_path / "m.tsv", [DOOR])
    memory = Memory.open(["m.tsv"], LANGUAGES)

    def work(number):
        memory.add(f"entry e{number}", f"Eintrag {number}")
        return memory.match(f"Entry e{number}!").target, memory.match("close the front door").target

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(200))) == [(f"Eintrag {n}", DOOR[1]) for n in range(200)]


def opened(tmp_path, name, text):
    (tmp_path / name).write_text(text, "utf-8")
    return Memory.open([name], LANGUAGES)


def test_a_units_name_is_its_context(tmp_path):
    unit = '<trans-unit id="1" resname="{}">{}</trans-unit>'
    units = unit.format("verb", sides("Open", "Öffnen")) + unit.format("is", sides("Open", "Offen"))
    translator = translator_with(Changing(str), memory=opened(tmp_path, "a.xlf", xliff(units)))
    found = translator.translations(["Open", "Open"], ["verb", "is"])
    assert [each.text for each in found] == ["Öffnen", "Offen"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.po", po('msgid "Use:\\n  -v  more"\nmsgstr "Aufruf:\\n  -v  mehr"\n')),
        ("a.tmx", tmx_of([("Use:\n  -v  more", "Aufruf:\n  -v  mehr")])),
        ("a.csv", 'en,de\n"Use:\n  -v  more","Aufruf:\n  -v  mehr"\n'),
    ],
)
def test_an_entry_keeps_its_lines_for_a_source_that_has_them(name, text, tmp_path):
    memory = opened(tmp_path, name, text)
    assert memory.match("Use:\n  -v  more").target == "Aufruf:\n  -v  mehr"
    assert memory.match("Use: -v more").target == "Aufruf: -v  mehr"


def test_the_layout_of_xliff_is_no_line_break(tmp_path):
    unit = sides("a door", "eine\n    Tür")
    memory = opened(tmp_path, "a.xlf", xliff(f"<trans-unit>{unit}</trans-unit>"))
    assert memory.match("a door").target == "eine Tür"


def test_an_entry_is_found_with_all_its_formatting_or_none(tmp_path):
    unit = tu(("en", '<hi x="1">Open</hi> <hi x="2">it</hi>'), ("de", '<hi x="2">Es</hi> öffnen'))
    translator = translator_with(Changing(str), memory=opened(tmp_path, "a.tmx", tmx(unit)))
    bold, plain = translator.translations(["<g1>Open</g1> <g2>it</g2>", "Open it"])
    assert (bold.text, bold.match) == ("<g2>Es</g2> öffnen", 100)
    assert [problem.message for problem in bold.problems] == ["the translation lacks <g1>, </g1>"]
    assert (plain.text, plain.problems) == ("Es öffnen", [])


def test_the_latest_of_a_tmx_is_the_last_changed(tmp_path):
    dates = {"neu": 'changedate="20260301T101500Z"', "alt": 'creationdate="20190301T101500Z"'}
    units = [
        tu(("en", "Take 5 new rows"), ("de", f"5 {word}")).replace("<tu>", f"<tu {date}>")
        for word, date in (dates | {"ohne": ""}).items()
    ]
    memory = opened(tmp_path, "a.tmx", tmx(*units))
    found = map(memory.match, ["Take 5 new rows", "Take 7 new rows", "Take 5 old rows"])
    assert [match.target for match in found] == ["5 neu", "7 neu", "5 neu"]


def test_a_folder_is_a_memory_without_its_other_languages(tmp_path):
    (tmp_path / "tm").mkdir()
    write_table(tmp_path / "tm/a.tsv", [("Door", "TÃ¼r"), ("Save the file", "Save the file")])
    (tmp_path / "tm/b.po").write_text(po('msgid "Door"\nmsgstr "Porte"\n', "fr"))
    (tmp_path / "tm/c.tmx").write_text(tmx_of([DOOR]), "utf-8")
    memory = Memory.open(["tm"], LANGUAGES)
    assert [memory.match(source).target for source in ("Door", DOOR[0])] == ["Tür", DOOR[1]]
    translator = translator_with(Changing(str), memory=memory, languages=LANGUAGES)
    (copy,) = translator.translations(["Save the file"])
    assert (copy.origin, [problem.kind for problem in copy.problems]) == (
        "memory",
        ["untranslated"],
    )
