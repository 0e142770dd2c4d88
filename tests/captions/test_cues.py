from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest

from captions.speech import BBC, NEWS, Run, cues_of, lines_of, plain, rendered, said, styled, untimed
from virgule import SettingsError, Word, text_of
from virgule.captions.captioner import Captioner, CaptionerState
from virgule.captions.profiles import PROFILES

SIX = datetime(2026, 3, 1, 18, tzinfo=UTC)


def spans(cues):
    return [(cue.start, cue.end) for cue in cues]


def text(cues):
    return " ".join(line for cue in cues for line in cue.lines)


def test_cues_break_at_sentences_and_clauses():
    assert lines_of(NEWS) == [
        ["Good evening."],
        ["Heavy snow has closed roads across", "Scotland and the north of England."],
        ["In Glasgow, more than forty", "schools stayed shut on Monday,"],
        ["and trains to London were cancelled."],
        ["So how long will the cold last?"],
    ]


@pytest.mark.parametrize(
    ("language", "speech", "lines"),
    [
        ("en", "Nobody saw that the cat left.", ["Nobody saw", "that the cat left."]),
        ("en", "Prices rose 50 % overnight.", ["Prices rose", "50 % overnight."]),
        ("en", "Shoppers love Marks & Spencer.", ["Shoppers love", "Marks & Spencer."]),
        ("en", "Today Mr. Brown spoke again.", ["Today Mr. Brown", "spoke again."]),
        ("fr", "Vous regardez le journal_?", ["Vous regardez", "le journal ?"]),
        ("gl", "Hoxe pechou unha escola máis.", ["Hoxe pechou", "unha escola máis."]),
    ],
)
def test_what_belongs_together_stays_on_one_line(language, speech, lines):
    assert lines_of(speech, language=language, line_length=18) == [lines]


@pytest.mark.parametrize("lead", range(8))
@pytest.mark.parametrize(
    ("language", "number"),
    [
        ("en", "two hundred and fifty million pounds"),
        ("en", "three point eight percent"),
        ("fr", "deux mille quatre cent vingt"),
        ("es", "doscientos treinta y cinco"),
    ],
)
def test_a_spoken_number_stays_on_one_line_wherever_it_falls(language, number, lead):
    cues = lines_of(f"{'word ' * (4 + lead)}{number} {'word ' * 9}end.", language=language)

    assert any(number in line for cue in cues for line in cue)


def test_joined_words_are_not_parted():
    words = said("She is a very well- known singer.")
    words[4] = replace(words[4], join=True)

    assert cues_of([Run().close(words)], line_length=20)[0].lines == ["She is a very", "well-known singer."]


def test_a_word_longer_than_a_line_is_kept_whole_and_reported(caplog):
    vtt = rendered(
        [Run().close(said("See Llanfairpwllgwyngyll today."))], "vtt", replace(BBC, line_length=12)
    )

    assert "\nLlanfairpwllgwyngyll\n" in vtt
    assert "with a word too long for 12 characters" in caplog.text


@pytest.mark.parametrize(("profile", "mark"), [("bbc", "- "), ("netflix", "-"), ("dcmp", ">> ")])
def test_a_new_speaker_is_marked(profile, mark):
    cues = lines_of("A: Is the road open again now? B: No, it is still shut tonight.", PROFILES[profile])

    assert cues == [["Is the road open again now?"], [f"{mark}No, it is still shut tonight."]]


def test_a_quick_exchange_shares_a_cue_but_not_a_line():
    assert lines_of("A: Are you ready? B: Yes. A: Then we begin.")[1] == ["- Yes.", "- Then we begin."]


def test_a_short_cue_stays_into_the_silence():
    assert spans(cues_of(Run().whole(said("Hello. / / / / Goodbye.")))) == [(0, 1000), (4400, 5400)]


def test_fast_speech_keeps_every_word_stays_in_step_and_is_reported(caplog):
    speech = " ".join(["This is really much too quick for anyone to read."] * 20)
    updates = Run().whole(said(speech, pace=0.15))

    cues = cues_of(updates)
    rendered(updates, "vtt")

    assert text(cues) == speech
    assert all(cue.start == cue.words[0].start for cue in cues)
    assert caplog.messages == [
        "stream 'news': 19 of 20 cues too fast for 180 words a minute, the first at 00:00:00.000; "
        "every word is kept"
    ]


def test_speech_within_the_limits_gives_no_warning(caplog):
    for profile in PROFILES.values():
        rendered(Run().whole(said(NEWS)), "vtt", profile)

    assert caplog.messages == []


