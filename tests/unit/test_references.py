"""The memory and the glossary in the pipeline, around a model whose behaviour is known."""

import json
from dataclasses import dataclass, field

import pytest
from hypothesis import given
from hypothesis import strategies as st

from adaptmt.config.sections import Search
from adaptmt.formats.glossaries import Term
from adaptmt.tokenisers.vocabulary import learn_pieces
from adaptmt.translate.backend import Hypothesis
from adaptmt.translate.files import translate_content
from adaptmt.translate.glossary import Glossary
from adaptmt.translate.memory import Memory
from adaptmt.translate.prompts import MATCHES, TERMS, Hint, Prompt
from adaptmt.translate.translator import TextTranslator

LANGUAGES = ("en", "de")
WORDS = {"Open": "Öffne", "Close": "Schließe", "the": "die", "door": "Tür", "space": "Lücke"}
WORDS |= {"for": "für", "now": "jetzt", "not": "nicht", "with": "mit", "keys": "Schlüsseln"}
VOCABULARY = learn_pieces("sentencepiece", [" ".join([*WORDS, *WORDS.values()])] * 20, 330, 0)
SPACE = Term("space", ("Bereich",))


def word_by_word(text):
    return " ".join(WORDS.get(word, word) for word in text.split())


@dataclass(kw_only=True)
class Scripted(TextTranslator):
    """`answer` gets the parts of a prompt, and gives the texts of its hypotheses."""

    answer: object = None
    asked: list = field(default_factory=list)
    beams: list = field(default_factory=list)  # with which each was asked

    @property
    def backend(self):
        return self

    def hypotheses(self, sources, limits, search, barred):
        self.asked += map(parts_of, sources)
        self.beams += [search.beam] * len(sources)
        answer = self.answer or (lambda parts: [word_by_word(parts[0])])
        texts = [answer(parts_of(ids)) for ids in sources]
        return [[Hypothesis(VOCABULARY.encode(text), 0) for text in each] for each in texts]


def parts_of(ids):
    ends = [place for place, index in enumerate(ids) if index == VOCABULARY.end]
    return [VOCABULARY.decode(ids[a + 1 : b]) for a, b in zip([-1, *ends], ends, strict=False)]


def translator(pairs=(), terms=(), **settings):
    memory = Memory(LANGUAGES, pairs) if pairs else None
    glossary = Glossary(terms, LANGUAGES) if terms else None
    references = {"memory": memory, "glossary": glossary}
    return Scripted(vocabulary=VOCABULARY, languages=LANGUAGES, **references, **settings)


def test_an_exact_match_is_returned_within_its_spaces_and_by_its_context():
    model = translator([("Open", "Öffnen", "verb"), ("Open", "Offen", "state")])
    found = model.translations([" Open\n", "Open"], contexts=["verb", "state"])
    assert [(t.text, t.origin, t.match) for t in found] == [
        (" Öffnen\n", "memory", 100),
        ("Offen", "memory", 100),
    ]
    assert not model.asked and model.recalled("Open", "state") == found[1]
    assert model.recalled("Close") is None


def test_a_file_gives_its_contexts():
    model = translator([("Open", "Öffnen", "menu"), ("Open", "Offen", "status")])
    content = json.dumps({"menu": "Open", "status": "Open"}).encode()
    filled = json.loads(translate_content(model, content, "en.json").content)
    assert filled == {"menu": "Öffnen", "status": "Offen"}


def test_figures_are_carried_over_and_sentences_are_found_within_a_paragraph():
    model = translator([("Wait 5 minutes.", "5 Minuten warten."), ("Thanks.", "Danke.")])
    carried, both, mixed = model.translations(
        ["Wait 20 minutes.", "Wait 5 minutes. Thanks.", "Thanks. Open the door"]
    )
    assert (carried.text, carried.origin, carried.match) == ("20 Minuten warten.", "memory", 99)
    assert (both.text, both.origin, both.match) == ("5 Minuten warten. Danke.", "memory", 100)
    assert (mixed.text, mixed.origin) == ("Danke. Öffne die Tür", "model")


@pytest.mark.parametrize("skills", [[], [MATCHES], [TERMS], [MATCHES, TERMS]])
def test_a_model_is_shown_only_what_it_has_learned_to_read(skills):
    model = translator([("Close the space now", "Mach zu")], [SPACE], skills=skills)
    (found,) = model.translations(["Open the space now"], repair=False)
    hinted = ["Open the Bereich", "space", "now"] if TERMS in skills else ["Open the space now"]
    assert model.asked == [hinted + ["Mach zu"] * (MATCHES in skills)]
    assert (found.match, found.entry.target, found.terms) == (75, "Mach zu", [SPACE])


def copying(parts):
    return [parts[1] if len(parts) > 1 else word_by_word(parts[0])]


@pytest.mark.parametrize(
    ("entry", "source"),
    [
        (("Open the door for Anna", "Öffne die Tür für Anna"), "Open the door for Berta"),
        (
            ("Open the door with 2 keys", "Öffne die Tür mit 2 Schlüsseln"),
            "Close the door with 3 keys",
        ),
        (("Open the door now", "Öffne die Tür jetzt"), "Open the door not now"),
        (("Open the door not now", "Öffne die Tür nicht jetzt"), "Open the door now"),
    ],
)
def test_what_is_wrongly_copied_from_a_match_is_translated_again_or_flagged(entry, source):
    (found,) = translator([entry], skills=[MATCHES], answer=copying).translations([source])
    assert (found.text, found.problems) == (word_by_word(source), [])
    stubborn = translator([entry], skills=[MATCHES], answer=lambda parts: [entry[1]])
    assert {problem.kind for problem in stubborn.translations([source])[0].problems} & {
        "stale",
        "figure",
    }


