"""A correction is shown after the words that it corrects on air, and made in place in finished files."""

import subprocess
from contextlib import closing
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from captions.devices import EbuTtNode, Encoder
from captions.speech import Run, as_lines, cues_of, rendered, said
from support.commands import VIRGULE, environment
from virgule.captions.corrections import corrected
from virgule.captions.files import CAPTION_FORMATS
from virgule.messages import Correction, text_of

SHOWN = "-- will not resign --"
ON_AIR = f"He will resign today. {SHOWN} More soon."


def bulletin(stream="news", display=SHOWN):
    """`He will resign` is committed, and then its final has `He will not resign today.`"""
    run, words = Run(stream), said("He will not resign today. / More soon.")
    correction = Correction(2, 0, words[2:3], display)
    first = run.update([*words[:2], words[3]])
    return [first, run.update(words[4:5], corrections=[correction]), run.close(words[5:])]


def text_in(updates):
    return text_of([word for update in updates for word in update.committed])


@pytest.mark.slow
def test_every_live_output_shows_the_phrase_after_its_updates_words(start, stand_in, tmp_path, page):
    with closing(Encoder()) as encoder, closing(EbuTtNode()) as node:
        zoom, youtube, updates = stand_in(), stand_in(), bulletin()
        live = start(
            *("--encoder", f"news={encoder.address}", "--ebu-tt-live", f"news=ws://127.0.0.1:{node.port}/"),
            *("--zoom", f"news={zoom.file}", "--youtube", f"news={youtube.file}", "--web-port", 0),
            *("--out", tmp_path, "--to", "paragraphs", "--to", "hls", "--line-length", 60),
        )
        page.goto(f"{live.address}overlay?stream=news")
        live.send(*updates[:2])
        expect(page.locator("#rows")).to_contain_text(f"today. {SHOWN}")

        assert live.send(updates[2]).finish() == 0

        assert encoder.text == zoom.text == youtube.text == ON_AIR
        assert [ON_AIR] in [document.rows for document in node.documents]
    assert (tmp_path / "news.txt").read_text() == f"[00:00:00] {ON_AIR}\n"
    assert SHOWN in (tmp_path / "news.hls" / "0.vtt").read_text()


def test_the_phrase_keeps_its_dashes_and_hardly_moves_the_words_after_it():
    cues = cues_of(bulletin(), line_length=12, lines=1)

    assert [line for cue in cues for line in cue.lines if "--" in line] == ["-- will not", "resign --"]
    assert [word.start for word in cues[-1].words] == [3000, 3400]


def test_a_correction_with_no_phrase_shows_nothing_on_air():
    words = [word.text for cue in cues_of(bulletin(display=None)) for word in cue.words]

    assert " ".join(words) == "He will resign today. More soon."


@pytest.mark.parametrize("format", CAPTION_FORMATS)
def test_a_finished_file_is_as_if_the_words_had_been_right(format):
    right = [Run().close(said("He will not resign today. / More soon."))]

    assert rendered(bulletin(), format) == rendered(right, format)


def test_a_recording_on_standard_input_is_corrected_in_place_stream_by_stream(tmp_path):
    news, sport = bulletin(), bulletin("sport", display=None)
    (recording := tmp_path / "updates.jsonl").write_text(as_lines([news[0], *sport[:2], news[0], *news[1:]]))

    with recording.open() as stdin:
        command = [*VIRGULE, "captions", "--out", tmp_path, "--to", "paragraphs"]
        subprocess.run(command, stdin=stdin, env=environment(), check=True)

    assert (tmp_path / "news.txt").read_text() == "[00:00:00] He will not resign today. More soon.\n"
    assert (tmp_path / "sport.txt").read_text() == "[00:00:00] He will not resign today.\n"


@pytest.mark.parametrize("order", [(0, 1, 1, 2), (0, 1, 0, 1, 2), (0, 1, 2, 1, 2), (0, 1, 2, 2)], ids=str)
def test_a_recording_that_repeats_a_correction_or_a_close_has_each_word_once(tmp_path, order):
    news = bulletin()
    (recording := tmp_path / "updates.jsonl").write_text(as_lines([news[seq] for seq in order]))

    with recording.open() as stdin:
        command = [*VIRGULE, "captions", "--to", "paragraphs"]
        done = subprocess.run(command, stdin=stdin, env=environment(), check=True, capture_output=True)

    assert done.stdout == b"[00:00:00] He will not resign today. More soon.\n"


def test_words_are_replaced_and_deleted_across_updates_however_long_the_run():
    run, words = Run(), said(" ".join(f"w{number}" for number in range(5000)))
    updates = [run.update([word]) for word in words]
    updates[1500] = replace(
        updates[1500], corrections=[Correction(10, 3, said("ten")), Correction(20, 1, [])]
    )
    updates[-1] = replace(updates[-1], corrections=[Correction(4000, 1, said("four thousand"))])

    result = list(corrected(updates))

    expected = text_of(words).replace(" w10 w11 w12 ", " ten ").replace(" w20 ", " ")
    assert text_in(result) == expected.replace("w4000", "four thousand")
    assert (result[-1].index, any(update.corrections for update in result)) == (4997, False)


def test_a_correction_of_words_from_before_the_recording_is_shown_as_on_air():
    assert SHOWN in rendered(bulletin()[1:], "paragraphs")
