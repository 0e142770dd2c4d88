"""Health checks, metrics and alerts."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from captions.speech import Run, said
from support.commands import ROOT
from virgule.captions.live.output import CaptionMetrics

ALERTS = ROOT / "deploy" / "monitoring" / "caption-alerts.yaml"
DOCS = ROOT / "docs" / "captions.md"


@pytest.mark.slow
def test_the_web_port_has_probes_and_each_streams_silence_and_each_outputs_delay(start, tmp_path):
    live, news = start("--web-port", 0, "--out", tmp_path, "--to", "scc", "--to", "vtt"), Run()
    live.send(news.update(said("Good evening.")), Run("sport").close(said("Goal.")))

    live.until(lambda: (live.metric("silence_seconds", stream="news") or 0) > 1, "the silence to be counted")

    assert [live.get(path)[0] for path in ("healthz", "readyz")] == [200, 200]
    assert live.metric("silence_seconds", stream="sport") is None
    counts = [live.metric("output_delay_seconds_count", output=name) for name in ("scc", "vtt")]
    assert counts == [3, 2]
    silence = live.metric("silence_seconds", stream="news")
    live.send(news.update(said("More", 5)))
    live.until(lambda: live.metric("silence_seconds", stream="news") < silence, "a word to end the silence")


@pytest.mark.slow
def test_a_stream_that_was_silent_before_a_restart_still_is(start, tmp_path):
    options = ["--web-port", 0, "--out", tmp_path]
    live = start(*options).send(Run().update(said("Good evening.")))
    live.until(lambda: (live.metric("silence_seconds", stream="news") or 0) > 1.5, "the silence")
    live.kill()

    again = start(*options)

    assert again.until(lambda: again.metric("silence_seconds", stream="news"), "the metric") > 1.5


@pytest.mark.slow
def test_a_stream_that_an_endpoint_waits_for_is_silent_before_it_begins_and_after_it_expires(start, stand_in):
    live = start("--web-port", 0, "--zoom", f"news={(zoom := stand_in()).file}")
    live.until(lambda: live.metric("silence_seconds", stream="news"), "the silence")

    live.send(Run().update(said("Bye."), cause="expired", closed=True)).until(lambda: zoom.text, "the word")

    assert live.metric("silence_seconds", stream="news") is not None


def test_each_alert_fires_on_its_trouble():
    if not (promtool := shutil.which("promtool")):
        pytest.skip("needs promtool on PATH")

    command = [promtool, "test", "rules", Path(__file__).with_name("alerts_test.yaml")]
    done = subprocess.run(command, capture_output=True, text=True, check=False)

    assert done.returncode == 0, done.stdout + done.stderr


def test_the_docs_and_the_alerts_name_the_real_metrics_and_every_alert_is_explained():
    metrics = CaptionMetrics()
    metrics.monitor("vtt")
    metrics.note_word("news", 0)
    samples = {sample.name for family in metrics.registry.collect() for sample in family.samples}
    real = {
        name.removesuffix("_bucket")
        for name in samples
        if re.match("virgule(?!.*_(created|sum|count)$)", name)
    }

    assert set(re.findall(r"virgule_captions_\w+", DOCS.read_text())) == real
    assert set(re.findall(r"virgule_\w+", ALERTS.read_text())) <= samples
    assert all(f"`{alert}`" in DOCS.read_text() for alert in re.findall(r"alert: (\w+)", ALERTS.read_text()))
