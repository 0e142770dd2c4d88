import subprocess
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from random import Random

import pytest

from captions.parsers import by_pycaption
from captions.speech import AWKWARD, BBC, NEWS, Run, as_lines, cues_of, said
from support.commands import PATIENCE_S, virgule
from virgule.captions.live.hls import Anchor, HlsOptions
from virgule.captions.live.output import CaptionMetrics
from virgule.captions.live.store import LiveStreamState
from virgule.captions.live.stream import CaptionOptions, LiveStream

SIX = datetime(2026, 3, 1, 18, tzinfo=UTC)


class OnAir:
    """A stream whose wall clock the test moves."""

    def __init__(self, out, **options):
        options = CaptionOptions(profile=BBC, formats=["hls"], out=out, hls=HlsOptions(**options))
        self.stream, self.folder = (
            LiveStream(LiveStreamState("news"), options, None, CaptionMetrics()),
            out / "news.hls",
        )

    def at(self, wall, *updates):
        for update in updates:
            self.stream.push(update, wall, wall)
        self.stream.tick(wall)
        self.stream.publish()
        return self

    @property
    def playlist(self):
        return (self.folder / "index.m3u8").read_text().splitlines()

    @property
    def segments(self):
        return [(self.folder / name).read_text() for name in self.playlist if not name.startswith("#")]


@pytest.mark.parametrize("speech", [NEWS, AWKWARD])
def test_ffmpeg_reads_every_cue_once_with_its_times(ffmpeg, tmp_path, speech):
    updates = [Run().close(said(speech, start=9))]
    virgule("captions", "--to", "hls", "--out", tmp_path, stdin=as_lines(updates))

    command = [
        *ffmpeg,
        "-copyts",
        "-i",
        tmp_path / "news.hls" / "index.m3u8",
        "-c",
        "copy",
        "-f",
        "webvtt",
        "-",
    ]
    read = subprocess.run(command, capture_output=True, text=True, check=True, timeout=PATIENCE_S)

    assert by_pycaption(read.stdout, "vtt") == [
        (cue.start, cue.end, "\n".join(cue.lines)) for cue in cues_of(updates)
    ]


def test_a_cue_is_in_every_segment_that_it_touches(tmp_path):
    air = OnAir(tmp_path, anchors=[Anchor(900_000)]).at(
        100, Run(origin=SIX).close(said("Good evening to you.", 7))
    )

    head = "WEBVTT\nX-TIMESTAMP-MAP=LOCAL:00:00:00.000,MPEGTS:900000\n\n"
    cue = "00:00:07.000 --> 00:00:08.600\nGood evening to you.\n\n"
    assert air.segments == [head, head + cue, head + cue]
    assert air.playlist == [
        "#EXTM3U",
        "#EXT-X-VERSION:3",
        "#EXT-X-TARGETDURATION:4",
        "#EXT-X-MEDIA-SEQUENCE:0",
        "#EXT-X-PROGRAM-DATE-TIME:2026-03-01T18:00:00.000+00:00",
        *["#EXTINF:4.000,", "0.vtt", "#EXTINF:4.000,", "1.vtt", "#EXTINF:4.000,", "2.vtt"],
        "#EXT-X-ENDLIST",
    ]


def test_silence_gives_empty_segments_and_the_window_slides(tmp_path):
    air = OnAir(tmp_path, window_s=12).at(100, Run().update(said("Hello.")))

    for wall in range(101, 147):
        air.at(wall)

    assert [line for line in air.playlist if "SEQUENCE" in line or "END" in line] == [
        "#EXT-X-MEDIA-SEQUENCE:7"
    ]
    assert [segment.count("-->") for segment in air.segments] == [0, 0, 0]
    assert sorted(path.name for path in air.folder.iterdir()) == [
        *(f"{number}.vtt" for number in range(3, 10)),
        "index.m3u8",
    ]


@pytest.mark.parametrize(("cause", "keeps_open"), [("expired", False), ("close", True)])
def test_a_playlist_stays_open_and_grows_while_its_stream_is_away(tmp_path, cause, keeps_open):
    air = OnAir(tmp_path, keeps_open=keeps_open).at(
        100, Run().update(said("Hello."), cause=cause, closed=True)
    )

    before = air.at(120).playlist
    after = air.at(130, Run(run="2").update(said("Back again."))).at(145).playlist

    assert (before[-1], after[: len(before)], after[-1]) == ("2.vtt", before, "8.vtt")
    assert "Back again." in air.segments[7]


