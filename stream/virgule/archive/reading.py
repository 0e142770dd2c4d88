"""A file's hypotheses, sorted into recordings, with their languages and what the side files add."""

import logging
from collections import Counter, defaultdict, deque
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, TypeVar

from virgule.archive.languages import language_of
from virgule.archive.side_files import KaldiSegment, SpeakerTurns, join_utterances
from virgule.config import Profiles
from virgule.errors import InputError, quoted
from virgule.formats.recordings import read_file, stream_name
from virgule.messages import Hypothesis
from virgule.records import Rejection

_REPORTED_REJECTIONS = 20
_SAMPLE_WORDS = 200
_MOST_HELD_WORDS = 20_000

Item = TypeVar("Item")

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


FileItem = FileHypothesis | Rejection


@dataclass(frozen=True, slots=True)
class FileReader:
    """How every file of a run is read."""

    profiles: Profiles
    encoding: str | None = None
    speakers: Mapping[str, SpeakerTurns] | None = None
    segments: Mapping[str, KaldiSegment] | None = None
    is_one_file: bool = False
    content: bytes | None = None
    """What the one file holds, if it is not on disk."""

    def read(self, path: Path, only: Container[Recording] | None = None) -> Iterator[FileItem]:
        """Yield the hypotheses of a file, or of some of its recordings, ready to be restored."""
        items = self.hypotheses(path)
        wanted = (
            item for item in items if only is None or isinstance(item, Rejection) or item.recording in only
        )
        return with_languages(path, self._with_speakers(path, wanted), self.profiles)

    def hypotheses(self, path: Path) -> Iterator[FileItem]:
        """Yield a file's hypotheses. Whatever goes wrong is a rejection, in its place among them."""
        format = self.profiles.for_stream(stream_name(path)).format
        records = read_file(path, None, format, self.encoding, content=self.content)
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

    def _with_speakers(self, path: Path, items: Iterable[FileItem]) -> Iterator[FileItem]:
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


def with_languages(path: Path, items: Iterable[FileItem], profiles: Profiles) -> Iterator[FileItem]:
    """Pass a file's items on in order, each as soon as its recording's language has been looked at.

    A recording that names its own language is believed.
    """
    samples = defaultdict[Recording, list[str]](list)
    languages: dict[Recording, str | None] = {}
    """The language to give each recording that has been looked at, or None to leave it alone."""
    held, held_words, warned = deque[FileItem](), 0, set[str]()

    def look_at(recording: Recording) -> None:
        profile = profiles.for_stream(recording.stream)
        languages[recording], doubt = language_of(samples.pop(recording, []), profile)
        if doubt and doubt not in warned:
            warned.add(doubt)
            log.warning("%s", Rejection(None, doubt, path=path))

    def release(most_words: int) -> Iterator[FileItem]:
        nonlocal held_words
        while held:
            if isinstance(item := held[0], FileHypothesis):
                if item.recording not in languages:
                    if held_words <= most_words:
                        return
                    look_at(item.recording)
                if item.hypothesis.language:
                    languages[item.recording] = None
                elif language := languages[item.recording]:
                    item = item._replace(hypothesis=replace(item.hypothesis, language=language))
            held_words -= 1 + word_count(held.popleft())
            yield item

    for item in items:
        held.append(item)
        held_words += 1 + word_count(item)
        if isinstance(item, FileHypothesis) and item.recording not in languages:
            hypothesis, sample = item.hypothesis, samples[item.recording]
            if hypothesis.final and not hypothesis.language:
                sample += (word.word for word in hypothesis.words[:_SAMPLE_WORDS])
            if len(sample) >= _SAMPLE_WORDS or hypothesis.close or hypothesis.language:
                look_at(item.recording)
        yield from release(_MOST_HELD_WORDS)
    yield from release(0)


def word_count(item: FileItem) -> int:
    return len(item.hypothesis.words) if isinstance(item, FileHypothesis) else 0


def reported(path: Path, items: Iterable[Item | Rejection]) -> Iterator[Item | Rejection]:
    """Pass on a file's items, but of many bad lines only the first few, and at the end their number."""
    bad_lines = 0
    for item in items:
        is_bad_line = isinstance(item, Rejection) and item.offset is not None
        bad_lines += is_bad_line
        if not is_bad_line or bad_lines <= _REPORTED_REJECTIONS:
            yield item
    if bad_lines > _REPORTED_REJECTIONS:
        yield Rejection(None, f"{bad_lines} bad lines in all", path=path)
