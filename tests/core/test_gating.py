"""When a stream with a gate runs the encoder, and what it then commits."""

import numpy as np
import pytest

from support.messages import Live, final, partial, timed
from support.models import LABELS, Leaning, Script, token_of
from virgule.features.gate import Thresholds
from virgule.text.casing import Case

PLAIN, COMMA, UNSURE, END = (0.995, 0.005, 0), (0.005, 0.995, 0), (0.7, 0.3, 0), (0.05, 0.05, 0.9)


class ScriptedGate:
    """Gives each word the odds of no mark, a comma and a sentence end that it is told to."""

    thresholds = Thresholds(0.95, 0.9)

    def __init__(self, capitals=None, **odds):
        self._odds = {token_of(word): own for word, own in odds.items()}
        self._capitals = {token_of(word): own for word, own in (capitals or {}).items()}

    def score(self, windows):
        words = [tokens for window in windows for tokens in window.tokens[window.first :]]
        rows = np.zeros((len(words), len(LABELS) + len(Case)), np.float32)
        for row, word in zip(rows, words, strict=True):
            capital = self._capitals.get(word[-1], 0.0)
            row[:3] = self._odds.get(word[-1], PLAIN)
            row[len(LABELS) : len(LABELS) + 2] = 1 - capital, capital
        return rows


def gated(model, **odds):
    model.gate = ScriptedGate(**odds)
    return model


def speak(model, text, **settings):
    """Each word as a timed final of its own."""
    return Live(model, **settings).push(*(final([word]) for word in timed(text)))


def test_plain_words_commas_and_capitals_that_the_gate_is_sure_of_need_no_encoder():
    model = gated(Script(), well=COMMA, capitals={"paris": 0.99})
    live = speak(model, "well we like paris a lot")
    assert (live.text, live.pending, model.windows) == ("Well, we like Paris a", "lot", [])


@pytest.mark.parametrize("doubt", [{"asia": UNSURE}, {"capitals": {"asia": 0.5}}])
def test_an_undecided_word_waits_for_six_more_and_one_run_judges_them_all(doubt):
    model = gated(Script(asia=", ", but=", ", capitals=["asia"]), but=UNSURE, **doubt)
    assert (speak(model, "it grew in asia but costs are now up").text, model.windows) == ("It grew in", [])
    text = speak(model, "it grew in asia but costs are now up again").text
    assert (text, len(model.windows)) == ("It grew in Asia, but, costs are now up", 1)


def test_a_phrase_that_comes_whole_does_not_wait_for_the_next():
    live = Live(gated(Script(asia=", "), asia=UNSURE)).push(final(timed("it grew in asia we hear")))
    assert live.text == "It grew in asia, we"


def test_a_narrow_choice_is_taken_if_three_words_follow_it():
    model = gated(Leaning(c=(0.42, 0.58, 0, 0)), asia=UNSURE, c=UNSURE)
    assert (speak(model, "in asia a b c d e f").text, len(model.windows)) == ("In asia a b c, d e", 1)


def test_a_narrow_choice_with_fewer_words_after_it_waits_and_is_judged_once_more():
    text, model = "so " * 20 + "asia a b c d e f", gated(Script(0.6, d=", "), asia=UNSURE, d=UNSURE)
    assert (speak(model, f"{text} g h i").text[-10:], len(model.windows)) == ("asia a b c", 1)
    model.windows.clear()
    assert "asia a b c d, e" in speak(model, f"{text} g h i j").text
    assert [len(window.tokens) for window in model.windows] == [24, 24]


def test_only_a_likely_sentence_end_is_judged_early_and_from_the_start_of_its_sentence():
    sentence = "are " + "very " * 18 + "ready"
    model = gated(Script(ready="? "), ready=END)
    assert speak(model, f"{sentence} yes we are now").text.endswith("very ready? Yes we are")
    assert [window.tokens[1] for window in model.windows] == [token_of("are")]

    model = gated(Script(ready=", "), ready=UNSURE)
    assert speak(model, f"{sentence} a b c d e f").text.endswith("very ready, a b c d e")
    assert [len(window.tokens) for window in model.windows] == [24]