def test_a_playlist_that_has_ended_never_changes_and_the_next_run_gets_its_own(tmp_path, caplog):
    air = OnAir(tmp_path).at(100, Run().close(said("Hello.")))
    ended = air.playlist, air.segments

    air.at(130, Run(run="2").update(said("Back again."))).at(145)

    assert (air.playlist, air.segments) == ended
    assert air.playlist[-1] == "#EXT-X-ENDLIST"
    air.folder = tmp_path / "news+2.hls"
    assert (air.playlist[3], air.playlist[-1]) == ("#EXT-X-MEDIA-SEQUENCE:7", "8.vtt")
    assert "Back again." in air.segments[0]
    assert "the stream goes on in news+2.hls" in caplog.text


def test_a_recording_whose_stream_expired_has_its_last_segment(tmp_path):
    air = OnAir(tmp_path)

    air.stream.push(Run().update(said("And then"), cause="expired", closed=True), None, 0)

    assert (air.playlist[-1], "And then" in air.segments[0]) == ("0.vtt", True)


def test_the_end_of_input_writes_the_last_words_and_leaves_the_playlist_open(tmp_path):
    virgule("captions", "--to", "hls", "--out", tmp_path, stdin=as_lines([Run().update(said("And then"))]))

    assert (tmp_path / "news.hls" / "index.m3u8").read_text().endswith("\n0.vtt\n")
    assert "And then" in (tmp_path / "news.hls" / "0.vtt").read_text()


def test_a_playlist_keeps_three_segments_when_a_long_gap_is_skipped(tmp_path):
    air = OnAir(tmp_path, window_s=12).at(100, Run().update(said("Hello."))).at(120).at(1000)

    assert len(air.segments) == 3


def test_the_web_port_serves_playlists_and_segments_and_no_other_file(start, ffmpeg, tmp_path):
    live = start("--to", "hls", "--to", "vtt", "--out", tmp_path, "--web-port", 0)
    live.send(Run().close(said("Good evening."))).until(
        lambda: live.get("news.hls/index.m3u8")[0] == 200, "it"
    )

    command = [*ffmpeg, "-i", f"{live.address}news.hls/index.m3u8", "-c", "copy", "-f", "webvtt", "-"]
    assert "Good evening." in subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert live.get("news.hls/index.m3u8")[1]["Content-Type"] == "application/vnd.apple.mpegurl"
    for path in ("news.vtt", "news.hls/9.vtt", "news.hls/..%2Fnews.vtt", ".virgule/lock", "..%2Fx.hls/0.vtt"):
        assert live.get(path)[0] == 404


def test_a_page_from_another_origin_reads_captions_only_if_it_is_allowed(start, tmp_path):
    live = start("--to", "hls", "--out", tmp_path, "--web-port", 0, "--allow-origin", "https://tv.example")
    live.send(Run().close(said("Private."))).until(lambda: live.get("news.hls/0.vtt")[0] == 200, "it")

    refused, allowed = (
        live.get("news.hls/0.vtt", Origin=f"https://{name}.example") for name in ("other", "tv")
    )

    assert (refused[0], refused[1]["Access-Control-Allow-Origin"]) == (403, None)
    assert "--allow-origin" in refused[2]
    assert (allowed[1]["Access-Control-Allow-Origin"], "Private." in allowed[2]) == (
        "https://tv.example",
        True,
    )


@pytest.mark.parametrize("seed", range(4))
def test_a_live_playlist_grows_every_half_to_one_and_a_half_segments_whatever_the_speech_does(tmp_path, seed):
    """There are sentences, silences, words that stay pending, and a recogniser's clock that leaps ahead."""
    air, run, random = OnAir(tmp_path), Run(), Random(seed)
    grew_at, lead, next_at, count = {}, 0, 3, 0
    for tick in range(3000):
        now, updates = tick / 10, []
        if now >= next_at:
            words, lead = said(f"Item{count} is next.", now + lead - 2), lead + random.choice([0, 0, 0, 9])
            is_pending = random.random() < 0.2
            updates = [run.update(*([[], words] if is_pending else [words]), time=now + lead)]
            next_at, count = now + random.choice([1.5, 1.5, 3, 8, 20]), count + (not is_pending)
        air.at(1000 + now, *updates)
        if air.folder.exists():
            grew_at.setdefault(air.playlist[-1], now)

    waits = [later - earlier for earlier, later in pairwise(grew_at.values())]
    assert len(waits) > 60
    assert 2 <= min(waits) <= max(waits) <= 6
    air.at(1301, run.close())
    assert all(f"Item{number} " in "".join(air.segments) for number in range(count))


