"""Taking one file through the processor, in memory that does not grow with the file."""

import os
import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import takewhile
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


@dataclass(slots=True)
class _Begun:
    """A recording whose updates wait on disk for it to end, since a file may interleave several."""

    run: str
    joiner: FinalJoiner | None
    places: list[int] = field(default_factory=list)
    has_words: bool = False
    is_closed: bool = False

    def keep(self, updates: Iterable[Update], spool: IO[bytes], with_pending: bool) -> None:
        for update in updates:
            if not with_pending:  # captions are cut with an eye on the next word
                update = replace(update, pending=update.pending[:1])
            self.has_words |= bool(update.committed)
            self.places.append(spool.seek(0, os.SEEK_END))
            pickle.dump(update, spool)

    def updates(self, spool: IO[bytes]) -> Iterator[Update]:
        for place in self.places:
            spool.seek(place)
            yield pickle.load(spool)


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
    begun: dict[Recording, _Begun] = {}
    with naming_path(tempfile.gettempdir()), tempfile.SpooledTemporaryFile(_SPOOLED_BYTES) as spool:
        for batch in _batches(_gathered(_closed(items), config_for, begun)):
            yield from (item for item in batch if isinstance(item, Rejection))
            passages = [item for item in batch if isinstance(item, FileHypothesis)]
            jobs = processor.admit(Record(passage.line, passage.hypothesis) for passage in passages)
            for passage, job in zip(passages, jobs, strict=True):
                job.run = begun[passage.recording].run  # a joined final has the line of its last part
            outcomes = processor.run(jobs)
            yield from (outcome._replace(path=path) for outcome in outcomes if isinstance(outcome, Rejection))
            for passage, job in zip(passages, jobs, strict=True):
                begun[passage.recording].keep(job.updates, spool, with_pending)
                begun[passage.recording].is_closed = passage.hypothesis.close
            on_words(sum(len(update.committed) for job in jobs for update in job.updates))
            for recording in list(takewhile(lambda recording: begun[recording].is_closed, begun)):
                if (finished := begun.pop(recording)).has_words:
                    yield Restored(recording, finished.updates(spool))


def _closed(items: Iterable[FileItem]) -> Iterator[FileItem]:
    """Close the recordings that the file leaves open."""
    open_at: dict[Recording, int] = {}
    for item in items:
        if isinstance(item, FileHypothesis):
            open_at[item.recording] = item.line
            if item.hypothesis.close:
                del open_at[item.recording]
        yield item
    for recording, line in open_at.items():
        yield FileHypothesis(recording, line, Hypothesis(stream=recording.stream, final=False, close=True))


def _gathered(
    items: Iterable[FileItem], config_for: Callable[[str], StreamConfig], begun: dict[Recording, _Begun]
) -> Iterator[FileItem]:
    """Add each recording to `begun` as it begins, and join its finals if its preset is offline."""
    for item in items:
        if isinstance(item, Rejection):
            yield item
            continue
        if item.recording not in begun:
            is_offline = config_for(item.recording.stream).preset.max_wait_s == float("inf")
            begun[item.recording] = _Begun(str(item.line), FinalJoiner() if is_offline else None)
        joiner = begun[item.recording].joiner
        if item.hypothesis.close:  # it may yet wait long, behind a recording that began earlier
            begun[item.recording].joiner = None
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
