"""The guidelines, rule by rule: as an output style, and as a normaliser."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.messages import Live, final, partial, timed
from support.models import Chaos, Script
from support.speech import bare, prose
from virgule import Word
from virgule.text.languages import CONVENTIONS
from virgule.text.normalising import normalise_speech
from virgule.text.words import split_token


def styled(words, style="speech", preset="live", language="en", **labels):
    return Live(Script(**labels), style=style, preset=preset, language=language).speak(words).close().text


def normalised(text, language="en", times=None):
    return " ".join(filter(None, normalise_speech(text.split(), language, times)))


@pytest.mark.parametrize("preset", ["live", "offline"])
@pytest.mark.parametrize(
    ("words", "labels", "text"),
    [
        ("stop now", {"stop": "! "}, "Stop. Now."),
        ("it rained we left", {"rained": "; "}, "It rained, we left."),
        ("one thing rain", {"thing": "– "}, "One thing, rain."),
        ("the river at dawn froze", {"river": " (", "dawn": ") "}, "The river at dawn froze."),
        ("she asked who won", {"asked": ", “", "won": "? "}, "She asked, who won?"),
        ("she said we won", {"said": " “", "won": ".” "}, "She said, we won."),
        ("a quiet night", {"a": " “", "quiet": "” "}, "A quiet night."),
        ("we uh won", {"uh": ", "}, "We uh won."),
        ("we won uh but they cheated", {"won": ", "}, "We won, uh but they cheated."),
        ("we won [cheers] but only just", {"won": ", "}, "We won, [cheers] but only just."),
        ("we we won", {"we": ", "}, "We we, won."),
        ("it is out of out of reach", {"of": ", "}, "It is out of out of, reach."),
        ("we sell tea coffee and milk", {"tea": ", ", "coffee": ", "}, "We sell tea, coffee and milk."),
        ("we sell tea and they sell milk", {"tea": ", "}, "We sell tea, and they sell milk."),
        ("ask dr lee", {"dr": "․ "}, "Ask dr. lee."),
    ],
)
def test_the_output_style(words, labels, text, preset):
    assert styled(words, preset=preset, **labels) == text


def test_the_basic_style_only_reduces_the_marks():
    labels = {"we": ", ", "uh": "– ", "won": "! ", "said": ", “"}
    assert styled("we we uh won he said so", "basic", **labels) == "We, we, uh, won. He said, so."


@pytest.mark.parametrize(("language", "filler"), [("fr", "euh"), ("pl", "yyy")])
def test_fillers_are_those_of_the_language(language, filler):
    labels = {filler: ", ", "uh": ", "}
    assert styled(f"a {filler} b uh c", language=language, **labels) == f"A {filler} b uh, c."


@pytest.mark.parametrize(("pauses", "text"), [("/ /", "We won they left."), ("/ / /", "We won. They left.")])
def test_only_a_pause_of_over_a_second_ends_the_sentence(pauses, text):
    assert styled(timed(f"we won {pauses} they left")) == text


def test_a_long_pause_ends_the_sentence_of_a_word_that_is_committed_during_it():
    live = Live(Script(), style="speech").speak(timed("we won"))
    live.push(*(partial([], time=0.6 + beat / 4) for beat in range(1, 17)))
    assert live.speak(timed("they left", 5)).close().text == "We won. They left."


def test_a_long_filler_is_no_pause():
    words = [Word("we", 0, 0.3), Word("um", 0.4, 1.5), Word("won", 1.6, 1.9)]
    assert Live(Script(), style="speech").push(final(words)).close().text == "We um won."


def test_an_overlong_sentence_is_split_at_a_comma_or_failing_that_anywhere():
    words = [f"w{at}" for at in range(1, 111)]
    text = styled(" ".join(words), w20=", ", w45=", ")
    assert [token.lower() for token in text.split() if not token.isalnum()] == [
        "w20,",
        "w45.",
        "w105.",
        "w110.",
    ]


def test_whatever_the_model_wants_only_three_marks_come_out():
    text = Live(Chaos(), style="speech").speak(" ".join(bare(prose(400)))).close().text
    assert {sign for sign in text if not sign.isalpha()} == set(" ,.?")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Stop! Now.", "Stop. Now."),
        ("It rained; we left.", "It rained, we left."),
        ("One thing -- rain - fell.", "One thing, rain, fell."),
        ("The river (at dawn) froze.", "The river at dawn froze."),
        ("Well... maybe... No.", "Well, maybe. No."),
        ('She asked: "Who is the one who won?"', "She asked, who is the one who won?"),
        ('She said "We won. Then we left."', "She said, we won. Then we left."),
        ('She said, "Leeds won."', "She said, Leeds won."),
        ('"Who won?" she asked.', "Who won, she asked."),
        ('It was a "quiet" night.', "It was a quiet night."),
        ("We, uh, won.", "We uh won."),
        ("Um, we won.", "Um we won."),
        ("We won uh, they lost.", "We won, uh they lost."),
        ("We won, uh, but they cheated.", "We won, uh but they cheated."),
        ("Well, um, we won.", "Well, um we won."),
        ("We won [cheers], they lost.", "We won, [cheers] they lost."),
        ("They won. Uh, we lost.", "They won. Uh we lost."),
        ("So we won uh. We left.", "So we won. Uh we left."),
        ("He's, he's out of, out of line.", "He's he's out of out of line."),
        ("We sell tea, coffee, and milk.", "We sell tea, coffee and milk."),
        ("We sell tea, and they sell milk.", "We sell tea, and they sell milk."),
        ("Ask Dr. Lee in the U.S., today.", "Ask Dr. Lee in the U.S., today."),
        ("It costs $3.50, or 5%!", "It costs $3.50, or 5%."),
        ("no capitals! none at all", "no capitals. none at all"),
        ("", ""),
    ],
)
def test_the_normaliser(text, expected):
    assert normalised(text) == expected


def test_the_normaliser_knows_french_spacing_and_fillers():
    assert (
        normalised("Il dit : « Je, euh, pars ! » Et je reste ?", "fr") == "Il dit, je euh pars. Et je reste?"
    )


def test_the_normaliser_keeps_the_opener_of_a_question_that_is_still_one():
    text = "¿Viene? ¡Qué bien! Pero, ¿cuándo? «¿Hoy?» preguntó."
    assert normalised(text, "es") == "¿Viene? Qué bien. Pero, ¿cuándo? Hoy, preguntó."


def test_the_normaliser_ends_a_sentence_at_a_long_silence_but_not_at_a_long_filler():
    times = [(0, 0.3), (0.4, 1.6), (1.7, 2.0), (3.1, 3.4), (None, None)]
    assert normalised("We um won they left.", times=times) == "We um won. They left."


def test_the_normaliser_splits_an_overlong_sentence():
    text = normalised("Go " + " ".join(f"w{at}{',' * (at == 45)}" for at in range(2, 51)) + ".")
    assert "w45. W46" in text


TOKENS = [
    "we",
    "We",
    "uh,",
    "Um.",
    "and",
    "won,",
    "won!",
    '"It',
    'so?"',
    "--",
    "(a)",
    "[noise]",
    "no;",
    "...",
    "«",
]


@given(st.lists(st.sampled_from(TOKENS), max_size=30), st.sampled_from(list(CONVENTIONS)))
def test_the_normaliser_keeps_every_word_in_its_place_and_only_three_marks(tokens, language):
    result = [split_token(token, language) for token in normalise_speech(tokens, language)]

    assert [token.word.lower() for token in result] == [
        split_token(token, language).word.lower() for token in tokens
    ]
    assert {token.before + token.after for token in result} <= {"", ",", ".", "?"}
