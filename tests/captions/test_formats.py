"""Each format, read back by parsers that are not ours."""

import re
import subprocess
from dataclasses import replace
from itertools import accumulate
from xml.etree import ElementTree

import pytest
from ttconv.time_code import FPS_29_97, SmpteTimeCode

from captions.parsers import by_pycaption, by_ttconv
from captions.speech import AWKWARD, BBC, NEWS, Run, cues_of, plain, rendered, said
from virgule import SettingsError
from virgule.captions.files import CAPTION_FORMATS
from virgule.captions.timecode import drop_frame_timecode, start_timecode_ms

WORD_JOINER = "\u2060"

pytestmark = pytest.mark.filterwarnings("ignore:::pycaption.dfxp.reader")


parsers = pytest.mark.parametrize("parse", [by_pycaption, by_ttconv])


def bottom_rows(parsed):
    """ttconv gives the whole screen at each roll."""
    return [text.split("\n")[-1] for _, _, text in parsed]


@parsers
@pytest.mark.parametrize("format", ["vtt", "srt", "ttml"])
@pytest.mark.parametrize("speech", [NEWS, AWKWARD, "A: Zażółć gęślą jaźń. B: Où ça\u00a0? A: 42"])
def test_text_and_times_read_back_equal(parse, format, speech):
    updates = Run().whole(said(speech, start=3590))

    parsed = parse(rendered(updates, format), format)

    visible = [(start, end, text.replace(WORD_JOINER, "")) for start, end, text in parsed]
    assert visible == [(cue.start, cue.end, "\n".join(cue.lines)) for cue in cues_of(updates)]


@parsers
@pytest.mark.parametrize("start", [0, 3590])
@pytest.mark.parametrize(
    "speech", [NEWS, AWKWARD, "A: ¿Qué año? “Être à Noël” coûte £5 *ÀÀ* èè. B: Straße, não."]
)
def test_roll_up_reads_back_with_each_row_begun_at_its_first_word(parse, start, speech):
    words = said(speech, start)
    updates = Run().whole(words)

    parsed = parse(rendered(updates, "scc"), "scc")

    rows = [row.removeprefix(">> ") for row in bottom_rows(parsed)]
    firsts = accumulate((len(row.split()) for row in rows[:-1]), initial=0)
    assert " ".join(rows) == plain(speech)
    assert [row[0] for row in parsed] == pytest.approx(
        [words[at].source.start * 1000 for at in firsts], abs=167
    )
    assert parsed[-1][1] == pytest.approx(words[-1].source.start * 1000 + 1000, abs=167)


def test_ffmpeg_decodes_rows_that_grow_word_by_word_and_roll_up(ffmpeg):
    words = said("Heavy snow has closed many roads across Scotland and the north of England.", 1, pace=0.6)
    command = [
        *ffmpeg,
        "-real_time",
        "1",
        "-real_time_latency_msec",
        "0",
        "-f",
        "scc",
        "-i",
        "-",
        "-f",
        "ass",
        "-",
    ]

    done = subprocess.run(command, input=rendered(Run().whole(words), "scc").encode(), capture_output=True)

    events = [line.split(",", 9) for line in done.stdout.decode().splitlines() if line.startswith("Dialogue")]
    screens = {}
    for event in events:
        rows = tuple(row.strip() for row in re.sub(r"\{.*?\}", "", event[-1]).split("\\N"))
        screens.setdefault(rows, float(event[1].rpartition(":")[2]))
    rows = ["Heavy snow has closed many roads", "across Scotland and the north of", "England."]
    expected = [
        (*rows[:at][-1:], " ".join(row.split()[: count + 1]))
        for at, row in enumerate(rows)
        for count in range(len(row.split()))
    ]
    assert [screens.get(screen) for screen in expected] == pytest.approx(
        [word.source.start for word in words], abs=0.3
    )


def test_scc_is_exactly_this():
    assert rendered(Run().whole(said("Hi there.", 1.0)), "scc") == (
        "Scenarist_SCC V1.0\n\n"
        "00:00:01;00\t9425 9425 94ad 94ad 9470 9470 c8e9\n\n"
        "00:00:01;12\t20f4 68e5 f2e5 ae80\n\n"
        "00:00:02;12\t942c 942c\n\n"
    )


@pytest.mark.parametrize(
    ("format", "yellow"),
    [
        ("vtt", "<c.yellow>- No.</c>"),
        ("ttml", '<span style="text" tts:color="#ffff00">- No.</span>'),
        ("scc", "94ad 94ad 94ea 94ea"),
    ],
)
def test_the_second_speaker_is_yellow(format, yellow):
    assert rendered(Run().whole(said("A: Ready? B: No. A: Why?")), format).count(yellow) == 1


