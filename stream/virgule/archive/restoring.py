"""One file through the engine, in memory that does not grow with the file."""

import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO, NamedTuple

from virgule.archive.gathering import Gatherer
from virgule.archive.reading import Heard, Problem, Recording
from virgule.core.config import StreamConfig
from virgule.messages import Hypothesis, Update
from virgule.pipeline.engine import Engine, Job

_BATCH_WORDS = 2000
_SPOOLED_BYTES = 1 << 18


class Restored(NamedTuple):
    recording: Recording
    updates: Iterator[Update]
    """To be read before the next recording is asked for."""


def restore(
    path: Path,
    items: Iterable[Heard | Problem],
    setup_for: Callable[[str], StreamConfig],
    *,
    with_pending: bool = False,
    on_words: Callable[[int], object] = lambda count: None,
) -> Iterator[Restored | Problem]:
    """Each recording that has words, whole, in the order in which they begin."""
    engine = Engine(setup_for)
    with tempfile.SpooledTemporaryFile(_SPOOLED_BYTES) as file:
        spool = _Spool(file, with_pending)
        for batch in _batches(_gathered(_announced(items, spool), setup_for)):
            yield from (item for item in batch if isinstance(item, Problem))
            heard = [item for item in batch if isinstance(item, Heard)]
            jobs = engine.run([Job.of(it.hypothesis, it.line, spool.run_of(it.recording)) for it in heard])
            for it, job in zip(heard, jobs, strict=True):
                if job.error:
                    yield Problem(path, it.line, str(job.error))
                spool.add(it.recording, job.updates, is_last=it.hypothesis.close)
            on_words(sum(len(update.committed) for job in jobs for update in job.updates))
            yield from spool.finished()


def _announced(items: Iterable[Heard | Problem], spool: "_Spool") -> Iterator[Heard | Problem]:
    """Tell the spool of each recording as it begins, and close those that the file leaves open."""
    open_at: dict[Recording, int] = {}
    for item in items:
        if isinstance(item, Heard):
            if item.recording not in open_at:
                spool.begin(item.recording, item.line)
            open_at[item.recording] = item.line
            if item.hypothesis.close:
                del open_at[item.recording]
        yield item
    for recording, line in open_at.items():
        yield Heard(recording, line, Hypothesis(stream=recording.stream, final=False, close=True))


def _gathered(
    items: Iterable[Heard | Problem], setup_for: Callable[[str], StreamConfig]
) -> Iterator[Heard | Problem]:
    gatherers: dict[Recording, Gatherer | None] = {}
    for item in items:
        if isinstance(item, Problem):
            yield item
            continue
        if item.recording not in gatherers:
            is_offline = setup_for(item.recording.stream).preset.max_wait_s == float("inf")
            gatherers[item.recording] = Gatherer() if is_offline else None
        gatherer = gatherers.pop(item.recording) if item.hypothesis.close else gatherers[item.recording]
        yield from gatherer.add(item) if gatherer else [item]


def _batches(items: Iterable[Heard | Problem]) -> Iterator[list[Heard | Problem]]:
    batch, size = [], 0
    for item in items:
        batch.append(item)
        # A short hypothesis counts for more than its words, since its update restates all that is pending.
        size += 8 + (len(item.hypothesis.words) if isinstance(item, Heard) else 0)
        if size >= _BATCH_WORDS:
            yield batch
            batch, size = [], 0
    yield batch


class _Shelf:
    def __init__(self, run: str) -> None:
        self.run = run
        self.places: list[int] = []
        self.has_words = self.is_closed = False


class _Spool:
    """Updates waiting on disk for their recording to end, since a file may interleave several."""

    def __init__(self, file: IO[bytes], with_pending: bool) -> None:
        self._file = file
        self._with_pending = with_pending
        self._shelves: dict[Recording, _Shelf] = {}

    def begin(self, recording: Recording, line: int) -> None:
        self._shelves[recording] = _Shelf(str(line))

    def run_of(self, recording: Recording) -> str:
        return self._shelves[recording].run

    def add(self, recording: Recording, updates: Iterable[Update], *, is_last: bool) -> None:
        shelf = self._shelves[recording]
        shelf.is_closed = is_last
        for update in updates:
            if not self._with_pending:  # captions are cut with an eye on the next word
                update = replace(update, pending=update.pending[:1])
            shelf.has_words |= bool(update.committed)
            shelf.places.append(self._file.seek(0, 2))
            pickle.dump(update, self._file)

    def finished(self) -> Iterator[Restored]:
        while self._shelves and self._shelves[recording := next(iter(self._shelves))].is_closed:
            shelf = self._shelves.pop(recording)
            if shelf.has_words:
                yield Restored(recording, map(self._load, shelf.places))

    def _load(self, place: int) -> Update:
        self._file.seek(place)
        update: Update = pickle.load(self._file)
        return update
