"""`virgule feed`"""

import asyncio
import sys
from collections.abc import AsyncIterator, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import click

from virgule.cli.kafka_options import cluster_options, topic_options
from virgule.cli.options import INPUT, encoding_option, format_option
from virgule.errors import InputError
from virgule.formats.files import STDIN, read_blocks, standard_input
from virgule.formats.pacing import schedule
from virgule.formats.recordings import read_as_it_comes, read_file
from virgule.formats.registry import check_format
from virgule.formats.trimming import trimmed
from virgule.kafka.cluster import Cluster, TopicSettings
from virgule.messages import Hypothesis
from virgule.pipeline.prefetch import Prefetcher
from virgule.records import DecodedRecord, Rejection
from virgule.text.languages import known_language


@click.command()
@click.argument("file", type=INPUT)
@format_option
@encoding_option
@click.option(
    "--stream",
    help="The name for words that have none, or for a file's one recording.  [default: the file's]",
)
@click.option("--language", help="The language of words that have none.  [default: the worker's]")
@click.option("--speed", type=click.FloatRange(min=0), default=1, help="0 sends all at once.")
@cluster_options
@topic_options
def command(
    file: Path,
    format: str | None,
    encoding: str | None,
    stream: str | None,
    language: str | None,
    speed: float,
    cluster: Cluster,
    topic_settings: TopicSettings,
) -> None:
    """Send the recording in FILE to Kafka at speaking pace, and close its streams at the end.

    With -, forward each message on standard input at once, and leave the streams open. A line that cannot
    be used is reported on standard error; the rest is sent, and the exit status is 1.
    """
    from virgule.kafka.producer import paced, send

    if format:
        check_format(format, live=False)
    stream = stream and Hypothesis(stream=stream).stream
    checked = _InputFilter(language and known_language(language))
    if file == STDIN:
        records = read_as_it_comes(read_blocks(standard_input(), encoding), stream or "default", format)
        hypotheses = _as_they_come(trimmed(checked.usable(records)))
    else:
        try:
            recording = list(trimmed(checked.usable(read_file(file, stream, format, encoding))))
        except InputError as error:
            raise InputError(f"{file}: {error}") from None
        if stream and len({hypothesis.stream for hypothesis in recording}) == 1:
            recording = [replace(hypothesis, stream=stream) for hypothesis in recording]
        has_no_partials = all(hypothesis.final for hypothesis in recording)
        hypotheses = paced(schedule(recording, heartbeats=has_no_partials), speed)
    asyncio.run(send(cluster, hypotheses, topic_settings))
    sys.exit(int(checked.failed))


@dataclass(slots=True)
class _InputFilter:
    """Reports the records that cannot be used, and gives a language to those that have none."""

    language: str | None
    failed: bool = False

    def usable(self, records: Iterable[DecodedRecord]) -> Iterator[Hypothesis]:
        spoken: dict[str, str] = {}  # a stream that has named its language keeps it
        for line, content, *_ in records:
            if isinstance(content, InputError):
                click.echo(Rejection(line, str(content)), err=True)
                self.failed = True
                continue
            language = content.language or spoken.pop(content.stream, self.language)
            if language and not content.close:
                spoken[content.stream] = language
            yield replace(content, language=language)


async def _as_they_come(hypotheses: Iterator[Hypothesis]) -> AsyncIterator[Hypothesis]:
    async for batch in Prefetcher(hypotheses, batch_items=256).batches():
        for hypothesis in batch:
            yield hypothesis
