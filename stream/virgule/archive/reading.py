"""A file's hypotheses, sorted into recordings, with what the side files add."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from virgule.archive.side_files import KaldiSegment, SpeakerTurns, join_utterances
from virgule.config import Profiles
from virgule.errors import InputError, quoted
from virgule.formats.recordings import read_file, stream_name
from virgule.messages import Hypothesis
from virgule.records import Rejection

log = logging.getLogger(__name__)


class Recording(NamedTuple):
    """One life of a stream: a file may use the name again after a close."""

    stream: str
    take: int = 1


class FileHypothesis(NamedTuple):
    """A hypothesis in a file, with the recording that it belongs to."""

    recording: Recording
    line: int
    hypothesis: Hypothesis


@dataclass(frozen=True, slots=True)
class FileReader:
    """How every file of a run is read."""

    profiles: Profiles
    encoding: str | None = None
    speakers: Mapping[str, SpeakerTurns] | None = None
    segments: Mapping[str, KaldiSegment] | None = None
    is_one_file: bool = False

    def read(self, path: Path) -> Iterator[FileHypothesis | Rejection]:
        """Yield a file's hypotheses. Whatever goes wrong is a rejection, in its place among them."""
        records = read_file(path, None, self.profiles.for_stream(stream_name(path)).format, self.encoding)
        if self.segments is not None:
            records = join_utterances(records, self.segments)
        closes = Counter[str]()
        try:
            for line, content, *_ in records:
                if isinstance(content, InputError):
                    yield Rejection(line, str(content), path=path)
                    continue
                yield FileHypothesis(Recording(content.stream, closes[content.stream] + 1), line, content)
                if content.close:
                    closes[content.stream] += 1
        except InputError as error:
            yield Rejection(None, str(error), path=path)
        except OSError as error:
            yield Rejection(None, error.strerror or str(error), path=path)

    def with_speakers(
        self, path: Path, items: Iterable[FileHypothesis | Rejection]
    ) -> Iterator[FileHypothesis | Rejection]:
        turns: dict[str, SpeakerTurns | None] = {}
        for item in items:
            if self.speakers is not None and isinstance(item, FileHypothesis) and item.hypothesis.words:
                stream = item.recording.stream
                if stream not in turns:
                    turns[stream] = self._turns(self.speakers, path, item.hypothesis)
                if own := turns[stream]:
                    words = [own.label(word) for word in item.hypothesis.words]
                    item = item._replace(hypothesis=replace(item.hypothesis, words=words))
            yield item

    def _turns(
        self, speakers: Mapping[str, SpeakerTurns], path: Path, first: Hypothesis
    ) -> SpeakerTurns | None:
        """Find the turns by the recording's name, else the file's. A lone recording needs no name."""
        recording, name = first.stream.partition("/")[0], stream_name(path)
        names = [first.stream, recording, name, name.partition(".")[0]]
        names += speakers if self.is_one_file and len(speakers) == 1 and recording == name else []
        turns = next((speakers[known] for known in names if known in speakers), None)
        if turns is None:
            log.warning("--speakers has no recording %s, so its words get no speakers", quoted(recording))
        elif first.final and all(word.start is None and word.end is None for word in first.words):
            log.warning("words of %s have no times, and so get no speakers", quoted(recording))
        return turns
