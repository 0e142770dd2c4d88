"""The rows of a live screen, with a clock that the test moves."""

from dataclasses import replace
from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from captions.speech import BBC, NEWS, Run, plain, said
from virgule.captions.roll_up import RollUp
from virgule.captions.timeline import Timeline


class Screen:
    def __init__(self, columns=32):
        self.roll_up = RollUp(replace(BBC, line_length=columns, speaker_mark=">> "), 15)
        self.timeline, self.run = Timeline(), Run()
        self.now, self.dropped, self.pending, self.shown = 1000.0, 0, [], []
        self.frames = [(self.now, [])]

    @property
    def rows(self):
        return [row.text for row in self.roll_up.rows]

    def send(self, words=(), pending=(), age=0, **fields):
        captions = self.timeline.place(
            self.run.update(words, pending, **fields), BBC, self.now, self.now - age
        )
        self.roll_up.add(captions)
        self.pending = captions.pending
        return self.wait(0)

    def wait(self, seconds):
        for step in range(round(seconds * 20) + 1):
            self.now += 0.05 * (step > 0)
            change = self.roll_up.advance(self.now)
            self.dropped += change.dropped
            self.shown += [placement.text for placement in change.placements]
            if change:
                self.frames.append((self.now, self.rows))
        return self

    def seconds_on_screen(self, word):
        frames = pairwise(self.frames)
        return sum(end - start for (start, rows), (end, _) in frames if word in " ".join(rows).split())


def numbered(first, count):
    return said(" ".join(f"word{number}" for number in range(first, first + count)), first * 0.4)


def test_at_speaking_pace_no_word_waits():
    screen = Screen()

    for word in said(" ".join([NEWS] * 3)):
        assert screen.send([word]).rows[-1].endswith(word.text)
        screen.wait(0.3)


def test_a_burst_is_shown_whole_and_slowly_enough_to_read():
    screen = Screen().send(numbered(0, 24)).send(numbered(24, 24)).wait(20)

    assert (screen.dropped, screen.rows) == (0, [])
    assert min(screen.seconds_on_screen(f"word{number}") for number in range(48)) >= 1.2


def test_a_break_waits_for_the_last_words_and_the_next_ones_start_afresh():
    screen = Screen().send(said("Back soon."), cause="break").send(said("Buy now", 5)).wait(3)

    assert [rows for _, rows in screen.frames] == [[], ["Back soon."], ["Buy now"]]
    assert 2 <= screen.seconds_on_screen("soon.") < 2.1


def test_a_flood_is_cut_short_and_the_screen_is_soon_live_again():
    screen = Screen()
    for number in range(500):
        screen.send(numbered(number, 1))

    screen.wait(17).send(said("Live", 300))

    assert screen.rows[-1] == "Live"
    assert screen.dropped + len(screen.shown) == 501
    assert screen.dropped > 400


def test_words_of_a_backlog_are_dropped_by_when_they_were_committed():
    screen = Screen().send(said("Long ago"), age=60).send(said("Just now", 60), age=1)

    assert (screen.rows, screen.dropped) == (["Just now"], 2)


def test_the_halves_of_a_joined_word_share_a_row():
    words = said("She is a very well- known singer.")
    words[4] = replace(words[4], join=True)

    screen = Screen(columns=20).send(words[:5], words[5:]).send(words[5:])

    assert screen.rows == ["She is a very", "well-known singer."]


@given(
    st.lists(st.tuples(st.sampled_from(plain(NEWS).split()), st.sampled_from(["", ",", ".”"])), min_size=9)
)
def test_a_pending_word_that_is_shown_is_committed_to_the_same_row_whatever_marks_it_gains(words):
    screen = Screen()
    for at in range(0, len(words), 3):
        bare, marked = (
            [word + mark * is_marked for word, mark in words[at : at + 3]] for is_marked in (0, 1)
        )
        before = screen.send(pending=said(" ".join(bare))).rows[-1:]
        previewed = screen.roll_up.preview(screen.pending).split()

        screen.send(said(" ".join(marked[: len(previewed)])) if previewed else [])

        if previewed:
            assert screen.rows[-1] == " ".join(before + marked[: len(previewed)])
        screen.send(said(" ".join(marked[len(previewed) :])) if marked[len(previewed) :] else []).wait(2)
