"""Partials that grow, shrink and change, and finals that repeat or stop short."""

from dataclasses import replace

import pytest

from support.messages import Live, final, partial, timed
from support.models import Script
from support.revising import Habits, revised_stream
from support.speech import bare, prose
from virgule import Hypothesis, InputError, Word, limits
from virgule.core.continuity import RepeatFilter

pytestmark = pytest.mark.usefixtures("with_and_without_a_gate")


@pytest.fixture
def live():
    return Live(Script())


def grow(live, words):
    return live.push(*(partial(words[:length]) for length in range(1, len(words) + 1)))


def untimed(text):
    return [Word(word) for word in text.split()]


def test_a_new_word_shows_at_once(live):
    assert live.push(partial("good")).pending == "Good"
    assert live.push(partial("good evening")).pending == "Good evening"


def test_a_partial_word_is_committed_only_after_two_more_words(live):
    assert live.push(partial("a b c d e f g h")).spoken == ""
    assert live.push(partial("a b c d e f g h i")).spoken == ""
    assert live.push(partial("a b c d e f g h i j")).spoken == "a b c d e f g h"


def test_or_after_a_second(live):
    assert live.push(partial("a b c", time=5), partial("a b c", time=5.9)).spoken == ""
    assert live.push(partial("a b c", time=6)).spoken == "a b c"


def test_or_when_it_is_flagged_stable(live):
    assert live.push(partial([Word("a", stable=True), Word("b", stable=False), Word("c")])).spoken == "a"


def test_a_revised_word_starts_its_wait_again(live):
    live.push(partial("a b", time=1), partial("a x", time=1.9), partial("a x", time=2.8))
    assert live.pending.endswith("x")
    assert live.push(partial("a x", time=2.9)).spoken == "a x"


def test_a_word_that_flaps_for_ever_does_not_hold_up_the_rest(live):
    for step in range(20):
        live.push(partial(f"w{step} " + " ".join("abcdefghijklmnopqrst"[:step])))
    assert len(live.updates[-1].pending) <= 6


def test_a_shrunk_partial_withdraws_its_words(live):
    assert live.push(partial("a b c"), partial("a")).pending == "A"
    assert live.close().spoken == "a"


@pytest.mark.parametrize("heartbeat", [partial([], time=0.5), {"time": 0.5}, partial("a b", time=0.5)])
def test_a_heartbeat_changes_nothing_and_runs_no_model(heartbeat):
    model = Script()
    live = Live(model).push(partial("a b", time=0.2))
    before = len(live.updates), len(model.windows)
    live.push(heartbeat)
    assert (len(live.updates), len(model.windows)) == before


def test_an_empty_final_withdraws_the_partial_but_a_close_commits_it():
    assert Live(Script()).push(partial("a b"), final([])).close().spoken == ""
    assert Live(Script()).push(partial("a b"), final([], close=True)).spoken == "a b"


@pytest.mark.parametrize(
    ("revised", "expected"),
    [
        ("we go to the ice cream shop now please", "now please"),
        ("he go to the ice cream shop now please", "now please"),
        ("we go to the icecream shop now please", "now please"),
        ("we go to the ice cream store now please", "now please"),
        ("we go to the ice cream sh op now please", "now please"),
        ("and we all go to the ice cream shop now please", "now please"),
        ("go the cream shop now please", "now please"),
        ("we go to the ice cream shop", ""),
        ("we go to", ""),
    ],
)
def test_after_a_late_revision_the_committed_words_stand(live, revised, expected):
    live.push(partial("we go to the ice cream shop")).flush()
    live.push(partial(revised), final(revised)).close()

    assert live.spoken == f"we go to the ice cream shop {expected}".strip()
    unchanged = revised.startswith("we go to the ice cream shop")
    assert sum(update.late_revisions for update in live.updates) == (0 if unchanged else 1)


def test_timed_words_are_matched_by_time_whatever_their_spelling(live):
    live.push(partial(timed("one two three"))).flush()
    live.push(final([Word("won't", 0.0, 0.55), Word("tree", 0.55, 0.92), Word("three", 0.92, 1.2)]))
    assert live.close().spoken == "one two three three"


def test_a_final_with_times_is_matched_to_partials_without(live):
    grow(live, untimed("the storm reached whales this morning and"))
    live.push(final(timed("the storm reached wales this morning and then"))).close()
    assert live.spoken == "the storm reached whales this morning and then"


