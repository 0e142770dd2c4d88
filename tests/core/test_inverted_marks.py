"""Spanish's `¿` and `¡`, and what else German and Dutch write in their own way."""

import re
from random import Random

import pytest

from support.messages import Live, final, partial, timed
from support.models import Leaning, Script, SpanishChaos, SpanishScript
from virgule import Word

pytestmark = pytest.mark.usefixtures("with_and_without_a_gate")

EITHER_PRESET = pytest.mark.parametrize("preset", ["live", "offline"])
ANY_STYLE = pytest.mark.parametrize("style", ["full", "basic", "speech"])


def spanish(text, model, **settings):
    return Live(model, **{"language": "es"} | settings).speak(text).close().text


@EITHER_PRESET
@ANY_STYLE
def test_a_question_opens_on_the_first_word_or_in_the_middle_of_a_sentence(preset, style):
    model = SpanishScript({"dónde": 0.9, "vienes": 0.9}, está="? ", llueve=", ", hoy="? ")
    text = spanish("dónde está si llueve vienes hoy bien", model, preset=preset, style=style)
    assert text == "¿Dónde está? Si llueve, ¿vienes hoy? Bien."


@pytest.mark.parametrize(("style", "expected"), [("full", "¡Qué bien! Sí."), ("basic", "Qué bien. Sí.")])
def test_an_exclamation_opens_only_in_a_style_that_closes_it(style, expected):
    assert spanish("qué bien sí", SpanishScript(exclaims=["qué"], bien="! "), style=style) == expected


def test_a_sentence_goes_on_after_a_question_mark_and_a_comma():
    model = SpanishScript({"vienes": 0.9}, vienes="?, ")
    assert spanish("vienes preguntó ella", model) == "¿Vienes?, preguntó ella."


def test_offline_a_question_mark_gets_its_opener_on_the_likeliest_word_however_far_back():
    model = SpanishScript({"y": 0.01, "tú": 0.05}, sí=". ", fin="? ")
    text = spanish(f"{'así ' * 150}sí y tú {'más ' * 100}fin {'así ' * 100}", model, preset="offline")
    assert re.findall(r"\S*[¿?]\S*", text) == ["¿tú", "fin?"]


def test_offline_an_opener_with_no_question_mark_is_dropped():
    model = SpanishScript({"qué": 0.99}, fin=". ")
    assert "¿" not in spanish(f"qué {'más ' * 200}fin {'así ' * 100}", model, preset="offline")


@pytest.mark.parametrize(("label", "closed"), [(". ", "fin? Sí."), ("; ", "fin? Sí."), (" ", "fin sí?")])
def test_live_a_committed_opener_gets_its_closer_whatever_the_model_says(label, closed):
    assert spanish("qué a b c d fin sí", SpanishScript({"qué": 0.99}, fin=label)) == f"¿Qué a b c d {closed}"


def test_a_period_and_a_question_mark_do_not_split_the_vote_after_a_committed_opener():
    class Torn(SpanishScript, Leaning):
        pass

    model = Torn({"qué": 0.99}, fin=[0.45, 0, 0.3, 0.25])
    assert spanish("qué a b c d fin e f g h i", model) == "¿Qué a b c d fin? E f g h i."
    assert spanish("tú a b c d fin e f g h i", model) == "Tú a b c d fin e f g h i."


def test_a_flush_closes_a_question():
    live = Live(SpanishScript({"qué": 0.99}), language="es").speak("qué a b c").flush()
    assert live.text == "¿Qué a b c?"


def test_a_withdrawn_partial_leaves_a_word_to_close_the_question():
    live = Live(SpanishScript({"qué": 0.99}), language="es")
    live.push(*(partial("qué a b c d"[:end]) for end in (3, 5, 7, 9, 11)), final([])).close()
    assert re.fullmatch(r"¿Qué [a-d ]+\?", live.text)


def test_live_a_question_whose_start_is_committed_keeps_its_question_mark():
    assert spanish("tú a b c d vienes sí", SpanishScript(vienes="? ")) == "Tú a b c d vienes? Sí."


