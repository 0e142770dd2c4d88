"""The links to a caption encoder and to an EBU-TT Live node, through the command."""

import signal
from contextlib import closing
from dataclasses import replace

import pytest

from captions.devices import EbuTtNode, Encoder
from captions.speech import AWKWARD, Run, plain, roll_up_rows, said
from support.commands import wait_until
from virgule import SettingsError
from virgule.captions.live import encoder as encoders
from virgule.captions.live.ebu_tt_live import EbuTtLiveNode

pytestmark = pytest.mark.slow


@pytest.fixture
def encoder(request):
    with closing(Encoder(*getattr(request, "param", ()))) as made:
        yield made
    assert made.faults == []


@pytest.fixture
def node():
    with closing(EbuTtNode()) as made:
        yield made


def test_each_word_airs_before_the_next_is_committed_on_the_same_rows_as_in_scc(start, encoder, node):
    speech = "A: Heavy snow has closed many roads across Scotland. B: Is it still falling?"
    links = ["--encoder", f"news={encoder.address}", "--ebu-tt-live", f"news=ws://127.0.0.1:{node.port}/"]
    live, words, run = start(*links, "--profile", "dcmp"), said(speech), Run()

    for word in words:
        live.send(run.update([word]))
        live.until(lambda: encoder.text.endswith(word.text), "the encoder")  # noqa: B023
        live.until(lambda: node.rows and node.rows[-1].endswith(word.text), "the node")  # noqa: B023

    rows = ["Heavy snow has closed many roads", "across Scotland.", ">> Is it still falling?"]
    assert encoder.all_rows == rows == roll_up_rows(Run().whole(words))
    assert node.rows == rows[1:]
    assert (encoder.commands, encoder.positions) == (["7 F1", "3 F1"], {(15, 0)})
    assert live.finish() == 0
    live.until_ended(lambda: encoder.rows == node.rows == [], "the end of input to clear both")


@pytest.mark.parametrize("encoder", [("evertz",), ("eeg",)], indirect=True)
def test_a_break_clears_the_encoder_and_lets_upstream_captions_pass(start, encoder):
    live, run = start("--encoder", f"news={encoder.address}", "--web-port", 0), Run()

    live.send(run.update(said("Back soon."), cause="break")).until(lambda: encoder.erased_at, "the erasure")
    live.until(lambda: encoder.state == "transparent", "the advert's captions to pass")
    live.send(run.update(said("Welcome back.", 60))).until(lambda: encoder.rows == ["Welcome back."], "more")

    assert encoder.commands == ["7 F1", "3 F1", "7 F1", "3 F1"]
    assert encoder.erased_at[0] - encoder.aired[1][1] > 1
    assert live.metric("output_errors_total", output="encoder") == 0
    live.process.send_signal(signal.SIGTERM)
    assert live.process.wait() == 0
    live.until_ended(lambda: (encoder.rows, encoder.state) == ([], "transparent"), "the channel's return")


@pytest.mark.parametrize(
    ("encoder", "arguments", "row"),
    [
        (("eeg", 1), "cc1 2 b15 word", 15),
        (("evertz", 2), "C2 3 B4", 4),
        (("eeg", 3), "b11 4 CC3", 11),
        (("evertz", 4), "cc4 b1", 2),
    ],
    indirect=["encoder"],
)
def test_accents_and_signs_reach_the_screen_on_any_channel(start, encoder, arguments, row):
    text = "¿Cuántos años? £5, 20°, ♪♪ «Ça» Größe São f***"

    live = start("--encoder", f"news={encoder.address}", "--encoder-args", arguments)
    live.send(Run().update(said(text))).until(lambda: encoder.text.endswith("f***"), "the last word")

    assert (encoder.text, encoder.positions, live.log) == (text, {(row, 0)}, "")


