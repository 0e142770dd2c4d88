"""Where the thing to be replayed or scored comes from: a file, or a range of the topics."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from virgule.errors import InputError, SettingsError
from virgule.formats.recordings import usable
from virgule.kafka.cluster import Cluster
from virgule.kafka.history import Event, Range
from virgule.pipeline.stream_configs import StreamConfigs
from virgule.records import DecodedRecord
from virgule.replay.files import TranscriptFile, add_event, describe, opened, read_system_output
from virgule.replay.replay import as_fed, as_heard, rerun
from virgule.scoring.slots import slots_of
from virgule.scoring.transcripts import SystemOutput
from virgule.wire import Json

OnProgress = Callable[[float], None]
"""It is told the share of the input that has been read."""


@dataclass(frozen=True, slots=True)
class TopicSource:
    """A range of the hypotheses and updates topics."""

    cluster: Cluster
    chosen: Range

    def events(self, progress: OnProgress) -> Iterator[Event]:
        from virgule.kafka.range_reader import reread

        return reread(self.cluster, self.chosen, progress)

    def written(self, progress: OnProgress) -> SystemOutput:
        """Read what went on air."""
        output = SystemOutput("on air", self.about())
        for event in self.events(progress):
            add_event(output, event)
        return output

    def replayed(self, configs: StreamConfigs, progress: OnProgress) -> tuple[SystemOutput, SystemOutput]:
        """Replay the range, and return that with what went on air."""
        aired = SystemOutput("on air", self.about())
        return rerun(self.events(progress), configs, aired), aired

    def about(self) -> Json:
        chosen, topics = self.chosen, self.cluster.topics
        return {
            "topics": [topics.hypotheses, topics.updates],
            "since": chosen.since and chosen.since.isoformat(),
            "until": chosen.until and chosen.until.isoformat(),
            "offsets": [offsets._asdict() for offsets in chosen.offsets],
            "streams": list(chosen.streams),
            "warm_up_s": chosen.warm_up_s,
        }


@dataclass(frozen=True, slots=True)
class FileSource:
    """A saved range, a file of updates, or a recording in any format."""

    path: Path
    format: str | None
    encoding: str | None
    chosen: Range

    def __post_init__(self) -> None:
        if self.chosen.is_bounded:
            raise SettingsError("--since, --until and --offsets are for a topic; a file is read whole")

    def events(self, progress: OnProgress) -> Iterator[Event | DecodedRecord]:
        with opened(self.path, self.encoding) as file:
            if file.is_updates:
                raise InputError("these are updates; give hypotheses, a recording or a saved range")
            yield from self._events(file, progress)

    def written(self, progress: OnProgress) -> SystemOutput:
        return read_system_output(self.path, self.format, self.encoding).only(self.chosen.has_stream)

    def replayed(self, configs: StreamConfigs, progress: OnProgress) -> tuple[SystemOutput, SystemOutput]:
        """Restore the file's words, and return that with the file's own text."""
        own = SystemOutput(str(self.path), self.about())
        with opened(self.path, self.encoding) as file:
            if file.is_range:
                own.name = "on air"
                return rerun(self._events(file, progress), configs, own), own
            if not file.is_updates:
                own.add_hypotheses(heard := list(usable(self._records(file))))
            else:
                file.read_updates(own)
                heard = []
                for name, transcript in own.only(self.chosen.has_stream).streams.items():
                    language = transcript.language or configs(name).settings.language
                    heard += as_heard(name, slots_of(transcript.words, language), language)
        return rerun(as_fed(heard, progress), configs), own

    def about(self) -> Json:
        return describe(self.path)

    def _events(self, file: TranscriptFile, progress: OnProgress) -> Iterator[Event | DecodedRecord]:
        for event in filter(self.chosen.has_event, file.events()) if file.is_range else self._records(file):
            yield event
            progress(file.share_read())

    def _records(self, file: TranscriptFile) -> Iterator[DecodedRecord]:
        for record in file.records(self.format):
            if isinstance(record.content, InputError) or self.chosen.has_stream(record.content.stream):
                yield record
