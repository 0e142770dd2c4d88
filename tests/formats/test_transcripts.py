"""CTM, Rev's .nlp, subtitles, the corpus format and plain text."""

import pytest

from formats import dialects
from formats.listening import heard, played, problems, read, said, spans
from support.messages import timed
from virgule import Word
from virgule.errors import InputError


def test_ctm_skips_comments_silences_and_all_but_the_first_alternative():
    content = """;; a reference
        news A 0.30 0.30 (uh) -2.5 fp anna
        news A 0.60 0.10 <eps>
        news A * * <ALT_BEGIN>
        news A 0.70 0.20 it's NA
        news A * * <ALT>
        news A 0.70 0.10 it
        news A 0.80 0.10 is
        news A * * <ALT_END>
        news A 0,90 0,20 th- ;; cut off
    """
    assert heard(read(content)) == [
        Word("uh", 0.3, 0.6, confidence=-2.5, speaker="anna"),
        Word("it's", 0.7, 0.9),
        Word("th-", 0.9, 1.1),
    ]


@pytest.mark.parametrize(("channels", "second"), [("AB", "news/B"), ("12", "news/2"), ("01", "news/1")])
def test_ctm_channels_are_streams(channels, second):
    content = "".join(dialects.ctm(timed("hi"), channel=channel) for channel in channels)
    assert [hypothesis.stream for hypothesis in read(content)] == ["news", second]


def test_a_bad_ctm_line_is_reported_and_the_rest_is_read():
    content = dialects.ctm() + "news A 6.0 soon late\nnews A nan 0.1 late\nnews A 7.0\n"
    assert [line for line, _ in problems(content)] == [10, 11, 12]
    assert problems(content)[0][1].endswith("'soon' is not a number")


def test_ctm_closes_recordings_that_it_has_long_left():
    content = "".join(dialects.ctm(timed("hi"), f"r{number}") for number in range(66))

    assert [hypothesis.stream for hypothesis in read(content) if hypothesis.close] == ["r0", "r1"]
    assert problems(2 * content) == [
        (67, "'r0' goes on after many others; sort the file with `sort -s -k1,2`")
    ]


def test_in_a_file_overlapping_speakers_restart_no_clock_but_a_return_to_the_start_does():
    overlap = played(read(dialects.ctm(timed("one two", 20) + timed("three", 40) + timed("four", 25))))
    restart = played(read(dialects.ctm(timed("one two", 300) + timed("three four", 0))))

    assert {update.shift for update in overlap.updates} == {0}
    assert restart.updates[-1].shift == 300.6


def test_nlp_columns_are_found_by_name_and_marks_and_case_are_kept():
    content = """token|speaker|ts|endTs|punctuation|prepunctuation|case|tags|wer_tags
        good|1|3.24|3.37||"|UC|[]|[]
        NexGen|2|||."||MC|['7:ORG']|['7']
        think|2|4|.|||CA|[]|[]
    """
    assert heard(read(content)) == [
        Word('"Good', 3.24, 3.37, speaker="1"),
        Word('NexGen."', speaker="2"),
        Word("think", 4, speaker="2"),
    ]


def test_srt_drops_styling_but_keeps_numbers_and_tags():
    content = """1
        00:00:01,000 --> 00:00:02,300 X1:10 X2:20
        {\\an8}<i>Good</i>
        <font color="red">news.</font>

        2
        00:00:03,000 --> 00:00:04,000
        42

        3
        00:00:05.000 --> 00:00:06.000
        [door slams] R&D <unk>
        1984
    """
    words = heard(read(content))

    assert spans(words[:3]) == [("Good", 1.0, 1.6), ("news.", 1.6, 2.3), ("42", 3.0, 4.0)]
    assert [word.word for word in words[3:]] == ["[door slams]", "R&D", "<unk>", "1984"]


def test_srt_with_blank_lines_missing_or_astray_loses_no_word():
    content = "1\n00:00:01,000 --> 00:00:02,000\none\n2\n00:00:02,000 --> 00:00:03,000\ntwo\n\nthree\n\n"
    assert said(read(content + "3\n00:00:04,000 --> 00:00:05,000\nfour")) == "one two three four"