def test_each_later_anchor_is_a_discontinuity_which_is_still_counted_when_it_has_left_the_window(tmp_path):
    anchors = [Anchor(900_000, SIX), Anchor(0, SIX + timedelta(seconds=8))]
    air = OnAir(tmp_path, anchors=anchors, discontinuity=5, window_s=12)

    air.at(100, Run(origin=SIX).update(said("Hello."))).at(118)

    assert air.playlist[4] == "#EXT-X-DISCONTINUITY-SEQUENCE:5"
    assert air.playlist[-4:] == ["1.vtt", "#EXT-X-DISCONTINUITY", "#EXTINF:4.000,", "2.vtt"]
    ticks = [segment.splitlines()[1].rpartition(":")[2] for segment in air.segments]
    assert ticks == ["900000", "900000", str(2**33 - 8 * 90_000)]
    assert [line for line in air.at(130).playlist if "DISC" in line] == ["#EXT-X-DISCONTINUITY-SEQUENCE:6"]


@pytest.mark.slow
def test_a_running_command_writes_segments_in_silence(start, tmp_path):
    live = start("--to", "hls", "--out", tmp_path, "--hls-segment", 1, "--hls-delay", 0)

    live.send(Run().update(said("Hello."))).until((tmp_path / "news.hls" / "2.vtt").exists, "a third segment")

    assert "Hello." in (tmp_path / "news.hls" / "0.vtt").read_text()
    assert "-->" not in (tmp_path / "news.hls" / "2.vtt").read_text()


def test_a_segment_waits_for_words_that_are_pending(tmp_path, caplog):
    run, words = Run(), said("Good evening.", 3)
    air = OnAir(tmp_path, delay_s=0).at(100, run.update(pending=words)).at(105)

    air.at(106, run.close(words))

    assert "00:00:03.000 --> 00:00:04.000\nGood evening." in air.segments[0]
    assert caplog.messages == []


def test_words_that_miss_their_segment_show_late_and_not_never(tmp_path, caplog):
    run = Run()
    air = OnAir(tmp_path).at(100, run.update(said("Hello."))).at(101).at(115)
    published = air.segments

    air.at(116, run.close(said("Sorry to be late.", 2)))

    assert air.segments[:2] == published
    assert "00:00:08.000 --> 00:00:09.200\nSorry to be late." in air.segments[2]
    assert "raise --hls-delay" in caplog.text


@pytest.mark.parametrize(
    ("anchor", "start", "line"),
    [
        ("2026-03-01T17:59:50Z=900000", 0, "LOCAL:00:00:00.000,MPEGTS:1800000"),
        ("2026-03-01T19:00:20+01:00=900000", 0, f"LOCAL:00:00:00.000,MPEGTS:{2**33 - 900_000}"),
        ("0", 31 * 3600, f"LOCAL:30:00:00.000,MPEGTS:{30 * 3600 * 90_000 - 2**33}"),
    ],
)
def test_the_map_ties_origin_to_the_video_and_wraps(tmp_path, anchor, start, line):
    air = OnAir(tmp_path, anchors=[Anchor.parse(anchor)]).at(
        100, Run(origin=SIX).close(said("Hello.", start))
    )

    [segment] = air.segments
    assert segment.splitlines()[1] == f"X-TIMESTAMP-MAP={line}"


def test_with_no_origin_the_anchor_goes_by_arrival_and_says_so(tmp_path, caplog):
    air = OnAir(tmp_path, anchors=[Anchor(0, SIX)]).at(SIX.timestamp() + 10.4, Run().close(said("Hello.")))

    assert "MPEGTS:900000" in air.segments[0]
    assert 'the stream has no "origin"' in caplog.text