def test_live_a_doubtful_opener_waits_and_the_question_mark_decides_it():
    model = SpanishScript({"tú": 0.4}, vienes="? ", vives=". ")
    assert Live(model, language="es").speak("tú no me").spoken == ""
    assert spanish("tú no me vienes sí", model) == "¿Tú no me vienes? Sí."
    assert spanish("tú no me vives sí", model) == "Tú no me vives. Sí."


def test_a_question_and_a_quote_close_in_the_right_order():
    model = SpanishScript({"qué": 0.99}, dijo=", “", pasa="? ")
    assert spanish("dijo qué pasa sí", model, preset="offline") == "Dijo, «¿Qué pasa?» Sí."
    model = SpanishScript({"dijo": 0.99}, dijo=" “", no="? ")
    assert spanish("dijo no sí", model, preset="offline") == "¿Dijo «no»? Sí."


@EITHER_PRESET
@pytest.mark.parametrize("text", ["¿Dónde está? Aquí.", "dónde está? aquí", "¿dónde está aquí"])
def test_kept_marks_are_completed_and_not_doubled(text, preset):
    model = SpanishScript({"dónde": 0.99}, está="? ")
    assert spanish(text, model, keep_marks=True, preset=preset) == "¿Dónde está? Aquí."


def test_a_pause_does_not_cut_a_question_in_two_in_the_speech_style():
    model = SpanishScript({"qué": 0.99}, pasa="? ")
    assert spanish(timed("qué te / / / pasa"), model, style="speech", preset="offline") == "¿Qué te pasa?"


def test_openers_are_for_languages_that_have_them_and_bundles_that_predict_them():
    assert spanish("qué tal", SpanishScript({"qué": 0.99}, tal="? "), language="en") == "Qué tal?"
    old = Script(tal="? ")
    old.language_ids["es"] = 4
    assert spanish("qué tal", old) == "Qué tal?"


@EITHER_PRESET
@ANY_STYLE
@pytest.mark.parametrize("keep_marks", [False, True])
def test_whatever_the_model_says_openers_are_closed_and_offline_closers_are_opened(preset, style, keep_marks):
    for seed in range(2):
        random, settings = Random(seed), {"preset": preset, "style": style, "keep_marks": keep_marks}
        words = timed(" ".join(random.choices("a la no qué eh sr. tú [música] >> /".split(), k=330)))
        unbroken, restored = (Live(SpanishChaos(), language="es", **settings) for _ in range(2))
        for start in range(0, len(words), 3):
            unbroken.push(final(words[start : start + 3]))
            restored.push(final(words[start : start + 3]))
            if random.random() < 0.1:
                restored.reload()

        marks = "".join(re.findall("[¿?¡!]", unbroken.close().text))
        assert "¿?" in marks
        assert re.fullmatch(r"(¿\?|¡!)*" if preset == "offline" else r"(¿\?|¡!|[?!])*", marks)
        assert restored.close().updates == unbroken.updates


@pytest.mark.parametrize("text", ["am 3 oktober", "am 3. oktober"])
@pytest.mark.parametrize("settings", [{}, {"style": "basic"}, {"style": "speech"}, {"keep_marks": True}])
def test_a_german_ordinal_has_its_dot_and_ends_no_sentence(text, settings):
    model = SpanishScript(capitals=["oktober"], **{"3": "․ "})
    live = Live(model, language="de", **settings).speak(text).close()
    assert (live.text, [word.sentence_end for word in live.words]) == ("Am 3. Oktober.", [False, False, True])


def test_digits_take_no_such_dot_in_english():
    assert Live(Script(**{"3": "․ "})).speak("on 3 may").close().text == "On 3 may."


@pytest.mark.parametrize(
    ("text", "expected"),
    [("'s avonds is 't koud", "'s Avonds is 't koud."), ("ja 'k weet het", "Ja. 'k Weet het.")],
)
def test_a_dutch_clipped_word_passes_the_capital_on(text, expected):
    words = [Word(word) for word in text.split()]
    assert Live(SpanishScript(ja=". "), language="nl").speak(words).close().text == expected
