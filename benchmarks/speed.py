"""Virgule's cost beside the alternatives: python benchmarks/speed.py CORPORA [--against CHECKOUT]

CORPORA holds en/earnings21.test*.jsonl.xz. Each row is a fresh process with one thread for the model, and all
are sent the same hypotheses. Loading the model is not counted. Run it on a machine that is otherwise idle.
Even then a virtual machine's speed drifts, so the rows take turns, and each keeps its best time.
"""

import platform
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from itertools import product
from pathlib import Path

import click
from commands import ROOT, Cost, through_kafka, through_pipe
from rivals import export_onnx
from workload import Workload

TOY = ROOT / "tests" / "samples" / "training" / "bundle-1"
"""A model too small to cost anything, which leaves the cost of all that surrounds it."""

HEAD = ("Model", "Row", "Words per CPU-s", "Pipe ÷ row", "Streams per core", "Memory", "F1", "Delay")

Result = tuple[Cost, list[bytes]]


@dataclass(frozen=True)
class Trial:
    """The rows for one model. Each is a method, whose docstring is its title."""

    model: str
    hypotheses: Sequence[bytes]
    other: Path | None
    folder: Path

    def pipe(self) -> Result:
        """Virgule, through the pipe"""
        return through_pipe(self.hypotheses, self._options)

    def ungated(self) -> Result:
        """Virgule, with `--no-gate`"""
        return through_pipe(self.hypotheses, [*self._options, "--no-gate"])

    def against(self) -> Result:
        """The other checkout, through its pipe"""
        assert self.other
        return through_pipe(self.hypotheses, self._options, self.other)

    def news(self) -> Result:
        """Virgule, with `--display news`"""
        return through_pipe(self.hypotheses, [*self._options, "--display", "news"])

    def against_news(self) -> Result:
        """The other checkout, with `--display news`"""
        assert self.other
        return through_pipe(self.hypotheses, [*self._options, "--display", "news"], self.other)

    def peer(self) -> Result:
        """ONNX Runtime, int8, batched, a window for each word"""
        if not (exported := self.folder / "peer.onnx").exists():
            export_onnx(self.model, exported)
        return self._rival("peer", str(exported))

    def baseline(self) -> Result:
        """transformers, float32, a window for each word"""
        return self._rival("baseline", self.model)

    def kafka(self) -> Result:
        """Virgule, through Kafka"""
        return through_kafka(self.hypotheses, self._options)

    def offline(self) -> Result:
        """Virgule, preset `offline`"""
        return through_pipe(self.hypotheses, [*self._options, "--preset", "offline"])

    def against_offline(self) -> Result:
        """The other checkout, preset `offline`"""
        assert self.other
        return through_pipe(self.hypotheses, [*self._options, "--preset", "offline"], self.other)

    @property
    def _options(self) -> list[str]:
        return ["--model", str(TOY) if self.model == "toy" else self.model, "--device=cpu", "--threads=1"]

    def _rival(self, name: str, source: str) -> Result:
        program = [sys.executable, str(ROOT / "benchmarks" / "rivals.py"), name, source]
        return through_pipe(self.hypotheses, [*self._options, "--no-gate"], program=program)


ROWS: dict[str, Callable[[Trial], Result]] = {
    name: row for name, row in vars(Trial).items() if not name.startswith("_")
}
TOY_ROWS = ("pipe", "against", "kafka")


@click.command(help=__doc__)
@click.argument("corpora", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--model", "models", multiple=True, default=["fast", "accurate", "toy"], show_default=True)
@click.option(
    "--against",
    "other",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Another checkout of Virgule, to run with its own code and its own bundles.",
)
@click.option("--streams", default=16, show_default=True, help="The toy model is given twice as many.")
@click.option("--words", default=300, show_default=True, help="In each stream.")
@click.option("--row", "only", multiple=True, type=click.Choice(list(ROWS)), help="[default: all]")
@click.option("--repeats", default=3, show_default=True, help="How often each row is run.")
def main(
    corpora: Path,
    models: Sequence[str],
    other: Path | None,
    streams: int,
    words: int,
    only: Sequence[str],
    repeats: int,
) -> None:
    click.echo(f"| {' | '.join(HEAD)} |\n| --- | --- |{' ---: |' * (len(HEAD) - 2)}")
    for model in models:
        names = [name for name in only or ROWS if other or not name.startswith("against")]
        if model == "toy":
            workloads = {
                name: Workload.read(corpora, 2 * streams, words) for name in names if name in TOY_ROWS
            }
        else:  # The baseline does not batch, so one stream gives its rate, and saves many minutes.
            counts = {name: 1 if name == "baseline" else streams for name in names}
            workloads = {name: Workload.read(corpora, count, words) for name, count in counts.items()}
        with tempfile.TemporaryDirectory() as folder:
            results: dict[str, list[Result]] = {name: [] for name in workloads}
            for _, (name, workload) in product(range(repeats), workloads.items()):
                results[name].append(ROWS[name](Trial(model, workload.lines(), other, Path(folder))))
            rates: dict[str, float] = {}
            for name, workload in workloads.items():
                cost, updates = min(results[name])
                (output := Path(folder) / "updates.jsonl").write_bytes(b"".join(updates))
                is_scored = len(workload.streams) == streams
                scores = [f"{figure:.1f}" for figure in workload.score(output)] if is_scored else ["", ""]
                rate = rates[name] = workload.words / cost.cpu_s
                cells = [f"`{model}`", str(ROWS[name].__doc__), f"{rate:,.0f}"]
                cells.append(f"{rates['pipe'] / rate:.1f}" if "pipe" in rates else "")
                cells += [f"{workload.audio_s / cost.cpu_s:,.0f}", f"{cost.peak_mb:,.0f} MB", *scores]
                click.echo(f"| {' | '.join(cells)} |")
    packages = (f"{name} {version(name)}" for name in ("ctranslate2", "onnxruntime", "torch", "transformers"))
    click.echo(f"\n{platform.machine()}, Python {platform.python_version()}, {', '.join(packages)}.")


if __name__ == "__main__":
    main()
