"""Each format, read back by parsers that are not ours."""

import subprocess
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from ttconv.time_code import FPS_29_97, SmpteTimeCode

from captions.parsers import by_pycaption, by_ttconv
from captions.speech import AWKWARD, BBC, NEWS, Run, cues_of, plain, rendered, said
from virgule import SettingsError
from virgule.captions.captioner import Captioner, CaptionerState
from virgule.captions.files import CAPTION_FORMATS
from virgule.captions.writers.scc import timecode

WORD_JOINER = "\u2060"

pytestmark = pytest.mark.filterwarnings("ignore:::pycaption.dfxp.reader")


parsers = pytest.mark.parametrize("parse", [by_pycaption, by_ttconv])


def rows_of(updates):
    captioner = Captioner("news", BBC, CaptionerState(), blocks=False, rows=True)
    return [row for update in updates for row in captioner.push(update)]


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
def test_roll_up_reads_back_within_five_frames(parse, start, speech):
    updates = Run().whole(said(speech, start))
    rows = rows_of(updates)

    parsed = parse(rendered(updates, "scc"), "scc")

    assert bottom_rows(parsed) == [row.lines[0] for row in rows]
    assert " ".join(bottom_rows(parsed)).replace(">> ", "") == plain(speech)
    assert [it[0] for it in parsed] == pytest.approx([row.start for row in rows], abs=167)
    assert parsed[-1][1] == pytest.approx(rows[-1].end, abs=167)


def test_scc_is_exactly_this():
    assert rendered(Run().whole(said("Hi.", 1.0)), "scc") == (
        "Scenarist_SCC V1.0\n\n"
        "00:00:01;00\t9425 9425 94ad 94ad 9470 9470 c8e9 ae80\n\n"
        "00:00:01;15\t942c 942c\n\n"
    )


def test_timecodes_agree_with_ttconv():
    for frame in (0, 1799, 1800, 1801, 3597, 3598, 17_981, 17_982, 17_984, 19_782, 107_892, 2_000_000):
        assert timecode(frame) == str(SmpteTimeCode.from_frames(frame, FPS_29_97))


def test_scc_erases_in_silence_and_at_a_break_but_not_between_rows():
    run = Run()
    updates = [
        run.update(said("One two. Three four. / / / Five six."), cause="break"),
        run.close(said("Ad.", 5.5)),
    ]

    codes = [line[12:16] for line in rendered(updates, "scc").splitlines()[1:] if line]

    assert codes == ["9425", "9425", "942c", "9425", "942c", "9425", "942c"]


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

    events = [it.split(",", 9)[-1] for it in done.stdout.decode().splitlines() if it.startswith("Dialogue")]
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
    assert [it.get("{http://www.w3.org/XML/1998/namespace}lang") for it in elements] == ["en", None, "fr"]


def test_no_words_make_an_empty_but_whole_file():
    files = {format: rendered([], format) for format in CAPTION_FORMATS}

    assert not list(ElementTree.fromstring(files.pop("ttml")).iter("{http://www.w3.org/ns/ttml}p"))
    assert files == {"vtt": "WEBVTT\n\n", "srt": "", "scc": "Scenarist_SCC V1.0\n\n", "paragraphs": ""}


def test_an_unknown_format_lists_the_known_ones():
    with pytest.raises(SettingsError, match="choose from: vtt, srt, ttml, scc, paragraphs"):
        rendered([], "ass")
