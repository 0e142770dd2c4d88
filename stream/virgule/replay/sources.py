"""Where the thing to be replayed or scored comes from: a file, or a range of the topics."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from virgule.errors import InputError, SettingsError
from virgule.formats.recordings import Entry
from virgule.kafka.cluster import Cluster
from virgule.kafka.history import Event, Range
from virgule.pipeline.stream_configs import StreamConfigs
from virgule.replay.rerun import as_fed, as_heard, rerun
from virgule.replay.saved import read_saved
from virgule.scoring.slots import slots_of
from virgule.scoring.transcripts import Opened, SystemOutput, describe, opened, read_system_output, usable
from virgule.wire import Json

Progress = Callable[[float], None]


@dataclass(frozen=True, slots=True)
class TopicSource:
    cluster: Cluster
    wanted: Range

    def events(self, progress: Progress) -> Iterator[Event]:
        from virgule.kafka.range_reader import reread

        with closing(reread(self.cluster, self.wanted, progress)) as events:
            yield from events

    def written(self, progress: Progress) -> SystemOutput:
        """What went on air."""
        version = SystemOutput("on air", self.about())
        for event in self.events(progress):
            version.add_event(event)
        return version

    def replayed(self, setups: StreamConfigs, progress: Progress) -> tuple[SystemOutput, SystemOutput]:
        """Virgule's version now, and what was written at the time."""
        aired = SystemOutput("on air", self.about())
        return rerun(self.events(progress), setups, aired), aired

    def about(self) -> Json:
        wanted, topics = self.wanted, self.cluster.topics
        return {
            "topics": [topics.hypotheses, topics.updates],
            "since": wanted.since and wanted.since.isoformat(),
            "until": wanted.until and wanted.until.isoformat(),
            "offsets": [it._asdict() for it in wanted.offsets],
            "streams": list(wanted.streams),
            "warm_up_s": wanted.warm_up_s,
        }


@dataclass(frozen=True, slots=True)
class FileSource:
    path: Path
    format: str | None
    encoding: str | None
    wanted: Range

    def __post_init__(self) -> None:
        if self.wanted.is_bounded:
            raise SettingsError("--since, --until and --offsets are for a topic; a file is read whole")

    def events(self, progress: Progress) -> Iterator[Event | Entry]:
        with opened(self.path, self.encoding) as file:
            if file.is_updates:
                raise InputError("these are updates; give hypotheses, a recording or a saved range")
            yield from self._events(file, progress)

    def written(self, progress: Progress) -> SystemOutput:
        return read_system_output(self.path, self.format, self.encoding).only(self.wanted.has_stream)

    def replayed(self, setups: StreamConfigs, progress: Progress) -> tuple[SystemOutput, SystemOutput]:
        """Virgule's version of the file's words, and the file's own."""
        own = SystemOutput(str(self.path), self.about())
        with opened(self.path, self.encoding) as file:
            if file.is_range:
                own.name = "on air"
                return rerun(self._events(file, progress), setups, own), own
            if not file.is_updates:
                own.add_hypotheses(heard := list(usable(self._entries(file))))
            else:
                own.add_updates(file.lines)
                heard = []
                for name, it in own.only(self.wanted.has_stream).streams.items():
                    language = it.language or setups(name).settings.language
                    heard += as_heard(name, slots_of(it.words, language), language)
        return rerun(as_fed(heard, progress), setups), own

    def about(self) -> Json:
        return describe(self.path)

    def _events(self, file: Opened, progress: Progress) -> Iterator[Event | Entry]:
        for event in (
            filter(self.wanted.has_event, read_saved(file.lines)) if file.is_range else self._entries(file)
        ):
            yield event
            progress(file.share_read())

    def _entries(self, file: Opened) -> Iterator[Entry]:
        for entry in file.entries(self.format):
            if isinstance(entry.content, InputError) or self.wanted.has_stream(entry.content.stream):
                yield entry