def test_a_word_or_a_name_can_never_become_a_command(start, encoder):
    words = said("a\x03\x016\rb \x08\x18\x029 \x14,\x81ÿ Łódź ♪")
    words = [replace(word, source=replace(word.source, speaker=1), speaker_name="Zoë\x03") for word in words]

    live = start("--encoder", f"news={encoder.address}").send(Run().update(words))

    live.until(lambda: encoder.text.endswith("♪"), "the last word")
    assert encoder.text == "Zoë?: a??6 b ???9 ?,?y Lódz ♪"
    assert encoder.commands == ["7 F1", "3 F1"]
    assert "CEA-608 has no 'Ł', so it is written 'L'" in live.log


def test_a_refusal_is_an_error_and_a_metric_and_costs_no_word(start, encoder):
    encoder.refusal = "E9"
    live = start("--encoder", f"news={encoder.address}", "--web-port", 0, "--max-age", 600)

    live.send(Run().update(said("Good evening.")))
    live.until(lambda: (live.metric("output_refusals_total", output="encoder") or 0) >= 2, "two refusals")

    assert (live.metric("output_up", output="encoder"), encoder.text) == (0, "")
    assert live.log.count("Error: encoder at") == live.log.count("E9 (another port has the channel") == 1
    encoder.refusal = None
    live.until(lambda: live.metric("output_up", output="encoder") == 1, "the link to return")
    assert (encoder.text, live.finish()) == ("Good evening.", 0)


def test_a_refused_link_is_not_taken_for_mended_when_it_has_nothing_to_send(start, encoder):
    encoder.refusal = "E2"
    live = start("--encoder", f"news={encoder.address}", "--web-port", 0, "--max-age", 1)

    live.send(Run().update(said("Hello.")))
    live.until(lambda: (live.metric("silence_seconds", stream="news") or 0) > 6, "an idle connection")

    assert (live.metric("output_up", output="encoder"), live.finish()) == (0, 1)


def test_nothing_is_sent_between_xoff_and_xon(start, encoder, node):
    links = ["--encoder", f"news={encoder.address}", "--ebu-tt-live", f"news=ws://127.0.0.1:{node.port}/"]
    live, run = start(*links, "--web-port", 0), Run()
    live.send(run.update(said("One"))).until(lambda: encoder.text == "One", "the first word")

    encoder.say(b"\x13")
    live.get("healthz")  # by the time that it answers, it has read the XOFF
    before = encoder.received
    live.send(run.update(said("two", 1))).until(lambda: node.rows == ["One two"], "the other link")
    live.send(run.update(said("three.", 2))).until(lambda: node.rows == ["One two three."], "the other link")

    assert encoder.received == before
    encoder.say(b"\x11")
    live.until(lambda: encoder.all_rows == ["One two three."], "the words that waited")


@pytest.mark.parametrize("max_age", [600, "inf"])
def test_words_that_were_waiting_at_a_kill_air_once_after_the_restart(start, encoder, tmp_path, max_age):
    options = [
        "--encoder",
        f"news={encoder.address}",
        "--out",
        tmp_path,
        "--max-age",
        max_age,
        "--web-port",
        0,
    ]
    text = " ".join(f"word{number}" for number in range(24))
    live = start(*options).send(Run().update(said(text)))
    live.until(lambda: encoder.text, "the first rows")
    encoder.say(b"\x13")
    live.get("healthz")
    live.kill()
    assert 0 < len(encoder.text) < len(text)

    assert start(*options).finish() == 0

    assert encoder.text == text
    wait_until(lambda: (encoder.rows, encoder.state) == ([], "transparent"), "the channel's return")


def test_rows_that_a_killed_process_left_on_screen_are_erased(start, encoder, tmp_path):
    options = ["--encoder", f"news={encoder.address}", "--out", tmp_path, "--web-port", 0]
    live = start(*options).send(Run().update(said("Hello.")))
    live.until(lambda: live.metric("output_delay_seconds_count", output="encoder"), "the word")
    live.kill()

    start(*options).until(lambda: (encoder.rows, encoder.state) == ([], "transparent"), "the erasure")


