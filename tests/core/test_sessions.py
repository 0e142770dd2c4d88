"""Clocks that restart, recogniser sessions that overlap, and languages that change."""

import logging
from datetime import UTC, datetime, timedelta

import pytest

from support.messages import Live, final, partial, timed
from support.models import Script
from virgule import Word
from virgule.features.timing import STRETCHES, TURNS, UNKNOWN
from virgule.pipeline import processor

pytestmark = pytest.mark.usefixtures("with_and_without_a_gate")

SIX = datetime(2026, 3, 1, 18, tzinfo=UTC)


def starts(live):
    return [
        round(word.source.start + update.shift, 3) for update in live.updates for word in update.committed
    ]


def test_a_restart_keeps_the_sentence_and_one_rising_timeline():
    model = Script()
    live = Live(model).speak(timed("we now go to the", 300)).push(partial(timed("harbour", 301.5)))
    seen = len(model.windows)
    live.speak(timed("where crews wait")).close()

    assert live.text == "We now go to the harbour where crews wait."
    assert starts(live) == [300, 300.3, 300.6, 300.9, 301.2, 301.5, 301.8, 302.1, 302.4]
    for update in live.updates:
        assert {word.source.start >= 300 for word in (*update.committed, *update.pending)} == {
            update.shift == 0
        }
    for window in model.windows[seen:]:
        assert (
            window.timings[window.tokens.index(model.tokens("harbour")[-1])] // (STRETCHES * TURNS) == UNKNOWN
        )


@pytest.mark.parametrize(("heard", "expected"), [("a b c", "old a b c d"), ("x y z", "old x y z a b c d")])
def test_a_restart_that_shows_only_in_the_final_does_not_double_its_partial(heard, expected):
    live = Live(Script()).speak(timed("old", 300))
    live.push(*(partial(heard[:end]) for end in (1, 3, 5)), final(timed("a b c d")))
    assert live.close().spoken == expected


def test_a_fall_of_up_to_a_second_is_no_restart():
    live = Live(Script()).push(partial("a", time=5), partial("b", time=4)).close()
    assert (live.spoken, live.updates[-1].shift) == ("b", 0)


def test_a_partial_that_shrinks_by_seconds_is_no_restart():
    words = timed("a b c d e f g h", 10)
    live = Live(Script()).push(partial(words), partial(words[:1]), final(words)).close()
    assert ([word.source for word in live.words], live.updates[-1].shift) == (words, 0)


def test_nor_is_a_final_that_comes_late_with_no_time_of_its_own():
    words = timed("a b", 10)
    live = Live(Script()).push(partial(words), partial([], time=15), final(words)).close()
    assert (live.spoken, live.updates[-1].shift) == ("a b", 0)


def test_words_that_two_sessions_share_come_out_once():
    live = Live(Script()).push(final(timed("a b c d", 100), origin=SIX))
    again, later = timed("see d e f"), SIX + timedelta(seconds=100.6)
    live.push(partial(again[:1], origin=later), partial(again[:3]), final(again, origin=later)).close()

    assert live.spoken == "a b c d e f"
    assert starts(live) == [100, 100.3, 100.6, 100.9, 101.2, 101.5]
    assert {update.origin for update in live.updates} == {SIX}


def test_the_same_times_in_a_later_session_are_no_repeat():
    live = Live(Script()).push(
        final(timed("a"), origin=SIX), final(timed("a"), origin=SIX + timedelta(hours=1))
    )
    assert starts(live.close()) == [0, 3600]


def test_a_session_from_before_all_others_loses_no_word():
    live = Live(Script()).push(
        final(timed("a b"), origin=SIX), final(timed("c d"), origin=SIX - timedelta(days=1))
    )
    assert (live.close().spoken, starts(live)) == ("a b c d", [0, 0.3, 0.6, 0.9])


def test_a_word_keeps_the_language_it_arrived_with():
    live = Live(Script(ready="? ", prêt="? "))
    live.push(final("are you ready"), partial([], language="FR-ca"), final("tu es prêt")).close()

    assert live.text == "Are you ready? Tu es prêt\N{NO-BREAK SPACE}?"
    languages = [update.language for update in live.updates for _ in update.committed]
    assert languages == ["en"] * 3 + ["fr"] * 3


def test_a_partial_restated_in_another_language_is_not_doubled():
    live = Live(Script()).push(partial("bonjour a"), final("bonjour à tous", language="fr")).close()
    assert live.spoken == "bonjour à tous"


def test_a_language_with_no_model_passes_through_with_one_warning(caplog):
    processor._warn_once.cache_clear()
    words = [Word(word) for word in ["Guten", "ABEND,", "wie", "geht's", "?", "gut"]]
    with caplog.at_level(logging.WARNING):
        live = Live(Script(), language="de").speak(words).close()

    assert live.text == "Guten ABEND, wie geht's? gut"
    assert [record.getMessage() for record in caplog.records] == [
        "the model fake-1 knows en, fr, pl only, so words in 'de' pass through unchanged"
    ]
