"""Virgule's cost beside the alternatives: python benchmarks/speed.py CORPORA [--model NAME]...

CORPORA holds en/earnings21.test*.jsonl.xz. Each row runs in a fresh process, one after the other, on the
same hypotheses. Loading the model is not counted. Run it on a machine that is otherwise idle.
"""

import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the `virgule` command does

import multiprocessing
import pickle
import platform
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from pathlib import Path
from statistics import quantiles
from typing import Any

import click
from rivals import Baseline, Peer, export_onnx
from workload import Workload

from virgule.config import Profile, Profiles
from virgule.features.windows import Window
from virgule.formats.files import read_lines
from virgule.formats.recordings import read_pipe
from virgule.messages import Update
from virgule.model.bundle import shipped_bundles
from virgule.model.device import Device
from virgule.model.encoder import Encoder
from virgule.pipe import Pipe
from virgule.pipeline.stream_configs import StreamConfigs
from virgule.settings import PRESETS, PresetName, Settings
from virgule.wire import dump_json, load_json, update_to_json

HEAD = ("Row", "Words per CPU-s", "Streams per core", "Step p50", "Step p95", "Peak memory", "F1", "Delay")


@dataclass(frozen=True)
class Trial:
    model: str
    device: Device
    threads: int
    folder: Path

    def file(self, name: str) -> Path:
        return self.folder / name


@dataclass
class Cost:
    cpu_s: float
    peak_mb: float
    steps_s: Sequence[float] = field(default_factory=list)
    """The duration of each call of the model."""
    has_output: bool = True


def baseline(trial: Trial) -> Cost:
    PRESETS["live"] = replace(PRESETS["live"], step_words=1)
    return _through_pipe(trial, Baseline(trial.model, trial.threads))


def peer(trial: Trial) -> Cost:
    PRESETS["live"] = replace(PRESETS["live"], step_words=1)
    return _through_pipe(trial, Peer(trial.model, trial.threads, trial.file("peer.onnx")))


def pipe(trial: Trial) -> Cost:
    return _through_pipe(trial, Encoder(trial.model, trial.device, trial.threads), keep_batches=True)


def offline(trial: Trial) -> Cost:
    return _through_pipe(trial, Encoder(trial.model, trial.device, trial.threads), "offline")


def limit(trial: Trial) -> Cost:
    encoder = Encoder(trial.model, trial.device, trial.threads)
    batches = [encoder.inputs(batch) for batch in pickle.loads(trial.file("batches").read_bytes())]
    steps: list[float] = []
    forward, started = _timed(encoder.forward, steps), time.process_time()
    for batch in batches:
        forward(*batch)
    return Cost(time.process_time() - started, _peak_mb(), steps, has_output=False)


def kafka(trial: Trial) -> Cost:
    """The worker's own CPU time, with all the input waiting and no steps skipped."""
    import psutil
    from harness import deployed

    hypotheses = trial.file("input").read_bytes().splitlines()
    with deployed(None) as (_, deployment):
        options = ("--model", trial.model, "--device", trial.device, "--threads", trial.threads)
        worker = deployment.start_worker(*options, "--overload-after", 86400).until_ready()
        process = psutil.Process(worker.process.pid)
        started = sum(process.cpu_times()[:2])
        messages = list(map(load_json, hypotheses))
        deployment.send(*messages)
        deployment.read_until_closed(*{message["stream"] for message in messages})
        updates = (it for own in deployment.updates.values() for it in own)
        trial.file("output").write_bytes(b"".join(dump_json(update_to_json(it)) + b"\n" for it in updates))
        return Cost(sum(process.cpu_times()[:2]) - started, _peak_mb(process.pid))


ROWS: dict[Callable[[Trial], Cost], str] = {
    baseline: "Baseline: transformers, float32, a window for each word",
    peer: "Peer: ONNX Runtime, int8, batched, a window for each word",
    pipe: "Virgule, through the pipe",
    limit: "Limit: bare CTranslate2 on the pipe's batches",
    kafka: "Virgule, through Kafka",
    offline: "Virgule, preset `offline`",
}


