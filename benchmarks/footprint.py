"""Start-up time and memory of `virgule stream`: python benchmarks/footprint.py CORPORA"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import median

import click
from workload import Workload

from virgule.messages import Hypothesis
from virgule.wire import dump_json, hypothesis_to_json

# The peak that a child reports starts from its parent's, so the command is started by a small one.
LAUNCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""


def measure(title: str, hypotheses: Sequence[Hypothesis], options: Sequence[str], runs: int = 1) -> None:
    results = []
    with tempfile.TemporaryFile() as file:
        file.writelines(dump_json(hypothesis_to_json(hypothesis)) + b"\n" for hypothesis in hypotheses)
        for _ in range(runs):
            file.seek(0)
            command = [sys.executable, "-c", LAUNCHER, sys.executable, "-m", "virgule", "stream", *options]
            started = time.perf_counter()
            cpu_s, peak_kib = map(float, subprocess.check_output(command, stdin=file).split())
            results.append((time.perf_counter() - started, cpu_s, peak_kib * 1024 / 1e6))
    wall_s, cpu_s, peak_mb = map(median, zip(*results, strict=True))
    click.echo(f"| {title} | {wall_s:.1f} s | {cpu_s:.1f} s | {peak_mb:.0f} MB |")


@click.command(help=__doc__)
@click.argument("corpora", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--model", default="auto", show_default=True)
def main(corpora: Path, model: str) -> None:
    words = [word for own in Workload.read(corpora, 60, 1000).streams.values() for word in own]
    options = ["--model", model, "--device", "cpu"]
    click.echo("| Input | Wall time | CPU time | Peak memory |\n| --- | ---: | ---: | ---: |")
    measure("One word, from start to exit (median of 5)", [Hypothesis(words[:1])], options, runs=5)
    sixty = (Hypothesis(words[at : at + 60], time=0) for at in range(0, 60_000, 60))
    measure(
        "1,000 open streams of 60 words",
        [replace(final, stream=str(at)) for at, final in enumerate(sixty)],
        options,
    )


if __name__ == "__main__":
    main()