@pytest.mark.parametrize(
    ("timecode", "format", "first_time"),
    [
        ("10:00:00:00", "vtt", "10:00:02.000 --> 10:00:03.000"),
        ("10:00:00:05", "srt", "10:00:02,200 --> 10:00:03,200"),
        ("09:59:59.500", "ttml", 'begin="10:00:01.500"'),
        ("10:00:00", "paragraphs", "[10:00:02]"),
        ("10:00:00;00", "scc", "10:00:02;00\t"),
        ("00:59:30;15", "scc", "00:59:32;15\t"),
    ],
)
def test_a_file_counts_from_its_start_timecode(timecode, format, first_time):
    profile = replace(BBC, start_ms=start_timecode_ms(timecode))

    assert first_time in rendered(Run().whole(said("Hello.", 2)), format, profile)


def test_timecodes_agree_with_ttconv():
    for frame in (0, 1799, 1800, 1801, 3597, 3598, 17_981, 17_982, 17_984, 19_782, 107_892, 2_000_000):
        assert drop_frame_timecode(frame) == str(SmpteTimeCode.from_frames(frame, FPS_29_97))


def test_scc_erases_in_silence_and_at_a_break_but_not_between_sentences():
    run = Run()
    updates = [
        run.update(said("One two. Three four. / / / / / / / Five six."), cause="break"),
        run.close(said("Ad.", 9.5)),
    ]

    codes = [line[12:16] for line in rendered(updates, "scc").splitlines()[1:] if line]

    assert [code for code in codes if code.startswith("94")] == [
        "9425",
        "942c",
        "9425",
        "942c",
        "9425",
        "942c",
    ]


def test_a_letter_that_cea_608_lacks_is_transliterated_with_one_warning(caplog):
    scc = rendered(Run().whole(said("Łódź, Łomża, cœur, col·legi, 5€ – it’s… 😀.", pace=1)), "scc")

    assert " ".join(bottom_rows(by_pycaption(scc, "scc"))) == (
        "Lódz, Lomza, coeur, col.legi, 5EUR - it's... :grinning:."
    )
    assert caplog.messages[0] == "stream 'news': CEA-608 has no 'Ł', so it is written 'L'"
    assert len(caplog.messages) == len("Łźżœ·€😀")


def test_no_row_passes_32_columns_even_after_transliteration():
    speech = "œœœœœœ œœœœœœ œœœœœœ œœœœœœ " + "x" * 40

    rows = bottom_rows(by_pycaption(rendered(Run().whole(said(speech)), "scc"), "scc"))

    assert max(map(len, rows)) == 32
    assert "".join(rows).replace(" ", "") == "oe" * 24 + "x" * 40


def test_ffmpeg_shows_srt_as_typed(ffmpeg):
    srt = rendered(
        Run().whole(said(AWKWARD + " <i>a\\Nb 1 --> 2")),
        "srt",
        replace(BBC, line_length=200, max_duration_s=20),
    )

    done = subprocess.run(
        [*ffmpeg, "-f", "srt", "-i", "-", "-f", "ass", "-"], input=srt.encode(), capture_output=True
    )

    events = [
        line.split(",", 9)[-1] for line in done.stdout.decode().splitlines() if line.startswith("Dialogue")
    ]
    assert "\\N" not in "".join(events)
    assert " ".join(events).replace(WORD_JOINER, "") == AWKWARD + " <i>a\\Nb 1 --> 2"


def test_srt_leaves_ordinary_text_alone():
    assert WORD_JOINER not in rendered(Run().whole(said("R&D & more --> 3 < 4.")), "srt")


@parsers
@pytest.mark.parametrize("format", ["vtt", "srt", "ttml", "scc"])
def test_a_word_cannot_end_its_cue_or_break_the_file(parse, format):
    [(_, _, text)] = parse(rendered(Run().whole(said("a\n\nb\u2028c d\x00e.")), format), format)

    assert text == ("a b c d?e." if format == "scc" else "a b c d\ufffde.")


def test_paragraphs_have_times_and_speakers():
    updates = Run().whole(said("A: Good evening. <b> & more. / / / Now sport. B: Thank you.", 3599))

    assert rendered(updates, "paragraphs") == (
        "[00:59:59] A: Good evening. <b> & more.\n\n[01:00:04] A: Now sport.\n\n[01:00:04] B: Thank you.\n"
    )


def test_ttml_names_each_cues_language():
    run = Run()
    ttml = rendered([run.update(said("Hello.")), run.close(said("Bonjour.", 2), language="fr")], "ttml")

    root = ElementTree.fromstring(ttml)
    elements = [root, *root.iter("{http://www.w3.org/ns/ttml}p")]
    assert [element.get("{http://www.w3.org/XML/1998/namespace}lang") for element in elements] == [
        "en",
        None,
        "fr",
    ]


def test_no_words_make_an_empty_but_whole_file():
    files = {format: rendered([], format) for format in CAPTION_FORMATS}

    assert not list(ElementTree.fromstring(files.pop("ttml")).iter("{http://www.w3.org/ns/ttml}p"))
    assert files == {"vtt": "WEBVTT\n\n", "srt": "", "scc": "Scenarist_SCC V1.0\n\n", "paragraphs": ""}


def test_an_unknown_format_lists_the_known_ones():
    with pytest.raises(SettingsError, match="choose from: vtt, srt, ttml, scc, paragraphs"):
        rendered([], "ass")
