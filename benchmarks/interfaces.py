"""The CPU time of the other ways in: python benchmarks/interfaces.py CORPORA [--against CHECKOUT]

Each row is a fresh process with `fast` on one thread. What the same process takes for no input is taken off.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from random import Random
from typing import NamedTuple

import click
import orjson
from commands import ROOT, VIRGULE, importing_from, through_pipe
from workload import Workload

_MODEL = ("--model=fast", "--device=cpu", "--threads=1")
_RESTORER = "import sys, virgule\nrestorer = virgule.Restorer('fast', device='cpu', threads=1)\n"
_FOLLOW = """
import asyncio
async def messages():
    for line in sys.stdin:
        yield line
async def main():
    async for _ in restorer.follow(messages()):
        pass
asyncio.run(main())
"""


class Row(NamedTuple):
    title: str
    command: Sequence[str]
    lines: Sequence[bytes]
    words: int


def rows(corpora: Path) -> Iterator[Row]:
    calls, live = Workload.read(corpora, 50, 2000), Workload.read(corpora, 1, 2000)
    ctm = [
        f"{name} A {word.start} {(word.end or 0) - (word.start or 0):.2f} {word.word}".encode()
        for name, words in calls.streams.items()
        for word in words
    ]
    yield Row("`punctuate`, a CTM file", [*VIRGULE, "punctuate", "-", "--from=ctm", *_MODEL], ctm, len(ctm))

    said, random = (word.word for words in calls.streams.values() for word in words), Random(0)
    texts = [" ".join(islice(said, random.randint(4, 15))).encode() for _ in range(1000)]
    words = sum(len(text.split()) for text in texts)
    yield Row("`restore`, 1,000 texts", _program("[*map(restorer.restore, sys.stdin)]"), texts, words)
    yield Row("`restore_many`, the same", _program("restorer.restore_many([*sys.stdin])"), texts, words)
    yield Row("`follow`, one stream", _program(_FOLLOW), live.lines(), live.words)
    yield Row("`stream`, Vosk's messages", [*VIRGULE, "stream", *_MODEL], [*_vosk(live)], live.words)

    many = Workload.read(corpora, 1, 3000)
    updates = [line.rstrip() for line in through_pipe(many.lines(), _MODEL)[1]]
    yield Row("`captions --to vtt`", [*VIRGULE, "captions", "--to=vtt"], updates, many.words)


def _program(work: str) -> list[str]:
    return [sys.executable, "-c", _RESTORER + work]


def _vosk(workload: Workload) -> Iterator[bytes]:
    for _, hypothesis in workload.schedule():
        words = [{"word": word.word, "start": word.start, "end": word.end} for word in hypothesis.words]
        keys = ("text", "result") if hypothesis.final else ("partial", "partial_result")
        yield orjson.dumps(
            dict(zip(keys, (" ".join(word.word for word in hypothesis.words), words), strict=True))
        )


def cpu_s(command: Sequence[str], lines: Sequence[bytes], checkout: Path) -> float:
    with tempfile.TemporaryFile() as source:
        source.writelines(line + b"\n" for line in lines)
        source.seek(0)
        environment = os.environ | importing_from(checkout)
        process = subprocess.Popen(command, stdin=source, stdout=subprocess.DEVNULL, env=environment)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise click.ClickException(f"{' '.join(command)} failed")
    return usage.ru_utime + usage.ru_stime


@click.command(help=__doc__)
@click.argument("corpora", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--against", type=click.Path(exists=True, file_okay=False, path_type=Path), help="A checkout.")
def main(corpora: Path, against: Path | None) -> None:
    head = ["Way in", "Words", "Start-up", "Words per CPU-s", *["The other checkout's"] * bool(against)]
    click.echo(f"| {' | '.join(head)} |\n| --- |{' ---: |' * (len(head) - 1)}")
    for title, command, lines, words in rows(corpora):
        cells = [title, f"{words:,}"]
        for checkout in filter(None, (ROOT, against)):
            start_up_s = min(cpu_s(command, [], checkout) for _ in range(2))
            cells += [f"{start_up_s:.2f} s"] * (checkout is ROOT)
            cells.append(f"{words / (cpu_s(command, lines, checkout) - start_up_s):,.0f}")
        click.echo(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
