"""What holds for any stream."""

from dataclasses import replace
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from captions.speech import Run, cues_of
from virgule import RestoredWord, Word
from virgule.captions.captioner import Captioner, CaptionerState, FaultLog
from virgule.captions.profiles import PROFILES

NOUNS = [
    "snow",
    "roads,",
    "Glasgow",
    "closed.",
    "it",
    "and",
    "of",
    "forecasters",
    "ça va\u00a0?",
    "50",
    "<b>",
]
ARTICLES = ["the", "a"]

profiles = st.sampled_from(list(PROFILES.values())) | st.builds(
    lambda **limits: replace(PROFILES["bbc"], **limits),
    line_length=st.integers(24, 60),
    lines=st.integers(1, 4),
    min_duration_s=st.floats(0, 2),
    max_duration_s=st.floats(3, 10),
    max_cps=st.none() | st.floats(10, 25),
)
phrases = st.tuples(
    st.sampled_from([*ARTICLES, None, None, None]),
    st.sampled_from(NOUNS),
    st.sampled_from(["%", *[None] * 9]),
)


@st.composite
def speech(draw, lengths=(0.1, 0.25, 0.4, 0.6), pauses=(0, 0, 0, 0.2, 1.5, 9), speakers="AAAAAAAAB"):
    """Well-timed words, in which an article is always close before its noun."""
    words, time = [], 0.0
    count = draw(st.integers(1, 60))
    for article, noun, sign in draw(st.lists(phrases, min_size=count, max_size=count)):
        time, speaker = time + draw(st.sampled_from(pauses)), draw(st.sampled_from(speakers))
        for text in filter(None, (article, noun, sign if noun == "50" else None)):
            source = Word(
                text, round(time, 3), round(time := time + draw(st.sampled_from(lengths)), 3), speaker=speaker
            )
            words.append(RestoredWord(source, text, 0.9, text.endswith((".", "?"))))
    return words


@st.composite
def disorder(draw):
    """Updates with missing, backward and equal times, breaks, new clocks and new runs."""
    times = st.none() | st.floats(0, 200)
    run, updates = Run(), []
    for number in range(draw(st.integers(1, 12))):
        texts = draw(st.lists(st.sampled_from([*NOUNS, *ARTICLES, "&", "x" * 70]), max_size=12))
        words = [
            RestoredWord(
                Word(text, draw(times), draw(times), speaker=draw(st.sampled_from([None, 1, 2]))), text, 0.5
            )
            for text in texts
        ]
        cause = draw(st.sampled_from(["input", "input", "idle", "break", "close"]))
        fields = {"shift": draw(st.sampled_from([0.0, 0.0, 50.0])), "time": draw(st.floats(0, 200))}
        updates.append(run.update(words, cause=cause, closed=cause == "close", **fields))
        run = Run(run=str(number + 2)) if cause == "close" else run
    return updates


def assert_every_word_once_in_order(cues, updates, profile):
    shown = [line.removeprefix(profile.speaker_mark) for cue in cues for line in cue.lines]
    assert " ".join(shown) == " ".join(word.text for update in updates for word in update.committed)
    assert all(before.end + profile.gap_ms <= after.start for before, after in pairwise(cues))
    for cue in cues:
        assert 0 <= cue.start < cue.end <= cue.start + profile.max_duration_s * 1000
        assert len(cue.lines) <= profile.lines
        assert all(len(line) <= profile.line_length or line.endswith("x" * 70) for line in cue.lines)


def is_readable(cue, profile):
    seconds = (cue.end - cue.start) / 1000 + 1e-9
    return (
        seconds >= profile.min_duration_s
        and len(cue.words) / seconds * 60 <= (profile.max_wpm or 1e9)
        and sum(map(len, cue.lines)) / seconds <= (profile.max_cps or 1e9)
    )


@given(speech(), profiles)
def test_cues_keep_the_profiles_limits_and_every_word(words, profile):
    updates = Run().whole(words)
    cues = cues_of(updates, profile)

    assert_every_word_once_in_order(cues, updates, profile)
    for line in (line.removeprefix(profile.speaker_mark) for cue in cues for line in cue.lines):
        assert line.split(" ")[-1] not in ARTICLES
        assert not line.startswith("%")
    for before, after in pairwise(cues):
        is_full_length = before.end - before.start == profile.max_duration_ms
        assert is_full_length or not profile.gap_ms < after.start - before.end < profile.min_pause_ms


@given(speech(speakers="A"), profiles)
@pytest.mark.slow
def test_a_cue_is_in_step_with_its_speech(words, profile):
    cues = cues_of(Run().whole(words), profile)

    assert cues
    for cue in cues:
        assert 0 <= cue.start - cue.words[0].start <= 1000 + 200 + profile.gap_ms


@given(speech(), profiles)
def test_every_cue_that_cannot_be_read_in_time_is_reported_and_no_other(caplog, words, profile):
    cues = cues_of(Run().whole(words), profile)

    assert cues
    for cue in cues:
        caplog.clear()
        fault_log = FaultLog("news", profile)
        fault_log.note([cue])
        fault_log.warn()
        assert bool(caplog.messages) != is_readable(cue, profile)


@given(speech(lengths=[0.8], pauses=[2.0], speakers="A"), st.sampled_from(list(PROFILES.values())))
def test_slow_speech_is_always_readable(words, profile):
    cues = cues_of(updates := Run().whole(words), profile)

    assert_every_word_once_in_order(cues, updates, profile)
    assert all(is_readable(cue, profile) for cue in cues)


@settings(max_examples=40)
@given(speech(), profiles)
def test_cues_do_not_depend_on_how_words_were_batched(words, profile):
    assert cues_of(Run().whole(words), profile) == cues_of([Run().close(words)], profile)


@given(disorder(), profiles, st.lists(st.floats(0, 5), min_size=12, max_size=12), st.booleans())
def test_no_disorder_of_times_loses_a_word_or_sends_a_cue_backwards(updates, profile, waits, is_live):
    captioner, cues, wall = Captioner("news", profile, CaptionerState()), [], 1000.0
    for update, wait in zip(updates, waits, strict=False):
        cues += captioner.push(update, wall if is_live else None).cues
        cues += captioner.release(wall := wall + wait, 3).cues if is_live else []

    assert_every_word_once_in_order(cues + captioner.flush().cues, updates, profile)
