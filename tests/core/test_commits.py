"""When words are committed, and what the model is shown."""

from statistics import fmean

import pytest

from support.messages import Live, final, partial, timed
from support.models import Script
from virgule import Hypothesis, Word, limits
from virgule.features.timing import UNKNOWN, timing_between
from virgule.wire import dump_json, update_to_json

ALPHABET = " ".join("abcdefghijklmnopqrstuvwxyz")


def waits(live, words=ALPHABET):
    """How many words had followed each word when it was committed."""
    counts = []
    for heard, word in enumerate(final(words).words, 1):
        live.speak([word])
        counts += [heard - at - 1 for at in range(len(counts), len(live.words))]
    return counts


def test_live_commits_as_soon_as_the_model_is_sure_and_has_seen_the_next_word():
    assert set(waits(Live(Script(certainty=0.99)))) == {1, 2}


@pytest.mark.parametrize(("settings", "limit"), [({}, 6), ({"preset": "careful"}, 12), ({"max_words": 3}, 3)])
def test_an_unsure_model_waits_but_only_to_the_limit(settings, limit):
    counts = waits(Live(Script(certainty=0.57), **settings))
    assert limit - 1 <= min(counts) <= max(counts) <= limit


def test_a_word_with_no_times_must_be_surer_unless_a_confidence_is_given():
    def mean_wait(words, **settings):
        return fmean(waits(Live(Script(certainty=0.92), **settings), words))

    assert mean_wait(timed(ALPHABET)) == mean_wait(ALPHABET, confidence=0.85) < mean_wait(ALPHABET)
    assert mean_wait(ALPHABET) == mean_wait(ALPHABET, confidence=0.95)


def test_a_word_with_no_times_need_not_be_surer_after_a_silence():
    live = Live(Script(certainty=0.92, all=". ")).push(final("that is all", time=1), partial([], time=2))
    assert live.spoken == "that is all"


def test_offline_sees_a_long_way_to_both_sides_of_each_word():
    assert min(waits(Live(Script(), preset="offline"), "word " * 500)) >= 32


def test_the_last_word_so_far_is_not_committed_for_being_last():
    live = Live(Script(said=". ")).push(final("the minister said", time=1), partial([], time=1.9))
    assert live.spoken == "the minister"


def test_silence_commits_the_last_word():
    live = Live(Script(tonight=". ")).push(final("that is all tonight", time=1), partial([], time=2))
    assert live.text == "That is all tonight."


def test_each_silence_counts_afresh():
    live = Live(Script(yes=". ", no=". ")).push(final("yes", time=1), partial([], time=2))
    assert live.push(final("no", time=2.1), partial([], time=3.1)).text == "Yes. No."


def test_an_unsure_word_is_committed_before_the_next_heartbeat_would_be_too_late():
    live = Live(Script(certainty=0.57)).push(final("a", time=1))
    live.push(*(partial([], time=1 + 0.4 * step) for step in range(1, 12)))
    assert (live.spoken, live.updates[-1].time) == ("a", pytest.approx(3.8))


def test_an_idle_flush_leaves_the_sentence_open_and_a_break_ends_it():
    assert Live(Script()).speak("a b").flush().speak("c").close().text == "A b c."
    live = Live(Script()).speak("a b").push(Hypothesis(break_=True)).speak("c").close()
    assert (live.text, [update.cause for update in live.updates if update.cause != "input"]) == (
        "A b. C.",
        ["break", "close"],
    )


def test_a_break_forgets_the_context():
    model = Script()
    Live(model).speak(ALPHABET).push(Hypothesis(break_=True)).speak("new programme")
    assert len(model.windows[-1].positions) == 2


def test_the_model_runs_on_every_second_word_and_after_a_pause():
    fluent, halting = Script(), Script()
    Live(fluent).speak(timed(ALPHABET))
    Live(halting).speak(timed(ALPHABET.replace(" ", " / ")))
    assert (len(fluent.windows), len(halting.windows)) == (13, 25)


def test_the_model_hears_pauses_and_speaker_changes():
    def timing(second):
        model = Script()
        Live(model).push(final([Word("a", 0, 0.3, speaker="A"), second]))
        return model.windows[0].timings[1]

    seconds = [Word("b", 0.3, 1), Word("b", 0.9, 1), Word("b", 0.3, 1, speaker="B"), Word("b")]
    assert len(set(map(timing, seconds))) == 4
    assert timing(Word("b", 0.1, 1)) == timing(Word("b"))


def test_windows_are_sized_in_tokens_and_cover_every_word():
    model = Script(stop=". ")
    live = Live(model).push(
        final(("acetylsalicylatehydroxychloroquinedichlorodifluoromethane " * 9 + "stop ") * 40)
    )
    assert max(len(window.tokens) for window in model.windows) <= model.max_tokens
    assert live.close().text.count("stop.") == 40


def test_the_window_reaches_back_to_the_start_of_the_sentence():
    model = Script(stop=". ")
    Live(model).speak(f"{ALPHABET} stop can {ALPHABET} now")
    assert model.tokens("can")[0] in model.windows[-1].tokens


def test_a_doubtful_mark_is_not_shown_while_pending_but_is_committed():
    live = Live(Script(certainty=0.6, well=", ")).push(final("well yes"))
    assert live.pending == "Well yes"
    assert live.close().text == "Well, yes."
    assert live.words[0].score == 0.6


def test_no_update_outgrows_a_kafka_record():
    words = [Word("x" * 950)] * 2000
    live = Live(Script()).push(partial(words), final(words, close=True))
    assert max(len(dump_json(update_to_json(update))) for update in live.updates) < 1_000_000
    assert max(len(update.pending) for update in live.updates) == limits.PENDING_WORDS
    assert [update.closed for update in live.updates].count(True) == 1
    assert len(live.words) == 2000


def test_a_word_with_no_times_has_the_unknown_timing():
    assert timing_between("a", Word("a"), Word("b")) == UNKNOWN
