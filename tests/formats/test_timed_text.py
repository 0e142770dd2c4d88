"""Tables, LRC, SBV and printed lines, and the rule that times never become words."""

import pytest

from formats.listening import heard, played, problems, read, said, spans
from virgule.errors import InputError
from virgule.formats.files import Line
from virgule.formats.recordings import read_pipe

GOOD_NEWS = [("Good", 1.0, 1.6), ("news.", 1.6, 2.3)]


def clock(seconds, mark="."):
    return f"00:00:{seconds:06.3f}".replace(".", mark)


def as_whisper_cpp_writes(format, texts, step_s=0.25):
    """Each text is a cue, which starts as the last one ends."""
    cues = [(at * step_s, (at + 1) * step_s, text) for at, text in enumerate(texts)]
    head, line = {
        "printed": ("\n", lambda a, b, text: f"[{clock(a)} --> {clock(b)}]  {text}\n"),
        "srt": ("", lambda a, b, text: f"1\n{clock(a, ',')} --> {clock(b, ',')}\n{text}\n\n"),
        "vtt": ("WEBVTT\n\n", lambda a, b, text: f"{clock(a)} --> {clock(b)}\n{text}\n\n"),
        "csv": ("start,end,text\n", lambda a, b, text: f'{round(a * 1000)},{round(b * 1000)},"{text}"\n'),
        "lrc": ("[by:whisper.cpp]\n", lambda a, b, text: f"[00:{a:05.2f}]{text}\n"),
    }[format]
    return head + "".join(line(*cue) for cue in cues)


every_cpp_format = pytest.mark.parametrize("format", ["printed", "srt", "vtt", "csv", "lrc"])


@pytest.mark.parametrize(
    "content",
    [
        "start\tend\ttext\n1000\t2300\tGood news.\n",
        'start,end,text\n1000,2300," Good news."\n',
        '1000, 2300, " Good news."\n',
        "1.000000\t2.300000\tGood news.\n",
        'Monday\n\nsep=;\n"Text";"Start (s)";"End (s)";\nGood news.;1;2,3;\n;;;\n',
        ",start_time,end_time,text\n0,00:00:01,00:00:02.3,Good news.\n",
        "0:00:01.000,0:00:02.300\nGood\nnews.\n",
        "Detected language: English\n[00:01.000 --> 00:02.300]  Good news.\n",
        "[1.00s -> 2.30s]  Good news.\n",
        "[00:01 - 00:02.3]: Good news.\n",
        "1.000 -- 2.300: Good news.\n",
        "00:00:01,000 --> 00:00:02,300 Good news.\n",
        "[ti:News]\n[00:01.00]Good\nnews.\n[00:02.30]\n",
        "[00:01.00]<00:01.00>Good <00:01.60>news.<00:02.30>\n",
        "[00:01.00]Good [00:01.60]news.[00:02.30]\n",
    ],
)
def test_a_cue_is_read_however_it_is_written(content):
    assert spans(heard(read(content))) == GOOD_NEWS


def test_whispers_tsv_quotes_nothing_and_a_csv_may():
    assert said(read('start\tend\ttext\n0\t900\t"No," she said\n900\t2000\t"Why\n')) == '"No," she said "Why'
    assert (
        said(read('start,end,text\n0,900,"""No,"" she said"\n900,2000,well, yes\n'))
        == '"No," she said well, yes'
    )


def test_whole_seconds_are_told_from_milliseconds_by_the_pace_and_a_mixture_is_reported():
    assert spans(heard(read("start,end,text\n0,2,hello\n60,90,you\n"))) == [("hello", 0, 2), ("you", 60, 90)]
    assert spans(heard(read("start,end,text\n0.0,30.0,you\n"))) == [("you", 0, 30)]
    assert spans(heard(read("start,end,text\n0.0,900.0,you\n"))) == [("you", 0, 0.9)]
    assert [line for line, _ in problems("start,end,text\n0,900,hello\n0.9,2.1,you\n")] == [3]


