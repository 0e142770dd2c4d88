"""The links to a caption encoder and to an EBU-TT Live node, through the command."""

import signal
from contextlib import closing
from dataclasses import replace

import pytest

from captions.devices import EbuTtNode, Encoder
from captions.speech import AWKWARD, Run, plain, roll_up_rows, said
from virgule import SettingsError
from virgule.captions.live.ebu_tt_live import EbuTtLiveAddress
from virgule.captions.live.encoder import EncoderAddress

pytestmark = pytest.mark.slow


@pytest.fixture
def encoder():
    with closing(Encoder()) as made:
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
    assert encoder.received.startswith(b"\x03\x012 cc1 2 b15 word\rHeavy snow has closed many roads\racross ")
    assert live.finish() == 0
    live.until_ended(lambda: encoder.rows == node.rows == [], "the end of input to clear both")


def test_a_break_clears_the_encoder_and_hands_its_channel_back(start, encoder):
    live, run = start("--encoder", f"news={encoder.address}", "--encoder-args", "C1 2 B15"), Run()

    live.send(run.update(said("Back soon."), cause="break")).until(lambda: encoder.erased_at, "the erasure")
    live.until(lambda: encoder.mode is None, "the end of the mode")
    live.send(run.update(said("Welcome back.", 60))).until(lambda: encoder.rows == ["Welcome back."], "more")

    assert encoder.commands == ["2 C1 2 B15", "3", "2 C1 2 B15"]
    assert encoder.erased_at[0] - encoder.aired[1][1] > 1
    live.process.send_signal(signal.SIGTERM)
    assert live.process.wait() == 0
    live.until_ended(lambda: encoder.rows == [], "the screen to be left empty")


def test_a_word_or_a_name_can_never_become_a_command(start, encoder):
    words = said("a\x03\x016\rb \x08\x18\x029 \x14,\x81ÿ f*** café £5 ♪")
    words = [replace(word, source=replace(word.source, speaker=1), speaker_name="Zoë\x03") for word in words]

    live = start("--encoder", f"news={encoder.address}").send(Run().update(words))

    live.until(lambda: encoder.text.endswith("#"), "the last word")
    assert encoder.text == "Zoe?: a??6 b ???9 ?,?y f--- cafe GBP5 #"
    assert encoder.commands == ["2 cc1 2 b15 word"]


def test_an_encoder_that_stalls_drops_and_returns_holds_up_nothing_and_gets_no_stale_words(
    start, encoder, node, tmp_path
):
    links = ["--encoder", f"news={encoder.address}", "--ebu-tt-live", f"news=ws://127.0.0.1:{node.port}/"]
    live, run = start(*links, "--max-age", 2, "--out", tmp_path, "--web-port", 0), Run()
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
        EncoderAddress.parse(setting)
    with pytest.raises(SettingsError, match="--ebu-tt-live takes STREAM=URL"):
        EbuTtLiveAddress.parse(setting)