@pytest.mark.parametrize("words_of", [timed, untimed])
def test_words_that_a_short_final_carries_over_come_out_once(live, words_of):
    words = words_of("a b c d e f g h")
    live.push(partial(words[:5], time=2)).flush()
    live.push(final(words[:2], time=2), partial(words[2:7], time=2.5), final(words[2:], time=3))
    assert live.close().spoken == "a b c d e f g h"


@pytest.mark.parametrize(("following", "expected"), [("a b c d", "a b c d"), ("x y", "a b c x y")])
def test_after_a_break_a_partial_may_go_on_or_start_afresh(live, following, expected):
    live.push(partial("a b c"), Hypothesis(break_=True), final(following))
    assert live.close().spoken == expected


@pytest.mark.parametrize("words_of", [timed, untimed])
def test_a_partial_may_drop_its_oldest_words(live, words_of):
    words = words_of(" ".join(f"w{number}" for number in range(200)))
    live.push(*(partial(words[max(0, end - 30) : end]) for end in range(1, 201)))
    assert [word.source for word in live.close().words] == words


@pytest.mark.parametrize("words_of", [timed, untimed])
def test_one_word_said_over_and_over_is_counted_right(live, words_of):
    assert len(grow(live, words_of("oui " * 300)).close().words) == 300


def test_a_final_sent_twice_is_dropped_even_after_a_partial_or_heartbeat(live):
    words = timed("the gates open at nine")
    live.push(final(words), final(words), partial([], time=9), partial(timed("so", 9)), final(words))
    assert live.close().spoken == "the gates open at nine so"


def test_the_same_word_at_other_times_or_with_none_is_no_repeat():
    assert Live(Script()).speak(timed("no no no")).close().spoken == "no no no"
    assert Live(Script()).speak("no no no").close().spoken == "no no no"


def test_overlapping_empty_and_backward_times_are_ordinary(live):
    words = [Word("a", 5, 6), Word("b", 5.5, 5.5), Word("c", 5.4, 5.2), Word("d", end=5.9), Word("e", 6)]
    live.speak(words[:2])
    grow(live, words[2:]).flush().push(final(words[2:])).close()
    assert [word.source for word in live.words] == words


def test_saved_state_stays_small_when_no_final_ever_comes(live):
    words = timed(" ".join(f"w{number % 97}" for number in range(1200)))
    sizes = [len(live.push(partial(words[:end])).session.save()) for end in range(2, 1201, 2)]
    assert max(sizes[300:]) < 1.2 * max(sizes[:300]) < 10_000


def test_too_many_new_words_are_refused_and_change_nothing(live):
    saved = live.push(partial("a b")).session.save()
    with pytest.raises(InputError, match="20001 new words"):
        live.push(final([Word("a")] * (limits.NEW_WORDS + 1), language="fr", time=9))
    assert live.session.save() == saved


def test_a_word_comes_out_with_its_latest_fields(live):
    first = Word("a", 0, 1, confidence=0.2)
    latest = replace(first, end=0.9, confidence=0.8, speaker=3, extra={"id": [7]})
    assert live.push(partial([first]), final([latest])).close().words[0].source == latest


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(("timed_partials", "timed_finals"), [(True, True), (False, True), (False, False)])
def test_a_recogniser_that_revises_in_every_way_has_each_word_put_out_once(
    seed, timed_partials, timed_finals
):
    habits = Habits(timed_partials, timed_finals, longest_carry=70 if seed == 0 else 12)
    messages, pieces = revised_stream(seed, habits, sentences=16 if seed == 0 else 8)
    live = Live(Script(), max_words=2 if seed % 2 else None)
    for number, message in enumerate(messages):
        live.push(message) if message else live.flush()
        if number % 9 == 0:
            live.reload()

    assert [number for word in live.close().words for number in word.source.extra["ids"]] == list(
        range(pieces)
    )


@pytest.mark.parametrize("words_of", [timed, untimed])
@pytest.mark.parametrize("carried", [60, 700])
def test_however_many_words_a_final_carries_over_they_come_out_once(live, words_of, carried):
    words = words_of(" ".join(bare(prose(carried + 30))))
    live.push(partial(words[: carried + 20], time=400)).flush()
    live.push(final(words[:20], time=400), partial(words[20:22], time=400), final(words[20:40], time=400))
    live.reload().push(partial(words[40:], time=400), final(words[40:], time=400))
    assert [word.source for word in live.close().words] == words


@pytest.mark.parametrize("words_of", [timed, untimed])
def test_words_that_a_short_final_withdrew_do_not_swallow_the_next_ones(live, words_of):
    live.push(partial(words_of("we saw the rise in"))).flush().push(final(words_of("we saw")))
    later = timed("the weather is fine today", 5) if words_of is timed else untimed("now the weather is fine")
    assert grow(live, later).close().spoken == "we saw the rise in " + " ".join(word.word for word in later)