def _through_pipe(
    trial: Trial, encoder: Encoder, preset: PresetName = "live", keep_batches: bool = False
) -> Cost:
    steps: list[float] = []
    batches: list[Sequence[Window]] = []
    encode = _timed(encoder.encode, steps)
    encoder.encode = lambda windows: batches.append(windows) or encode(windows)  # type: ignore[method-assign, func-returns-value]
    running = Pipe(StreamConfigs(Profiles(Profile(Settings(preset=preset))), lambda _: encoder))
    started = time.process_time()
    with trial.file("input").open("rb") as source, trial.file("output").open("wb") as output:
        for results in running.run(read_pipe(read_lines(source), "default"), live=False):
            output.writelines(
                dump_json(update_to_json(it)) + b"\n" for it in results if isinstance(it, Update)
            )
    cost = Cost(time.process_time() - started, _peak_mb(), steps)
    if keep_batches:
        trial.file("batches").write_bytes(pickle.dumps(batches))
    return cost


def _timed(function: Callable[..., Any], durations: list[float]) -> Callable[..., Any]:
    def timed(*arguments: Any) -> Any:
        started = time.perf_counter()
        result = function(*arguments)
        durations.append(time.perf_counter() - started)
        return result

    return timed


def _peak_mb(pid: int | str = "self") -> float:
    [line] = (it for it in Path(f"/proc/{pid}/status").read_text().splitlines() if it.startswith("VmHWM"))
    return int(line.split()[1]) * 1024 / 1e6


def _in_new_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def _cells(cost: Cost, workload: Workload, output: Path) -> list[str]:
    percentiles = quantiles(cost.steps_s, n=20) if len(cost.steps_s) > 1 else None
    steps = [f"{1000 * percentiles[at]:.0f} ms" if percentiles else "" for at in (9, 18)]
    rates = [f"{workload.words / cost.cpu_s:.0f}", f"{workload.audio_s / cost.cpu_s:.0f}"]
    scores = [f"{it:.1f}" for it in workload.score(output)] if cost.has_output else ["", ""]
    return [*rates, *steps, f"{cost.peak_mb:.0f} MB", *scores]


@click.command(help=__doc__)
@click.argument("corpora", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--model", "models", multiple=True, help="[default: each shipped bundle]")
@click.option("--device", type=click.Choice(["cpu", "cuda"]), default="cpu", help="For Virgule's own rows.")
@click.option("--threads", default=1, show_default=True)
@click.option("--streams", default=64, show_default=True)
@click.option("--words", default=100, show_default=True, help="In each stream.")
@click.option("--row", "only", multiple=True, type=click.Choice([row.__name__ for row in ROWS]))
def main(
    corpora: Path,
    models: Sequence[str],
    device: Device,
    threads: int,
    streams: int,
    words: int,
    only: Sequence[str],
) -> None:
    workload = Workload.read(corpora, streams, words)
    for model in models or shipped_bundles():
        click.echo(f"\n`{model}`\n\n| {' | '.join(HEAD)} |\n| --- |{' ---: |' * (len(HEAD) - 1)}")
        with tempfile.TemporaryDirectory() as folder:
            trial = Trial(model, device, threads, Path(folder))
            workload.save(trial.file("input"))
            for row in (row for row in ROWS if not only or row.__name__ in only):
                if row is peer:
                    _in_new_process(export_onnx, model, trial.file("peer.onnx"))
                cells = _cells(_in_new_process(row, trial), workload, trial.file("output"))
                click.echo(f"| {' | '.join([ROWS[row], *cells])} |")
    packages = ", ".join(
        f"{it} {version(it)}" for it in ("ctranslate2", "onnxruntime", "torch", "transformers")
    )
    click.echo(
        f"\n{workload.words} words; {platform.machine()}, Python {platform.python_version()}, {packages}."
    )


if __name__ == "__main__":
    main()