def test_an_encoder_that_stalls_drops_and_returns_holds_up_nothing_and_gets_no_stale_words(
    start, encoder, node, tmp_path
):
    links = ["--encoder", f"news={encoder.address}", "--ebu-tt-live", f"news=ws://127.0.0.1:{node.port}/"]
    live, run = start(*links, "--max-age", 4, "--out", tmp_path, "--web-port", 0), Run()
    labels = {"output": "encoder", "stream": "news", "target": encoder.address}
    live.until(lambda: node.paths and encoder.is_connected, "the connections")
    live.send(run.update(said("Before."))).until(lambda: encoder.text == "Before.", "the first word")

    encoder.is_stalled = True
    live.send(run.update(said("Stalled.", 2))).until(
        lambda: "Stalled." in " ".join(node.rows or []), "the other link"
    )
    encoder.go_down()
    live.until(lambda: live.metric("output_up", **labels) == 0, "the failure to show")
    live.send(run.update(said("Too late now.", 4)))
    live.until(lambda: live.metric("output_dropped_words_total", **labels) == 3, "the words to be dropped")
    encoder.come_up()
    live.until(lambda: live.metric("output_up", **labels) == 1, "the link to return")
    live.send(run.close(said("After.", 9)))

    assert live.metric("output_errors_total", **labels) >= 2
    assert live.finish() == 0
    assert encoder.all_rows == ["Before.", "After."]
    assert "Too late now." in (tmp_path / "news.vtt").read_text()
    for told in ("Connection refused", "older than --max-age, and were dropped", "getting through again"):
        assert told in live.log


def test_words_that_no_encoder_ever_took_are_a_failure(start, encoder):
    encoder.go_down()

    live = start("--encoder", f"news={encoder.address}", "--max-age", 1).send(Run().close(said("Hello.")))

    assert live.finish() == 1
    assert f"encoder at {encoder.address} for stream 'news': 1 words were older" in live.log


def test_ebu_tt_live_keeps_one_rising_sequence_through_a_stall_and_a_restart(start, node):
    option = ["--ebu-tt-live", f"news=ws://user:s3cr3t@127.0.0.1:{node.port}/a%26b/publish"]
    live, run = start(*option, "--line-length", 80), Run(language="fr")
    live.send(run.update(said(f"A: {AWKWARD} B: Où\x00 ça?"))).until(lambda: node.rows, "a document")
    assert (node.rows, node.documents[0].styles) == ([plain(AWKWARD), "- Où\ufffd ça?"], ["white", "yellow"])

    node.is_stalled = True
    live.until(lambda: "no answer in 3 s" in live.log, "the stall to be noticed")
    live.send(run.update(said("Oui.", 9), cause="break"))
    node.is_stalled = False
    live.until(lambda: "Oui." in node.documents[-1].text, "the word that waited")
    live.until(lambda: node.rows == [], "the break")
    live.kill()
    start(*option).send(run.update(said("Encore.", 20))).until(
        lambda: node.rows == ["Encore."], "the restart"
    )

    numbers = [document.number for document in node.documents]
    assert numbers == sorted(set(numbers))
    assert {document.sequence for document in node.documents} == {"a&b"}
    assert "s3cr3t" not in live.log


@pytest.mark.parametrize(
    "setting", ["news", "=h:1", "news=h", "news=h:0", "news=h:99999", "news=a..b:1", "news=ws://a..b"]
)
def test_an_address_that_is_not_whole_is_refused(setting):
    with pytest.raises(SettingsError, match="--encoder takes STREAM=HOST:PORT"):
        encoders.Encoder.parse(setting)
    with pytest.raises(SettingsError, match="--ebu-tt-live takes STREAM=URL"):
        EbuTtLiveNode.parse(setting)


@pytest.mark.parametrize("address", ["user:s3cr3t@node.invalid/", "node.invalid/?token=s3cr3t"])
def test_a_nodes_secret_is_not_sent_in_the_clear(address):
    with pytest.raises(SettingsError, match=r"use wss:// for --ebu-tt-live, or --allow-cleartext"):
        EbuTtLiveNode.parse(f"news=ws://{address}").refuse_cleartext()
    for safe in (f"wss://{address}", "ws://node.invalid/"):
        EbuTtLiveNode.parse(f"news={safe}").refuse_cleartext()