@pytest.mark.parametrize("profile", PROFILES.values())
@pytest.mark.parametrize("format", ["vtt", "scc", "paragraphs"])
def test_untimed_text_gets_one_warning_that_its_times_are_estimates(caplog, format, profile):
    rendered([Run().close(untimed(plain(NEWS)))], format, profile)

    [warning] = caplog.messages
    assert "its words have no times, so the captions' times are estimates" in warning


def test_a_break_clears_the_screen():
    run = Run()
    before = run.update(said("Back soon."), cause="break", time=0.9)

    assert spans(cues_of([before, run.close(said("Buy now.", 1.0))], min_duration_s=3)) == [
        (0, 900),
        (1000, 4000),
    ]


def test_a_change_of_language_starts_a_cue():
    run = Run()
    cues = cues_of([run.update(said("He said")), run.close(said("bonjour.", 0.8), language="fr")])

    assert [(cue.language, cue.lines) for cue in cues] == [("en", ["He said"]), ("fr", ["bonjour."])]


def test_times_go_on_when_the_recogniser_reconnects():
    run = Run()
    updates = [run.update(said("One two three.", 10)), run.close(said("Four five six.", 2), shift=11.2)]

    assert [cue.start for cue in cues_of(updates)] == [10_000, 13_200]


@pytest.mark.parametrize(
    ("origin", "start"),
    [(None, 14_200), (SIX + timedelta(minutes=1), 62_000), (SIX - timedelta(hours=1), 14_200)],
)
def test_a_second_run_follows_the_first_by_its_origin_if_that_is_later(origin, start):
    first = Run(origin=SIX).close(said("One two three.", 10))
    second = Run(run="2", origin=origin).close(said("Four five six.", 2))

    assert [cue.start for cue in cues_of([first, second])] == [10_000, start]


def test_an_untimed_word_goes_between_its_neighbours():
    words = said("Gate 12 is open.")
    words[1] = replace(words[1], source=Word("12"))

    [cue] = cues_of([Run().close(words)])

    assert [word.start for word in cue.words] == [0, 400, 800, 1200]


def test_an_untimed_word_that_opens_a_sentence_goes_with_the_words_after_it(caplog):
    words = [*said("It has dried up."), *untimed("40"), *said("boats were stranded.", 9.35)]

    assert [(cue.start, cue.lines) for cue in cues_of([Run().close(words)])][1:] == [
        (9000, ["40 boats were stranded."])
    ]
    assert caplog.messages == []


def test_a_span_is_one_word_from_its_first_words_start_to_its_last_words_end():
    words = said("Um, it rose two point five percent. [music] / / / Bye.")
    words = styled(words, "", "It", None, "2.5%.", "", "", "", "")

    first, _ = cues_of([Run().close(words)])

    assert [(word.text, word.start, word.end) for word in first.words] == [
        ("It", 400, 800),
        ("rose", 800, 1200),
        ("2.5%.", 1200, 2800),
    ]
    assert first.words[-1].sentence_end


def test_a_hidden_word_leaves_its_space_as_in_running_text():
    words = styled(said("A well- um known face."), None, None, "", None, None)
    words[1].join = True

    assert cues_of([Run().close(words)])[0].lines == [text_of(words)] == ["A well- known face."]


def test_a_span_with_a_space_is_not_parted():
    words = styled(
        said("It cost two point five billion pounds today."), None, None, "£2.5 billion", *[""] * 4
    )

    assert cues_of([Run().close(words)], line_length=19)[0].lines == ["It cost", "£2.5 billion today."]


@pytest.mark.parametrize("batch", [Run.whole, lambda run, words: [run.close(words)]])
def test_a_note_sign_stays_with_its_sung_line(batch):
    words = said("♪ The sun is up. ♪ ♪ The road is long. ♪ / / / That was our last song.", pace=0.6)

    assert [cue.lines for cue in cues_of(batch(Run(), words))] == [
        ["♪ The sun is up. ♪"],
        ["♪ The road is long. ♪"],
        ["That was our last song."],
    ]


def test_the_sign_for_a_new_speaker_starts_a_line_and_is_not_doubled():
    cues = lines_of(">> Is it open? >> Not yet. >> When? >> Tomorrow.")

    assert [line for cue in cues for line in cue] == [
        ">> Is it open?",
        ">> Not yet.",
        ">> When?",
        ">> Tomorrow.",
    ]


def test_speakers_take_the_bbcs_colours_in_order_and_the_longest_silent_gives_one_up():
    updates = [Run().close(said(" / ".join(f"{speaker}: Yes indeed." for speaker in "ABACDEA")))]

    colours = [colour for cue in cues_of(updates) for colour in cue.colours]

    assert colours == ["white", "yellow", "white", "cyan", "lime", "yellow", "white"]
    assert {colour for cue in cues_of(updates, PROFILES["netflix"]) for colour in cue.colours} == {"white"}


