"""How the cost of `virgule evaluate` grows with the speech: python benchmarks/scoring_scale.py CORPORA

It scores the first hour, and the first ten, of Earnings-21's calls as Speechmatics heard them. They are
joined into one stream, which is the hardest case for alignment.
"""

import json
import lzma
import os
import statistics
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import click

RUNS = 3


def documents(path: Path) -> dict[str, list[dict]]:
    with lzma.open(path, "rt", encoding="utf-8") as file:
        return {document["id"]: document["words"] for document in map(json.loads, file)}


def write_speech(corpora: Path, hours: float, folder: Path) -> int:
    """Write `output` and `reference`, and count the output's words. The last call is cut in proportion."""
    calls, references = (
        documents(corpora / "en" / f"earnings21.test{suffix}.jsonl.xz")
        for suffix in (".asr-speechmatics", "")
    )
    output, reference, left_s = [], [], 3600 * hours
    for name, words in calls.items():
        heard = [word for word in words if word["end"] <= left_s]
        output += heard
        reference += references[name][: len(references[name]) * len(heard) // len(words)]
        left_s -= words[-1]["end"]
    if left_s > 0:
        raise click.ClickException(f"the corpus has less than {hours} hours")
    for name, words in (("output", output), ("reference", reference)):
        (folder / name).write_text(json.dumps({"id": "calls", "words": words}), encoding="utf-8")
    return len(output)


def cost(folder: Path) -> tuple[float, float]:
    """CPU-seconds and peak megabytes."""
    command = [
        sys.executable,
        "-m",
        "virgule",
        "evaluate",
        f"{folder}/output",
        "--reference",
        f"{folder}/reference",
    ]
    quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    _, status, usage = os.wait4(os.posix_spawn(sys.executable, command, os.environ, file_actions=quiet), 0)
    if status:
        raise click.ClickException("virgule evaluate failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


@click.command(help=__doc__)
@click.argument("corpora", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(corpora: Path) -> None:
    click.echo("| Speech | Words | CPU time | Peak memory |\n| --- | ---: | ---: | ---: |")
    # Another process reads the corpus, since on Linux a child's peak memory starts from its parent's.
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1) as writer:
        for title, hours in (("1 minute", 1 / 60), ("1 hour", 1), ("10 hours", 10)):
            words = writer.submit(write_speech, corpora, hours, Path(folder)).result()
            seconds, megabytes = map(
                statistics.median, zip(*(cost(Path(folder)) for _ in range(RUNS)), strict=True)
            )
            click.echo(f"| {title} | {words:,} | {seconds:.2f} s | {megabytes:.0f} MB |")


if __name__ == "__main__":
    main()
