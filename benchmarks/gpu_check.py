"""Check Virgule on a GPU, and measure it there: python benchmarks/gpu_check.py [--part NAME]...

It needs no corpus. A part that fails does not stop the others, and the exit status is then 1. With
`--device cpu` the GPU's batching runs on the CPU, which checks the code and measures nothing of interest.
"""

import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the `virgule` command does

import platform
import shutil
import subprocess
import sys
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from importlib.metadata import PackageNotFoundError, version
from random import Random
from statistics import median

import click
import ctranslate2
import numpy as np
import orjson
from commands import Cost, through_kafka, through_pipe
from workload import Workload

from virgule.core.model import Scores
from virgule.features.timing import SpokenWord
from virgule.features.windows import Window, WordInputs
from virgule.model.batching import PaddedBatch, PaddedBatcher
from virgule.model.device import Device
from virgule.model.encoder import Encoder

AGREEMENT = 0.95
"""The least share of decisions that must be the CPU's. Its int8 is the coarser of the two precisions."""
WINDOW_WORDS, PENDING_WORDS = 20, 4


class SkippedError(Exception):
    """This machine lacks something that a part needs."""


@dataclass
class Check:
    """Each public method is a part. It yields its figures, and raises an exception if it fails."""

    model: str
    device: Device
    streams: int
    words: int
    processes: int

    def start(self) -> Iterator[str]:
        started = time.monotonic()
        self._encoder.score(self._windows(1))
        yield f"{self._encoder.name} gave its first scores after {time.monotonic() - started:.1f} s"

    def agreement(self) -> Iterator[str]:
        windows = self._windows(min(4 * self.streams, 256), ragged=True)
        scores = self._encoder.score(windows)
        yield self._compare("the CPU", scores, Encoder(self.model, "cpu").score(windows))
        alone = [self._encoder.score([window])[0] for window in windows]
        yield self._compare("each window alone", scores, alone)

    def pipe(self) -> Iterator[str]:
        yield from self._measure(through_pipe)

    def worker(self) -> Iterator[str]:
        if not os.environ.get("VIRGULE_TEST_BROKER") and not shutil.which("java"):
            raise SkippedError("there is no broker: install Java and Maven, or set VIRGULE_TEST_BROKER")
        yield from self._measure(through_kafka, f"--processes={self.processes}")

    def benchmark(self) -> Iterator[str]:
        import torch
        from rivals import bert_of

        batcher = self._encoder.batcher
        precision = torch.float16 if self.device == "cuda" else torch.float32
        bert = bert_of(self.model).to(self.device, precision)

        @torch.inference_mode()
        def in_transformers(windows: Sequence[Window]) -> list[Scores]:
            batch = PaddedBatch.of(windows, batcher.max_tokens)
            mask = np.arange(batch.ids.shape[1]) < batch.lengths[:, None]
            ids, attention, types, positions = (
                torch.as_tensor(np.array(array, np.int64), device=self.device)
                for array in (batch.ids, mask, batch.token_types, [window.positions for window in windows])
            )
            states = bert(ids, attention_mask=attention, token_type_ids=types).last_hidden_state
            rows = states[torch.arange(len(windows), device=self.device)[:, None], positions]
            return list(batcher.head(rows.flatten(0, 1).float().cpu().numpy()).reshape(*positions.shape, -1))

        for count in sorted({1, max(1, self.streams // 4), self.streams, 8 * self.streams}):
            windows = self._windows(count)
            runs = {
                "Virgule": partial(batcher.score, windows),
                f"transformers in {str(precision).removeprefix('torch.')}": partial(in_transformers, windows),
                "bare CTranslate2": partial(batcher.forward, PaddedBatch.of(windows, batcher.max_tokens)),
            }
            times = ", ".join(f"{name} {1000 * _median_s(run):.1f} ms" for name, run in runs.items())
            yield f"a round of {count} windows: {times}"
        yield self._compare("transformers", batcher.score(windows), in_transformers(windows))

    def memory(self) -> Iterator[str]:
        batcher = self._new_batcher(self._encoder)
        windows = self._windows(64, ragged=True)
        expected, forward, before = batcher.score(windows), batcher.forward, batcher.batch_tokens

        def cramped(batch: PaddedBatch) -> ctranslate2.StorageView:
            return self._exhaust_memory() if len(batch.windows) == len(windows) else forward(batch)

        batcher.forward = cramped  # type: ignore[method-assign]
        yield self._compare("the scores before memory ran out", batcher.score(windows), expected)
        _require(batcher.batch_tokens < before, "the batches did not shrink")
        yield f"batches shrank from {before} tokens to {batcher.batch_tokens}"

    @cached_property
    def _encoder(self) -> Encoder:
        encoder = Encoder(self.model, self.device)
        if self.device == "cpu":
            encoder.batcher = self._new_batcher(encoder)
        return encoder

    @staticmethod
    def _new_batcher(encoder: Encoder) -> PaddedBatcher:
        return PaddedBatcher(encoder.batcher.network, encoder.batcher.head, encoder.max_tokens)

    def _windows(self, count: int, *, ragged: bool = False) -> list[Window]:
        """Windows over the bulletin: of any length and read whole, or as live streams ask for them."""
        [words] = Workload.of_bulletin(1, 300).streams.values()
        inputs = WordInputs().read(
            [SpokenWord(word.word, word.start, word.end) for word in words], self._encoder.tokens
        )
        language, random = next(iter(self._encoder.language_ids.values())), Random(0)
        windows: list[Window] = []
        while len(windows) < count:
            run = range(len(words))[random.randrange(250) :][
                : random.randint(1, 40) if ragged else WINDOW_WORDS
            ]
            if len((window := inputs.window(language, run)).tokens) <= self._encoder.max_tokens:
                windows.append(window._replace(positions=window.positions[0 if ragged else -PENDING_WORDS :]))
        return windows

    def _compare(self, other: str, ours: Sequence[Scores], theirs: Sequence[Scores]) -> str:
        labels = len(self._encoder.labels)
        first, second = np.vstack(ours), np.vstack(theirs)
        _require(bool(np.isfinite(first).all()), "some scores are not numbers")
        marks, cases = (
            np.mean(first[:, group].argmax(1) == second[:, group].argmax(1))
            for group in (slice(labels), slice(labels, labels + 4))
        )
        finding = f"{marks:.1%} of {len(first)} labels and {cases:.1%} of cases agree with {other}"
        _require(min(marks, cases) >= AGREEMENT, f"only {finding}")
        return finding

    def _exhaust_memory(self) -> ctranslate2.StorageView:
        """Ask the encoder for a batch whose embeddings alone are one allocation larger than the card."""
        if self.device == "cpu":
            raise RuntimeError("CUDA failed with error out of memory")
        encoder, card_bytes = self._encoder, int(_about_the_card("memory.total")) * 2**20
        *_, channels = encoder.batcher.forward(PaddedBatch.of(self._windows(1), encoder.max_tokens)).shape
        count = int(1.1 * card_bytes / (2 * channels * encoder.max_tokens))
        arrays = np.zeros((count, encoder.max_tokens), np.int32), np.full(count, encoder.max_tokens, np.int32)
        return encoder.batcher.network.forward_batch(*map(ctranslate2.StorageView.from_array, arrays))

    def _measure(self, run: Callable[..., tuple[Cost, list[bytes]]], *options: str) -> Iterator[str]:
        workload = Workload.of_bulletin(self.streams, self.words)
        cost, updates = run(workload.lines(), ["--model", self.model, "--device", self.device, *options])
        committed: dict[str, list[dict[str, str]]] = {name: [] for name in workload.streams}
        for update in map(orjson.loads, updates):
            committed[update["stream"]] += update["committed"]
        for name, words in workload.streams.items():
            is_whole = [word["word"] for word in committed[name]] == [word.word for word in words]
            _require(is_whole, f"the words of {name} were not committed once each")
        marks = sum(not word["text"][-1].isalnum() for words in committed.values() for word in words)
        _require(marks > 2 * self.streams, "hardly a word was given a mark")
        yield (
            f"{self.streams} streams of {self.words} words: "
            f"{workload.words / cost.wall_s:.0f} words a second, "
            f"{workload.audio_s / cost.wall_s:.0f} times real time, "
            f"{workload.words / max(cost.cpu_s, 0.01):.0f} words a CPU-second, "
            f"{cost.peak_mb:.0f} MB on the host"
        )


PARTS = [name for name in vars(Check) if not name.startswith("_")]


def _require(condition: bool, fault: str) -> None:
    if not condition:
        raise AssertionError(fault)


def _median_s(run: Callable[[], object]) -> float:
    """Time a function for about a third of a second, after one call to warm it up."""
    run()
    durations: list[float] = []
    while sum(durations) < 0.3:
        started = time.perf_counter()
        run()
        durations.append(time.perf_counter() - started)
    return median(durations)


def _about_the_card(field: str) -> str:
    command = ["nvidia-smi", f"--query-gpu={field}", "--format=csv,noheader,nounits"]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()[0]


def _versions(device: Device) -> Iterator[str]:
    if device == "cuda" and shutil.which("nvidia-smi"):
        yield f"{_about_the_card('name')}, driver {_about_the_card('driver_version')}"
    else:
        yield "No GPU"
    yield f"Python {platform.python_version()}"
    for package in ("ctranslate2", "nvidia-cublas-cu12", "torch", "transformers"):
        try:
            yield f"{package} {version(package)}"
        except PackageNotFoundError:
            yield f"no {package}"


@click.command(help=__doc__)
@click.option("--model", default="accurate", show_default=True)
@click.option("--device", type=click.Choice(["cuda", "cpu"]), default="cuda", show_default=True)
@click.option("--part", "parts", multiple=True, type=click.Choice(PARTS), help="[default: all]")
@click.option("--streams", default=128, show_default=True)
@click.option("--words", default=300, show_default=True, help="In each stream.")
@click.option("--processes", default=1, show_default=True, help="Of the worker.")
def main(model: str, device: Device, parts: Sequence[str], streams: int, words: int, processes: int) -> None:
    check = Check(model, device, streams, words, processes)
    summary, has_failed = [], False
    for part in parts or PARTS:
        started, findings = time.monotonic(), []
        try:
            for finding in getattr(check, part)():
                findings.append(finding)
                click.echo(f"{part}: {finding}", err=True)
            outcome = "passed"
        except SkippedError as reason:
            outcome = f"skipped, because {reason}"
        except Exception as error:  # whatever it is, the other parts still have something to say
            traceback.print_exc()
            outcome, has_failed = f"FAILED: {error}", True
        summary.append(f"{part} ({time.monotonic() - started:.0f} s) {outcome}")
        summary += [f"    {finding}" for finding in findings]
    click.echo("\n".join(["", "; ".join(_versions(device)), *summary]))
    sys.exit(int(has_failed))


if __name__ == "__main__":
    main()