@pytest.mark.parametrize("shift_s", [-0.3, 0.2, 0.3, 1.2])
@pytest.mark.parametrize("text", ["you", "no no", "thank you very much"])
def test_a_final_at_shifted_times_doubles_nothing(live, text, shift_s):
    live.push(partial(timed(text, 5), time=7)).flush()
    assert live.push(final(timed(text, 5 + shift_s), time=8)).close().spoken == text


@pytest.mark.parametrize(
    ("committed", "pending", "revised", "expected"),
    [
        ("by three", "percent year", "by 3% year on", "by three percent year on"),
        ("the seventy", "four stores", "the 74 stores", "the seventy four stores"),
        ("for five million", "dollars", "for $5 million", "for five million dollars"),
        ("at ten", "thirty we", "at 10 30 we go", "at ten thirty we go"),
        ("we sold", "twelve boats", "we sold 12 boats", "we sold 12 boats"),
        ("by 3%", "a", "by three percent a year", "by 3% a year"),
        ("some ice", "cream now", "some icecream now", "some ice cream now"),
        ("by three", "", "by 3% a year", "by three percent a year"),
        ("by three", "", "by 3.5% a year", "by three point five percent a year"),
        ("the seventy", "", "the 74 stores", "the seventy four stores"),
        ("it is forty", "", "it is $40 now", "it is forty dollars now"),
        ("in twenty", "", "in 2024 we", "in twenty twenty four we"),
        ("some two thousand", "", "some 2,356 came", "some two thousand three hundred fifty six came"),
    ],
)
def test_a_number_comes_out_as_spoken_or_as_written_with_its_unit(
    live, committed, pending, revised, expected
):
    live.push(partial(committed)).flush().push(partial(f"{committed} {pending}"))
    assert live.push(partial(revised)).reload().push(final(revised)).close().spoken == expected


def test_no_part_of_a_number_is_committed_from_a_partial_before_its_end_is_heard(live):
    assert grow(live, untimed("we have two hundred and fifty")).spoken == "we have"
    assert live.push(final("we have 256 boats")).close().spoken == "we have 256 boats"


@pytest.mark.parametrize(
    ("second", "start", "expected"),
    [
        ("harbour at noon", 0.6, "noon"),
        ("harbour at noon", 0.8, "noon"),
        ("leaves the harbor at noon", 0.0, "noon"),
        ("at noon", 0.94, "noon"),
        ("at", 0.9, ""),
        ("at noon", 1.2, "at noon"),
        ("harbour at noon", 1.2, "harbour at noon"),
        ("yes indeed", 0.9, "yes indeed"),
    ],
)
@pytest.mark.parametrize("has_partials", [False, True])
def test_words_that_a_final_repeats_from_the_last_come_out_once(live, second, start, expected, has_partials):
    first, second = timed("leaves the harbour at"), timed(second, start)
    live.speak(first).push(*[partial(second)] * has_partials).flush().reload().push(final(second))
    assert live.close().spoken == f"leaves the harbour at {expected}".strip()

    repeats = RepeatFilter()
    kept = [word.word for words in (first, second) for word in repeats.apply(final(words)).words]
    assert " ".join(kept) == live.spoken


def test_two_speakers_who_say_one_word_at_once_are_both_heard(live):
    both = [
        Word("yes", 1, 1.3, speaker="A"),
        Word("yes", 1.02, 1.32, speaker="B"),
        Word("so", 2, 3, speaker="B"),
    ]
    assert live.push(final(both[:1]), final(both[1:])).close().spoken == "yes yes so"


@pytest.mark.parametrize(("first_heard", "has_times"), [("goo", True), ("goo", False), ("could", True)])
@pytest.mark.parametrize("kind", [partial, final])
def test_a_word_said_three_times_is_no_repeat_of_a_final_though_first_misheard(
    live, first_heard, has_times, kind
):
    said = timed("very good good good") if has_times else final("very good good good").words
    second, third = (replace(word, word=first_heard) for word in said[2:])
    live.push(final(said[:2]), partial([second]), kind([said[2], third]))
    assert live.close().spoken == f"very good good {first_heard}"


def test_without_times_only_a_partial_can_show_that_a_final_repeats_the_last():
    assert Live(Script()).push(final("oh no"), final("no way")).close().spoken == "oh no no way"
    live = Live(Script()).push(final("leaves at"), partial("noon and"), final("at noon and back"))
    assert live.close().spoken == "leaves at noon and back"