@pytest.mark.parametrize(
    ("content", "line"),
    [
        ("start,end,text\n0,900,one\nsoon,,two\n", 3),
        ("[00:01.000 --> 00:02.000]  one\nLoading the model\n", 2),
        ("start,end,text\n0,900,one\n#N/A,1200,two\n", 3),
        ("start;end;text\n380;2.760;one\n", 2),
        ("[00:01.00]one\n[00:02.00][00:09.00]chorus\n", 2),
        ("[offset:+500]\n[00:01.00]one\n", 1),
        ("00:00:07.000 --> 00:00:1d.890\n\n00:00:12.000 --> 00:00:13.000\none\n", 1),
        ("0:00:01.000,0:00:02.000\none\n\n0:00:0x.000,0:00:04.000\n", 4),
    ],
)
def test_a_line_that_cannot_be_placed_is_reported(content, line):
    assert [number for number, _ in problems(content)] == [line]


def test_an_lrc_line_does_not_stretch_over_a_silence():
    assert spans(heard(read("[00:01.00]hello\n[01:40.00]again\n"))) == [
        ("hello", 1, 1.7),
        ("again", 100, 100.35),
    ]


def test_words_between_a_blank_line_and_the_next_times_are_no_label_in_srt():
    content = "00:00:01,000 --> 00:00:02,000\none\n\ntwo\n00:00:02,000 --> 00:00:03,000\nthree\n"
    assert said(read(content)) == "one two three"


def test_a_pipe_names_another_format_and_goes_on():
    [[refusal], [_, record]] = read_pipe([Line(1, 'Scenarist_SCC V1.0\n{"text": "hi"}')], "news")
    assert (str(refusal.content)[:11], record.text) == ("this is SCC", '{"text": "hi"}')


def test_a_number_alone_in_sbv_is_speech():
    assert said(read("0:00:01.000,0:00:02.000\ngate\n12\n0:00:02.000,0:00:03.000\n7\n")) == "gate 12 7"


@every_cpp_format
@pytest.mark.parametrize("step_s", [0.02, 0.25])
def test_whisper_cpps_pieces_are_joined(format, step_s):
    pieces = "| We| aren|'t| very| very| sure|,| 3|.|5|%| of| 1|,|0|0|0| |7|.".split("|")
    words = heard(read(as_whisper_cpp_writes(format, pieces, step_s)))

    assert " ".join(word.word for word in words) == "We aren't very very sure, 3.5% of 1,000 7."
    assert spans(words[1:2]) == [("aren't", 2 * step_s, 4 * step_s)]


@every_cpp_format
def test_a_word_that_whisper_cpp_cut_between_long_cues_is_joined(format):
    cues = [" the ferry is", " late for Storno", "way again.", "Thank you."]
    assert (
        said(read(as_whisper_cpp_writes(format, cues))) == "the ferry is late for Stornoway again. Thank you."
    )


@pytest.mark.parametrize("cues", [[" the ferry", "is late", "once more"], [*"abcdef", " g", "h", "i"]])
def test_a_stray_space_before_one_cue_joins_no_others(cues):
    assert said(read(as_whisper_cpp_writes("srt", cues))).split() == " ".join(cues).split()


@pytest.mark.parametrize(
    "content",
    [
        *(
            as_whisper_cpp_writes(format, ["(speaker 0) is it", "(speaker ?) open", "(speaker 1) no"])
            for format in ("printed", "srt", "lrc")
        ),
        'start,end,speaker,text\n0,500,0," is it"\n500,900,?," open"\n900,1200,1," no"\n',
        "(speaker 0) is it\n(speaker ?) open\n(speaker 1) no\n",
        as_whisper_cpp_writes("vtt", ["[SPEAKER_00]: is it", "open", "[SPEAKER_01]: no"]),
    ],
)
def test_a_speakers_label_is_no_word(content):
    words = heard(read(content))

    assert [word.word for word in words] == ["is", "it", "open", "no"]
    assert [word.speaker and word.speaker[-1] for word in words] == ["0", "0", None, "1"]