def test_the_cues_that_whisper_prints_are_read_less_their_colours():
    content = "[00:01.000 --> 00:02.300]  \x1b[32mGood\x1b[0m news.\n[00:00:03.000 --> 00:00:04.000]   42\n"
    assert spans(heard(read(content))) == [("Good", 1.0, 1.6), ("news.", 1.6, 2.3), ("42", 3.0, 4.0)]


@pytest.mark.parametrize("format", ["srt", "vtt"])
def test_text_with_no_cues_is_not_taken_for_subtitles(format):
    [(_, reason)] = problems("Page not found\n", format)
    assert reason.startswith("not subtitles: 'Page not found'")


def test_a_cue_with_broken_times_is_reported():
    [(line, reason)] = problems("1\n00:00:01,000 --> 00:00:02,000\none\n\n2\n00:0x:03 --> 4\ntwo\n")
    assert (line, reason[:17]) == (6, "not a cue's times")


def test_webvtt_has_notes_voices_escapes_and_times_inside_cues():
    content = """WEBVTT - the news
        X-TIMESTAMP-MAP=LOCAL:00:00:00.000,MPEGTS:900000

        STYLE
        ::cue { color: red }

        NOTE not
        spoken

        opening
        01:00.000 --> 01:03.000 align:start
        <v.loud Anna>R&amp;D <01:01.000><c.red>&lt;unk&gt;</c></v>
        <v Ben><01:02.000>ye<01:02.500>s
    """
    assert heard(read(content)) == [
        Word("R&D", 60, 61, speaker="Anna"),
        Word("<unk>", 61, 62, speaker="Anna"),
        Word("yes", 62, 63, speaker="Ben"),
    ]


def test_rolled_up_lines_and_repeated_cues_come_out_once_but_repeated_speech_stays():
    cues = [
        ("00.000", "02.000", " \ngood<00:00:00.500><c> evening</c>"),
        ("02.000", "02.010", "good evening\n "),
        ("02.010", "04.000", "good evening\nis it raining"),
        ("02.010", "04.000", "good evening\nis it raining"),
        ("04.000", "05.000", "no"),
        ("05.000", "06.000", "no"),
    ]
    content = "WEBVTT\n\n" + "".join(f"00:00:{a} --> 00:00:{b}\n{text}\n\n" for a, b, text in cues)
    assert said(read(content)) == "good evening is it raining no no"


def test_each_document_of_a_corpus_is_a_recording():
    hypotheses = read('{"text": "Hi there.\\nBye.", "id": 7, "language": "PL"}\n{"id": "b", "words": []}\n')

    assert said(hypotheses) == "Hi there. Bye."
    assert [(hypothesis.stream, hypothesis.close) for hypothesis in hypotheses[2:]] == [
        ("7", False),
        ("7", True),
        ("b", True),
    ]
    assert hypotheses[0].language == "PL"


@pytest.mark.parametrize(
    "content",
    [
        "[music] welcome back",
        "we sold 3 4 apples",
        "# 1 in the charts",
        "{laughs} well",
        "12\nangry men",
        "a --> b",
    ],
)
def test_text_that_looks_like_something_else_is_still_text(content):
    assert said(read(content)) == " ".join(content.split())


@pytest.mark.parametrize(
    "content",
    [
        dialects.ctm().replace(" ", ","),
        '<?xml version="1.0"?>\n<tt/>',
        "SPEAKER news 1 0.30 1.20 <NA> <NA> a\n" * 3,
    ],
    ids=["csv", "xml", "rttm"],
)
def test_an_unknown_format_is_not_taken_for_text(content):
    with pytest.raises(InputError, match="pass --from text"):
        read(content)
    assert said(read(content, "text")) == " ".join(content.split())


def test_any_tag_that_a_cue_closes_is_styling():
    content = (
        "1\n00:00:01,000 --> 00:00:03,000\nat <s>ten</s> <Bold weight=9>noon <unk>\nsharp</bold> 2 < 3\n"
    )
    assert said(read(content)) == "at ten noon <unk> sharp 2 < 3"


def test_a_document_with_an_empty_id_is_named_after_its_file():
    hypotheses = read('{"id": "", "text": "good evening"}')
    assert (said(hypotheses), {hypothesis.stream for hypothesis in hypotheses}) == ("good evening", {"news"})