def test_a_word_that_might_end_a_sentence_waits_its_turn_but_is_read_from_the_sentences_start():
    text = "are " + "very " * 18 + "ready a b c d e"
    model = gated(Script(ready="? "), ready=(0.85, 0, 0.15))
    assert (speak(model, text).text[-9:], model.windows) == ("very very", [])
    assert "ready? A b" in speak(model, f"{text} f").text
    assert [window.tokens[1] for window in model.windows] == [token_of("are")]


def test_outside_english_every_window_reaches_the_start_of_its_sentence():
    model = gated(Script(prêts=", "), prêts=UNSURE)
    assert "prêts, a" in speak(model, "ils " + "sont " * 20 + "prêts a b c d e f", language="fr").text
    assert [window.tokens[1] for window in model.windows] == [token_of("ils")]


def test_words_with_no_times_need_a_surer_gate_and_get_their_whole_sentence():
    text, model = "are " + "very " * 20 + "ready a b c d", gated(Script(ready=", "), ready=(0.98, 0.02, 0))
    assert (speak(model, text).text[-11:], model.windows) == ("ready a b c", [])
    assert Live(model).speak(text).text.endswith("ready, a b c")
    assert [window.tokens[1] for window in model.windows] == [token_of("are")]


@pytest.mark.parametrize(("sure", "expected"), [(0.978, "Ready, a b c d e"), (0.982, "Ready a b c d e")])
def test_the_gate_may_have_two_fifths_of_the_doubt_of_a_mark_that_its_bundle_allows(sure, expected):
    model = gated(Script(ready=", "), ready=(sure, 1 - sure, 0))
    assert speak(model, "ready a b c d e f").text == expected


def test_the_gate_never_ends_a_sentence_by_itself():
    model = gated(Script(ready="? "), ready=(0, 0, 1))
    assert speak(model, "are you ready yes we are now").text == "Are you ready? Yes we are"


def test_the_gate_cannot_overrule_what_the_encoder_has_said():
    model = gated(Script(0.6, e=", "), asia=UNSURE)
    assert speak(model, "asia a b c d e f g h i j k l").text.startswith("Asia a b c d e, f")


@pytest.mark.parametrize(("odds", "silence_s"), [(END, 1.0), (UNSURE, 1.5)])
def test_a_silence_calls_the_encoder_sooner_where_a_sentence_may_have_ended(odds, silence_s):
    model = gated(Script(ready=". "), ready=odds)
    live = Live(model).push(final(timed("we are ready")), partial([], time=0.8 + silence_s))
    assert (live.text, model.windows) == ("We are", [])
    assert live.push(partial([], time=0.9 + silence_s)).text == "We are ready."


def test_a_word_that_falls_due_undecided_is_given_to_the_encoder():
    model = gated(Script(asia=", "), asia=UNSURE)
    assert Live(model, max_words=2).speak("in asia it grew").text.startswith("In asia, it")


def test_a_revised_word_is_judged_afresh():
    model = gated(Script(wales=", "), wales=UNSURE)
    live = Live(model).push(partial("in whales it"), final("in wales it has been a wet day"))
    assert live.text.startswith("In wales, it")


def test_a_capital_shows_as_soon_as_its_word_does():
    assert Live(gated(Script(), capitals={"paris": 0.7})).speak("we like paris").pending == "Paris"


@pytest.mark.parametrize(("odds", "shown"), [(0.9, "par"), (0.99, "Par")])
def test_the_last_word_of_a_partial_may_be_unfinished_and_so_needs_a_surer_capital(odds, shown):
    live = Live(gated(Script(), capitals={"par": odds})).push(partial("we like par"))
    assert live.pending.split()[-1] == shown


@pytest.mark.parametrize(
    "settings",
    [{"gate": False}, {"preset": "careful"}, {"preset": "offline"}, {"confidence": 0.95}, {"max_words": 9}],
)
def test_a_stream_that_turns_the_gate_off_or_asks_for_more_care_runs_as_with_none(settings):
    models = Script(well=". "), gated(Script(well=". "), well=COMMA)
    without, with_gate = (Live(model, **settings).speak("well we like it a lot").close() for model in models)
    assert with_gate.updates == without.updates
    assert models[0].windows == models[1].windows


def test_a_model_on_a_gpu_does_without_its_gate():
    model = gated(Script(well=". "), well=COMMA)
    model.device = "cuda"
    assert speak(model, "well we like it").text.startswith("Well. We")
