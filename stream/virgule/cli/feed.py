"""`virgule feed`"""

import asyncio
import sys
import threading
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import click

from virgule.cli.failure import reporting_errors
from virgule.cli.input_options import encoding_option
from virgule.cli.kafka_options import cluster_options, layout_options
from virgule.errors import InputError
from virgule.formats import check_format
from virgule.formats.files import STDIN, read_lines, standard_input
from virgule.formats.pacing import schedule
from virgule.formats.recordings import Entry, read_as_it_comes, read_file
from virgule.formats.trimming import trimmed
from virgule.kafka.cluster import Cluster, Layout
from virgule.messages import Hypothesis
from virgule.text.languages import known_language


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True, path_type=Path))
@reporting_errors
@click.option("--from", "format", metavar="FORMAT", help="The input's format.  [default: detect]")
@encoding_option
@click.option(
    "--stream",
    help="The name for words that have none, or for a file's one recording.  [default: the file's]",
)
@click.option("--language", help="The language of words that have none.  [default: the worker's]")
@click.option(
    "--speed", type=click.FloatRange(min=0), default=1, show_default=True, help="0 sends all at once."
)
@cluster_options
@layout_options
def command(
    file: Path,
    format: str | None,
    encoding: str | None,
    stream: str | None,
    language: str | None,
    speed: float,
    cluster: Cluster,
    layout: Layout,
) -> None:
    """Send the recording in FILE to Kafka at speaking pace, and close its streams at the end.

    With -, forward each message on standard input at once, and leave the streams open. A line that cannot
    be used is reported on standard error; the rest is sent, and the exit status is 1.
    """
    from virgule.kafka.producer import paced, send

    if format:
        check_format(format, live=False)
    stream = stream and Hypothesis(stream=stream).stream
    sifter = _Sifter(language and known_language(language))
    if file == STDIN:
        entries = read_as_it_comes(read_lines(standard_input(), encoding), stream or "default", format)
        hypotheses = _as_they_come(trimmed(sifter.usable(entries)))
    else:
        try:
            recording = list(trimmed(sifter.usable(read_file(file, stream, format, encoding))))
        except InputError as error:
            raise InputError(f"{file}: {error}") from None
        if stream and len({it.stream for it in recording}) == 1:
            recording = [replace(it, stream=stream) for it in recording]
        hypotheses = paced(schedule(recording, heartbeats=all(it.final for it in recording)), speed)
    asyncio.run(send(cluster, hypotheses, layout))
    sys.exit(int(sifter.failed))


@dataclass(slots=True)
class _Sifter:
    language: str | None
    failed: bool = False

    def usable(self, entries: Iterable[Entry]) -> Iterator[Hypothesis]:
        spoken: dict[str, str] = {}  # a stream that has named its language keeps it
        for line, content in entries:
            if isinstance(content, InputError):
                click.echo(f"line {line}: {content}", err=True)
                self.failed = True
                continue
            language = content.language or spoken.pop(content.stream, self.language)
            if language and not content.close:
                spoken[content.stream] = language
            yield replace(content, language=language)


async def _as_they_come(hypotheses: Iterator[Hypothesis]) -> AsyncIterator[Hypothesis]:
    """Read on a daemon thread, which an interrupt need not wait for."""
    loop, queue = asyncio.get_running_loop(), asyncio.Queue[Hypothesis | Exception | None]()
    room = threading.Semaphore(256)

    def put(item: Hypothesis | Exception | None) -> None:
        room.acquire()
        with suppress(RuntimeError):  # the loop has ended, for a reason that is being reported
            loop.call_soon_threadsafe(queue.put_nowait, item)

    def read() -> None:
        try:
            for hypothesis in hypotheses:
                put(hypothesis)
        except Exception as error:  # raised again where it can end the command
            put(error)
        put(None)

    threading.Thread(target=read, name="virgule-input", daemon=True).start()
    while item := await queue.get():
        if isinstance(item, Exception):
            raise item
        room.release()
        yield item