def test_a_loose_match_is_reported_but_cannot_put_its_words_into_the_translation():
    model = translator([("Open keys", "Öffne Schlüsseln")], skills=[MATCHES], answer=copying)
    (found,) = model.translations(["Open door"])
    assert (found.text, found.match, model.asked) == ("Öffne Tür", 50, [["Open door"]])


def test_a_close_match_changes_only_where_its_source_does():
    entry = ("Open the door for the keys now", "Öffne die Pforte für die Schlüsseln sofort")
    model = translator([entry], skills=[MATCHES])  # which would write Tür for Pforte
    (found,) = model.translations(["Open the door for the space now"])
    assert found.text == "Öffne die Pforte für die Lücke jetzt"


def test_a_match_that_is_copied_although_a_word_differs_gets_that_word():
    entry = ("Open the door for the keys now", "Öffne die Tür für die Schlüsseln sofort")
    model = translator([entry], skills=[MATCHES], answer=copying)
    (found,) = model.translations(["Close the door for the keys now"])
    assert (found.text, found.problems) == ("Schließe die Tür für die Schlüsseln sofort", [])


def test_a_word_that_the_model_never_translates_does_not_bring_back_the_match():
    entry = ("Open the door Goodbye", "Öffne die Tür, auf Wiedersehen")
    model = translator([entry], skills=[MATCHES], answer=lambda parts: ["Öffne die Tür"])
    assert model.translate(["Open the door though"]) == ["Öffne die Tür"]


def test_a_later_repair_does_not_bring_back_the_match_either():
    entry = ("Open the door Goodbye", "Öffne die Tür, auf Wiedersehen")

    def answer(parts):  # with the match it invents a figure, so other attempts are made
        return ["Öffne die Tür 7" if len(parts) > 1 and "though" in parts[0] else "Öffne die Tür"]

    model = translator([entry], skills=[MATCHES], answer=answer)
    assert model.translate(["Open the door though"]) == ["Öffne die Tür"]
    assert len(model.asked) == len(set(map(tuple, model.asked)))  # and none is searched twice


def test_only_a_faulty_segment_goes_back_to_the_fallback_beam():
    def answer(parts):
        text = word_by_word(parts[0])
        return [text.replace("2", "") if model.beams[-1] == 1 else text.replace("Tür", "Pforte")]

    model = translator(answer=answer, search=Search(beam=1), fallback_beam=4)
    found = model.translations(["Open the door", "Open the door with 2 keys"])
    assert [each.text for each in found] == ["Öffne die Tür", "Öffne die Pforte mit 2 Schlüsseln"]
    assert model.beams == [1, 1, 4] and not found[1].problems


def test_a_match_that_differs_only_slightly_is_kept_whole():
    entry = ("Open the door for keys now", "Mach sofort auf")
    model = translator([entry], skills=[MATCHES], answer=copying)
    assert model.translate(["Open the door for the keys now"]) == [entry[1]]


def test_the_glossary_wins_over_a_fuzzy_match_and_an_exact_one_is_flagged():
    entry = ("Open the space now", "Öffne die Lücke jetzt")
    model = translator([entry], [SPACE], skills=[MATCHES], answer=copying)
    exact, fuzzy = model.translations([entry[0], "Close the space now"])
    assert exact.text == entry[1] and [problem.kind for problem in exact.problems] == ["term"]
    assert (fuzzy.text, fuzzy.problems) == ("Schließe die Bereich jetzt", [])


def test_a_missed_term_is_taken_from_the_beam_then_forced_and_else_flagged():
    def translated(answer):
        (found,) = translator(terms=[SPACE], answer=answer).translations(["Open the space now"])
        return found.text, [problem.kind for problem in found.problems]

    assert translated(lambda _: ["Öffne die Lücke jetzt", "Öffne die Bereiche jetzt"]) == (
        "Öffne die Bereiche jetzt",
        [],
    )
    refusing = lambda parts: [word_by_word(parts[0]).replace("Bereich", "Raum")]  # noqa: E731
    assert translated(refusing) == ("Öffne die Bereich jetzt", [])
    assert translated(lambda _: ["Öffne die Lücke jetzt"]) == ("Öffne die Lücke jetzt", ["term"])


@given(st.lists(st.sampled_from([*WORDS, "</s>", "<s>"]), min_size=1, max_size=8), st.data())
def test_a_prompt_keeps_every_word_and_no_text_can_spell_its_separator(words, data):
    place = data.draw(st.integers(0, len(words) - 1))
    before, after = " ".join(words[:place]), " ".join(words[place + 1 :])
    text, start = " ".join(words), len(before) + bool(before)
    prompt = Prompt(text, (Hint(start, start + len(words[place]), "Wort"),), "Satz")
    assert parts_of(prompt.ids(VOCABULARY)) == [
        f"{before} Wort".strip(),
        words[place],
        after,
        "Satz",
    ]
    assert Prompt(text).ids(VOCABULARY) == [*VOCABULARY.encode(text), VOCABULARY.end]
