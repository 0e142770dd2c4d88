"""How words are written: their marks, case and typography."""

import pytest

from support.messages import Live, final
from support.models import Script
from virgule import Glossary, InputError, Word

pytestmark = pytest.mark.usefixtures("with_and_without_a_gate")


def restore(text, model=None, **settings):
    written = Live(model or Script(), **settings).speak(text).close().text
    return written.replace("\N{NO-BREAK SPACE}", "~")


SIGNED = "3.5 $1,200.50 -0.4 50% € & 10:30 and/or players' won’t '90s u.s. km/h m² ☕ déj- f(x) c++ 東京"


@pytest.mark.parametrize("word", [*SIGNED.split(), "col·legi"])
def test_a_word_keeps_its_own_signs(word):
    assert restore(f"so {word} then") == f"So {word} then."


@pytest.mark.parametrize(
    "address", ["example.org/news?id=7", "desk@example.org", "www.Example.com", "#MeToo"]
)
def test_an_address_keeps_its_case_even_at_the_start(address):
    assert restore(f"{address} works", Script(capitals=[address.lower()])) == f"{address} works."


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('"Hello," she said... (twice)!', "Hello she said twice."),
        ("number 17. it leaves", "Number 17 it leaves."),
        ("can you hear me ? yes", "Can you hear me yes."),
        ("? - … yes", "Yes."),
        ("THE STORM REACHED ŁÓDŹ", "The storm reached łódź."),
        ("in the u.s.", "In the u.s."),
    ],
)
def test_incoming_marks_and_capitals_are_replaced(text, expected):
    assert restore(text) == expected


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("The vote is over. Who won? Nobody knows, yet.", "en"),
        ("Le vote est clos. Qui a gagné ? Il dit « non » au PS.", "fr"),
        ('He said, "NASA (not ESA) won."', "en"),
    ],
)
def test_kept_marks_come_out_as_they_went_in(text, language):
    words = [Word(word) for word in text.split()]
    assert Live(Script(), keep_marks=True, language=language).push(final(words)).close().text == text


def test_kept_marks_have_their_gaps_filled():
    assert restore("well it works ! try it", Script(well=", "), keep_marks=True) == "Well, it works! Try it."


def test_tags_stay_whole_and_leave_the_sentence_to_the_words():
    text = "[music] welcome back [APPLAUSE] tonight <unk> </s> prices [SEP]"
    expected = "[music] Welcome back. [APPLAUSE] Tonight <unk> </s> prices. [SEP]"
    assert restore(text, Script(back=". ")) == expected


@pytest.mark.parametrize(
    ("word", "model", "language", "expected"),
    [
        ("iphone", Script(), "en", "iPhone"),
        ("eBay", Script(), "en", "eBay"),
        ("bbc's", Script(upper=["bbc's"]), "en", "BBC's"),
        ("łódź", Script(), "pl", "Łódź"),
        ("l'usine", Script(), "fr", "L'usine"),
        ("l'onu", Script(upper=["l'onu"]), "fr", "L'ONU"),
        ("e\u0301coutez", Script(), "fr", "E\u0301coutez"),
        ("straße", Script(upper=["straße"]), "en", "STRAßE"),
    ],
)
def test_case_at_the_start_of_a_sentence(word, model, language, expected):
    assert restore(word, model, language=language) == f"{expected}."


def test_a_tag_may_have_several_words_but_not_many():
    model = Script(cheers=", ", g=", ", capitals=["loudly"])
    assert restore("[crowd cheers loudly] we won", model) == "[crowd cheers loudly] We won."
    assert restore("[a b c d e f cheers g h", model) == "[a b c d e f cheers G, h."


def test_an_abbreviation_ends_no_sentence_and_only_an_abbreviation_gets_its_dot():
    live = Live(Script(ask="․ ", mr="․ ")).speak("ask mr smith").close()
    assert (live.text, [word.sentence_end for word in live.words]) == ("Ask mr. smith.", [False, False, True])


@pytest.mark.parametrize(
    ("language", "expected"),
    [
        ("en", "He said, “Go on?” Fine."),
        ("fr", "He said, «~Go on~»~? Fine."),
        ("pl", "He said, „Go on”? Fine."),
    ],
)
def test_each_language_has_its_own_typography(language, expected):
    model = Script(said=", “", on="? ")
    written = Live(model, language=language).push(final("he said go on fine")).close().text
    assert written.replace("\N{NO-BREAK SPACE}", "~") == expected


def test_a_closer_with_no_opener_is_dropped():
    assert restore("go on then", Script(go=") ", on=".” ")) == "Go on. Then."


def test_a_quote_that_never_ends_is_closed_within_sixty_words():
    words = restore("said " + "on " * 100, Script(said=" “")).split()
    assert [at for at, word in enumerate(words) if word.strip("on.") in ("“", "”")] == [1, 59]


def test_the_basic_style_has_three_marks():
    model = Script(a=", “", b="; ", c="! ", d="– ", e="-")
    assert restore("a b c d e f", model, style="basic") == "A, b. C. D, e f."


def test_a_joining_mark_glues_two_words():
    assert restore("well known", Script(well="-")) == "Well-known."


@pytest.mark.parametrize(
    ("text", "language", "expected"),
    [
        ("ask von der leyen now", "en", "Ask von der Leyen now."),
        ("von der leyen's plan", "en", "Von der Leyen's plan."),
        ("so von der is no name", "en", "So Von, der. Is no name."),
        ("COP30 and cop30", "en", "COP30 and COP30."),
        ("devant l'otan", "fr", "Devant l'OTAN."),
        ("ipad wins", "en", "iPad wins."),
    ],
)
def test_the_glossary_decides_case_and_keeps_marks_out_of_a_phrase(text, language, expected):
    glossary = Glossary(["von der Leyen", "COP30", "OTAN", "iPad"])
    model = Script(von=", ", der=". ", capitals=["von"])
    assert restore(text, model, glossary=glossary, language=language) == expected


def test_a_glossary_refuses_two_spellings_of_one_entry():
    with pytest.raises(InputError, match="also spelled 'NATO'"):
        Glossary(["NATO", "Nato"])