def test_tinydiarizes_turn_ends_the_sentence():
    content = as_whisper_cpp_writes(
        "printed", [" is it", " open [SPEAKER_TURN]", "", " not yet [SPEAKER_TURN]"]
    )
    assert played(read(content)).text == "Is it open. >> Not yet."


def test_a_cue_that_whisper_repeats_to_underline_each_word_comes_out_once():
    cues = [
        "<u>No</u> no",
        "No no",
        "No <u>no</u>",
        "<u>No</u> no",
        "No <u>no</u>",
        "<u>Never</u> again",
        "Bye",
    ]
    words = heard(read(as_whisper_cpp_writes("srt", cues, 1)))

    assert [word.word for word in words] == ["No", "no", "No", "no", "Never", "again", "Bye"]
    assert [word.start for word in words[:5]] == [0, 1.5, 3, 4, 5]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("SCC", "Scenarist_SCC V1.0\n\n00:00:01:00\t9425 9425 c8e9\n"),
        ("ASS", "[Script Info]\n[Events]\nFormat: Layer, Start, End, Text\n"),
        ("SAMI", "<SAMI>\n<BODY>\n"),
        ("TTML", '<?xml version="1.0"?>\n<tt xmlns="http://www.w3.org/ns/ttml">\n'),
        ("JSON without objects", '[[0.3, 2.1, "Good news."]]\n'),
        ("MicroDVD", "{25}{50}Good news.\n"),
        ("a Praat TextGrid", 'File type = "ooTextFile"\n'),
        ("Python's notation", "{'text': ' Good news.'}\n"),
    ],
)
def test_another_format_is_refused_by_name(name, content):
    with pytest.raises(InputError, match=f"^this is {name}.* pass --from text"):
        read(content)


@pytest.mark.parametrize(
    "content",
    [
        "0:00\ngood evening\n0:02\nhere is the news\n",
        "12:01 good evening\n12:04 here is the news\n",
        "Anna Brown  0:03\n" + "good evening\n" * 9,
        "Speaker 1 (14:05):\ngood evening\nSpeaker 2 (14:09):\nhello\n",
        "good evening [00:00:05] here is the news\n",
        "<|0.00|> good evening<|2.14|>\n",
        '"Good news.",0.38,2.76\n',
        "good,380,900\nnews,900,1400\n",
        "start\ttext\n0\tgood evening\n",
        "0\tgood evening\n2140\there is the news\n",
        "2691 4399 good evening\n4399 6100 here is the news\n",
        "news A anna 0.30 2.14 good evening\nnews A anna 2.14 4.00 here is the news\n",
        "Segment(id=1, start=0.0, end=2.14, text=' Good news.')\n",
        "loading\n" * 50 + "[00:00:00.000 --> 00:00:02.140]   Good news.\n",
    ],
)
def test_text_with_times_in_it_is_never_read_as_plain_words(content):
    with pytest.raises(InputError, match=r"has times in no format .* pass --from text"):
        read(content)
    assert said(read(content, "text")) == " ".join(content.split())


@pytest.mark.parametrize(
    "content",
    [
        "the ferry leaves at 10:30\nand is back at 12:45\n",
        "10:30 is too late\nthey said\n",
        "sales rose from 2.1 to 3.5\nand costs from 1.5 to 2.5\nthen 3.1 and 4.2\n",
        "1,200,000 people came\n2,500,000 stayed away\n",
        "they won 3 - 1 [inaudible 00:01:02] at home\n",
        "Detected language use is rising\nthey said\n",
        "we start at 9 and end at 5\nstart, middle, end\n",
    ],
)
def test_times_and_numbers_that_were_spoken_stay_words(content):
    assert said(read(content)) == " ".join(content.split())
