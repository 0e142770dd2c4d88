"""Each caption output's delay from a word's commit to the screen, through a real broker.

    python benchmarks/caption_delay.py [--seconds 120] [--broker HOST:PORT]

A real worker restores the demo's bulletin, which is fed as partials and finals at speaking pace, and one
`virgule captions` sends it to every output at once. A word's commit is the Kafka timestamp of the update
that committed it. Its arrival is when the stand-in for the device has it, when Chromium has put it in the
overlay, or when it can be read from the file. A real encoder or service adds a delay of its own.
"""

import argparse
import re
import shutil
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
from harness import Deployment, deployed, machine
from playwright.sync_api import sync_playwright

from captions.devices import EbuTtNode, Encoder
from captions.running import Captions, StandIn
from virgule import Reader
from virgule.demo.bulletin import bulletin
from virgule.formats.pacing import schedule
from virgule.wire import hypothesis_to_json

STREAM = "news"
Sighting = tuple[float, int]
"""A Unix time, and how many words an output had shown by then."""

RECORD_OVERLAY = """() => {
    const box = document.querySelector("#rows");
    window.screens = [];
    const rows = () => [...box.querySelectorAll(".committed")].map((row) => row.textContent);
    new MutationObserver(() => screens.push([Date.now() / 1000, rows()])).observe(box, {childList: true});
}"""


def feed(deployment: Deployment, seconds: float) -> None:
    """Play the bulletin again and again, as a recogniser whose clock restarts each time, and then close."""
    end = time.monotonic() + seconds
    while (began := time.monotonic()) < end:
        for due_s, hypothesis in schedule(bulletin(STREAM), heartbeats=False):
            time.sleep(max(0.0, began + due_s - time.monotonic()))
            deployment.send(hypothesis_to_json(hypothesis) | {"close": False})
    deployment.send({"stream": STREAM, "words": [], "close": True})


def commit_times(deployment: Deployment) -> list[float]:
    """The Unix time at which each word was committed."""
    reader, times = Reader(), []
    while True:
        for record in deployment.poll("updates"):
            if update := reader.read(record.value()):
                times += [record.timestamp()[1] / 1000] * len(update.committed)
                if update.closed:
                    return times


def from_screens(screens: Iterable[tuple[float, list[str]]], words: list[str]) -> list[Sighting]:
    """Each screen shows a stretch of the words, which is looked for from where the last one began."""
    sightings, first = [], 0
    for at, rows in screens:
        if shown := " ".join(rows).split():
            while words[first : first + len(shown)] != shown:
                first += 1
                if first > len(words):
                    sys.exit(f"an output showed words that the transcript lacks: {rows}")
            sightings.append((at, first + len(shown)))
    return sightings


def cue_words(vtt: str) -> dict[str, int]:
    """The number of words in each cue, by its times. A cue may be in several segments."""
    return {times: len(text.split()) for times, text in re.findall(r"(.* --> .*)\n((?:.+\n)+)", vtt)}


def watch(
    counters: dict[str, Callable[[], int]], seen: dict[str, list[Sighting]], stop: threading.Event
) -> None:
    while not stop.wait(0.02):
        for name, count in counters.items():
            seen.setdefault(name, []).append((time.time(), count()))


def row(name: str, sightings: list[Sighting], commits: list[float]) -> str:
    arrivals: list[float] = []
    for at, count in sightings:
        arrivals += [at] * (count - len(arrivals))
    if len(arrivals) != len(commits):
        sys.exit(f"{name} showed {len(arrivals)} of {len(commits)} words")
    median, p95, worst = np.percentile(np.subtract(arrivals, commits), [50, 95, 100])
    return f"| {name} | {median:.2f} s | {p95:.2f} s | {worst:.2f} s |"


def measure(deployment: Deployment, folder: Path, seconds: float, stack: ExitStack) -> list[str]:
    encoder, node = stack.enter_context(closing(Encoder())), stack.enter_context(closing(EbuTtNode()))
    zoom, out = stack.enter_context(closing(StandIn(folder / "zoom.url", []))), folder / "captions"
    deployment.start_worker("--model", "fast").until_ready()
    options = [*deployment.options, "--out", out, "--web-port", 0, "--zoom", f"{STREAM}={zoom.file}"]
    options += ["--encoder", f"{STREAM}={encoder.address}"]
    options += ["--ebu-tt-live", f"{STREAM}=ws://127.0.0.1:{node.port}/"]
    options += [option for name in ("vtt", "scc", "hls", "paragraphs") for option in ("--to", name)]
    captions = Captions(options, folder / "captions.log")
    stack.callback(captions.kill)
    captions.until(lambda: captions.get("readyz")[0] == 200, "the captions process")
    browser = stack.enter_context(sync_playwright()).chromium.launch(executable_path=shutil.which("chromium"))
    overlay = browser.new_page()
    overlay.goto(f"{captions.address}overlay?stream={STREAM}")
    overlay.evaluate(RECORD_OVERLAY)

    def text(pattern: str) -> str:
        return "".join(path.read_text() for path in out.glob(pattern))

    counters = {
        "SCC file": lambda: len(re.findall(r"\t(?!942c)", text("*.scc"))),
        "WebVTT file": lambda: sum(cue_words(text("*.vtt")).values()),
        "Zoom": lambda: len(zoom.text.split()),
        "HLS segment": lambda: sum(cue_words(text("*.hls/*.vtt")).values()),
    }
    seen: dict[str, list[Sighting]] = {}
    stop = threading.Event()
    threading.Thread(target=watch, args=(counters, seen, stop), daemon=True).start()
    feed(deployment, seconds)
    commits = commit_times(deployment)
    captions.until(lambda: node.rows == [] and len(encoder.aired) >= len(commits), "the last words")
    stop.set()

    words = re.sub(r"\[[\d:]+\]", "", text("*.txt")).split()
    seen = {
        "Encoder link": [(at, count) for count, (_, at) in enumerate(encoder.aired, 1)],
        "EBU-TT Live": from_screens(((document.at, document.rows) for document in node.documents), words),
        "Overlay": from_screens(overlay.evaluate("screens"), words),
    } | seen
    head = [
        f"{len(commits)} words; {machine()}",
        "",
        "| Output | Median | p95 | Worst |",
        "| --- | ---: | ---: | ---: |",
    ]
    return head + [row(name, sightings, commits) for name, sightings in seen.items()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--seconds", type=float, default=120, help="speak for at least this long")
    parser.add_argument("--broker", help="a running broker, in place of one of the benchmark's own")
    arguments = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="virgule-")))
        _, deployment = stack.enter_context(deployed(None, arguments.broker))
        print("\n".join(measure(deployment, folder, arguments.seconds, stack)))


if __name__ == "__main__":
    main()
