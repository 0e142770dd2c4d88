"""Taking one file through the processor, in memory that does not grow with the file."""

import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, NamedTuple

from virgule.archive.gathering import FinalJoiner
from virgule.archive.reading import FileHypothesis, FileItem, Recording, word_count
from virgule.core.config import StreamConfig
from virgule.errors import naming_path
from virgule.messages import Hypothesis, Update
from virgule.pipeline.processor import Processor
from virgule.records import Record, Rejection

_BATCH_WORDS = 2000
_SPOOLED_BYTES = 1 << 18

OnWords = Callable[[int], object]


class Restored(NamedTuple):
    recording: Recording
    updates: Iterator[Update]
    """These must be read before the next recording is asked for."""


def restore(
    path: Path,
    items: Iterable[FileItem],
    config_for: Callable[[str], StreamConfig],
    *,
    with_pending: bool = False,
    on_words: OnWords = lambda count: None,
) -> Iterator[Restored | Rejection]:
    """Yield each recording that has words, whole, in the order in which they begin."""
    processor = Processor(config_for)
    with naming_path(tempfile.gettempdir()), tempfile.SpooledTemporaryFile(_SPOOLED_BYTES) as file:
        spool = _Spool(file, with_pending)
        for batch in _batches(_gathered(_announced(items, spool), config_for)):
            yield from (item for item in batch if isinstance(item, Rejection))
            passages = [item for item in batch if isinstance(item, FileHypothesis)]
            jobs = processor.admit(Record(passage.line, passage.hypothesis) for passage in passages)
            for passage, job in zip(passages, jobs, strict=True):
                job.run = spool.run_of(passage.recording)  # a joined final has the line of its last part
            outcomes = processor.run(jobs)
            yield from (outcome._replace(path=path) for outcome in outcomes if isinstance(outcome, Rejection))
            for passage, job in zip(passages, jobs, strict=True):
                spool.add(passage.recording, job.updates, is_last=passage.hypothesis.close)
            on_words(sum(len(update.committed) for job in jobs for update in job.updates))
            yield from spool.finished()


def _announced(items: Iterable[FileItem], spool: "_Spool") -> Iterator[FileItem]:
    """Tell the spool of each recording as it begins, and close those that the file leaves open."""
    open_at: dict[Recording, int] = {}
    for item in items:
        if isinstance(item, FileHypothesis):
            if item.recording not in open_at:
                spool.begin(item.recording, item.line)
            open_at[item.recording] = item.line
            if item.hypothesis.close:
                del open_at[item.recording]
        yield item
    for recording, line in open_at.items():
        yield FileHypothesis(recording, line, Hypothesis(stream=recording.stream, final=False, close=True))


def _gathered(items: Iterable[FileItem], config_for: Callable[[str], StreamConfig]) -> Iterator[FileItem]:
    joiners: dict[Recording, FinalJoiner | None] = {}
    for item in items:
        if isinstance(item, Rejection):
            yield item
            continue
        if item.recording not in joiners:
            is_offline = config_for(item.recording.stream).preset.max_wait_s == float("inf")
            joiners[item.recording] = FinalJoiner() if is_offline else None
        joiner = joiners.pop(item.recording) if item.hypothesis.close else joiners[item.recording]
        yield from joiner.add(item) if joiner else [item]


def _batches(items: Iterable[FileItem]) -> Iterator[list[FileItem]]:
    batch, size = [], 0
    for item in items:
        batch.append(item)
        # A short hypothesis counts for more than its words, since its update restates all that is pending.
        size += 8 + word_count(item)
        if size >= _BATCH_WORDS:
            yield batch
            batch, size = [], 0
    yield batch


@dataclass(slots=True)
class _SpooledRecording:
    run: str
    places: list[int] = field(default_factory=list)
    has_words: bool = False
    is_closed: bool = False


class _Spool:
    """Updates waiting on disk for their recording to end, since a file may interleave several."""

    def __init__(self, file: IO[bytes], with_pending: bool) -> None:
        self._file = file
        self._with_pending = with_pending
        self._recordings: dict[Recording, _SpooledRecording] = {}

    def begin(self, recording: Recording, line: int) -> None:
        self._recordings[recording] = _SpooledRecording(str(line))

    def run_of(self, recording: Recording) -> str:
        return self._recordings[recording].run

    def add(self, recording: Recording, updates: Iterable[Update], *, is_last: bool) -> None:
        spooled = self._recordings[recording]
        spooled.is_closed = is_last
        for update in updates:
            if not self._with_pending:  # captions are cut with an eye on the next word
                update = replace(update, pending=update.pending[:1])
            spooled.has_words |= bool(update.committed)
            spooled.places.append(self._file.seek(0, 2))
            pickle.dump(update, self._file)

    def finished(self) -> Iterator[Restored]:
        while self._recordings and self._recordings[recording := next(iter(self._recordings))].is_closed:
            spooled = self._recordings.pop(recording)
            if spooled.has_words:
                yield Restored(recording, map(self._load, spooled.places))

    def _load(self, place: int) -> Update:
        self._file.seek(place)
        update: Update = pickle.load(self._file)
        return update