def test_a_speaker_is_named_by_the_house_style_or_by_a_label_that_is_a_name():
    named = [replace(word, speaker_name="Anna") for word in said("Good evening.", speaker="spk_0")]
    labels = ["Tom Reed", "SPEAKER_01", "Guest-1", "Speaker B", "UU", 3]
    others = [word for at, label in enumerate(labels) for word in said("Hello.", 2 + 2 * at, speaker=label)]

    lines = [line for cue in cues_of([Run().close(named + others)]) for line in cue.lines]

    assert lines == ["Anna: Good evening.", "- Tom Reed: Hello.", *["- Hello."] * 5]


def test_untimed_words_end_at_the_streams_clock():
    [cue] = cues_of([Run().close(untimed("One two three."), time=30.0)])

    assert (cue.start, cue.words[-1].end) == (28_950, 30_000)


def test_one_stray_time_does_not_drag_the_rest_along():
    words = said("One two three four.")
    words[1] = replace(words[1], source=Word("two", 9000, 9001))

    assert spans(cues_of([Run().close(words)])) == [(0, 1600)]


@pytest.mark.parametrize("limit", [{"lines": 0}, {"line_length": 3}, {"max_wpm": float("nan")}])
def test_an_impossible_limit_names_its_option(limit):
    with pytest.raises(SettingsError, match=f"--{next(iter(limit)).replace('_', '-')} must be from"):
        replace(BBC, **limit)


class TestLive:
    @pytest.fixture
    def captioner(self):
        return Captioner("news", BBC, CaptionerState())

    def test_a_cue_does_not_wait_for_the_sentence_to_end(self, captioner):
        words = said(" ".join(["and so the story goes on without any end in sight"] * 6))
        updates, waits, cues = Run().word_by_word(words), [], []
        for tenth in range(400):
            if tenth % 4 == 0 and updates:
                cues += captioner.push(updates.pop(0), tenth / 10).cues
            released = captioner.release(tenth / 10, 3).cues
            waits += [tenth / 10 - word.arrived for cue in released for word in cue.words]
            cues += released

        assert len(waits) == len(words)
        assert max(waits) < 3.11
        assert all(before.end <= after.start for before, after in pairwise(cues))
        assert not any(line.endswith(" the") for cue in cues for line in cue.lines)

    def test_a_finished_sentence_goes_at_once(self, captioner):
        captioner.push(Run().update(said("That is all.")), 100)

        assert text(captioner.release(100.2, 3).cues) == "That is all."

    def test_an_article_waits_for_its_noun_but_not_for_ever(self, captioner):
        captioner.push(Run().update(said("We saw the")), 100)

        assert [text(captioner.release(wall, 3).cues) for wall in (102, 103, 105, 106)] == [
            "",
            "We saw",
            "",
            "the",
        ]

    def test_a_number_waits_for_its_end(self, captioner):
        run, words = Run(), said("It will cost two hundred and fifty million.")
        captioner.push(run.update(words[:6], words[6:]), 100)
        early = captioner.release(103, 3).cues
        captioner.push(run.update(words[6:]), 104)

        assert [text(early), text(captioner.release(104.2, 3).cues)] == [
            "It will cost",
            "two hundred and fifty million.",
        ]

    def test_the_note_that_closes_a_line_already_on_air_gets_no_cue(self, captioner):
        run, words = Run(), said("♪ The sun is up. ♪")
        captioner.push(run.update(words[:-1]), 100)
        cues = captioner.release(101, 3).cues + captioner.push(run.close(words[-1:]), 102).cues

        assert [cue.lines for cue in cues] == [["♪ The sun is up."]]

    def test_the_time_that_a_recogniser_was_away_counts(self, captioner):
        run = Run()
        captioner.push(run.update(said("One two three.")), 100)
        cues = captioner.push(run.close(said("Four five six."), shift=1.2), 130).cues

        assert [cue.start for cue in cues] == [0, 30_000]

    def test_a_stream_with_no_times_is_placed_by_the_wall_clock(self, captioner):
        run = Run()
        cues = captioner.push(run.update(untimed("One two three.")), 100).cues
        cues += captioner.push(run.update(pending=untimed("Four five six.")), 160).cues
        cues += captioner.push(run.update(untimed("Four five six."), cause="idle"), 163).cues

        assert [cue.start for cue in cues + captioner.flush().cues] == [0, 58_950]
