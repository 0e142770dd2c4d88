"""Taking one file through the processor, in memory that does not grow with the file."""

import pickle
import tempfile
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, NamedTuple

from virgule.archive.gathering import FinalJoiner
from virgule.archive.reading import FileHypothesis, FileItem, Recording, word_count
from virgule.core.config import StreamConfig
from virgule.errors import naming_path
from virgule.messages import Hypothesis, RestoredWord, Update
from virgule.pipeline.processor import Processor
from virgule.reader import CorrectedWords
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
    as_sent: bool = False,
    on_words: OnWords = lambda count: None,
) -> Iterator[Restored | Rejection]:
    """Yield each recording that has words, whole, in the order in which they begin.

    Its updates have their corrections made in place, and one pending word each, unless they are `as_sent`.
    """
    processor = Processor(config_for)
    with naming_path(tempfile.gettempdir()), tempfile.SpooledTemporaryFile(_SPOOLED_BYTES) as file:
        spool = _Spool(file, as_sent)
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
    corrected_at: list[int] = field(default_factory=list)
    has_words: bool = False
    is_closed: bool = False


class _Spool:
    """Updates waiting on disk for their recording to end, since a file may interleave several."""

    def __init__(self, file: IO[bytes], as_sent: bool) -> None:
        self._file = file
        self._as_sent = as_sent
        self._recordings: dict[Recording, _SpooledRecording] = {}

    def begin(self, recording: Recording, line: int) -> None:
        self._recordings[recording] = _SpooledRecording(str(line))

    def run_of(self, recording: Recording) -> str:
        return self._recordings[recording].run

    def add(self, recording: Recording, updates: Iterable[Update], *, is_last: bool) -> None:
        spooled = self._recordings[recording]
        spooled.is_closed = is_last
        for update in updates:
            if not self._as_sent:  # captions are cut with an eye on the next word
                update = replace(update, pending=update.pending[:1])
            spooled.has_words |= bool(update.committed)
            spooled.corrected_at += (correction.index for correction in update.corrections)
            spooled.places.append(self._file.seek(0, 2))
            pickle.dump(update, self._file)

    def finished(self) -> Iterator[Restored]:
        while self._recordings and self._recordings[recording := next(iter(self._recordings))].is_closed:
            spooled = self._recordings.pop(recording)
            updates = map(self._load, spooled.places)
            if spooled.has_words:
                yield Restored(
                    recording, updates if self._as_sent else corrected(updates, spooled.corrected_at)
                )

    def _load(self, place: int) -> Update:
        self._file.seek(place)
        update: Update = pickle.load(self._file)
        return update


def corrected(updates: Iterable[Update], indexes: Sequence[int]) -> Iterator[Update]:
    """Make one run's corrections in place. Knowing their `indexes`, it holds only the words that wait."""
    indexes, held, made = sorted(indexes), list[Update](), 0
    for update in updates:
        held.append(update)
        made += len(update.corrections)
        if made >= bisect_right(indexes, update.index + len(update.committed)):
            yield from _in_place(held) if update.corrections else held
            held = []
    yield from _in_place(held)


def _in_place(updates: Sequence[Update]) -> Iterator[Update]:
    """A correction's words go into the update that had the words it replaces, and so share their clock."""
    words, homes = CorrectedWords(), dict[int, int]()
    for at, update in enumerate(updates):
        words.add(update)
        homes |= dict.fromkeys(map(id, update.committed), at)
        for correction in update.corrections:
            home = bisect_right(updates, correction.index, hi=at + 1, key=lambda earlier: earlier.index) - 1
            homes |= dict.fromkeys(map(id, correction.words), home)
    committed = [list[RestoredWord]() for _ in updates]
    for word in words:
        committed[homes[id(word)]].append(word)
    for update, own in zip(updates, committed, strict=True):
        yield replace(update, committed=own, corrections=())
