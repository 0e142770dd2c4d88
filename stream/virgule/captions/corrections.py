"""Making corrections in place, in updates that are finished and so need not go out as they come."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import replace

from virgule.messages import Update
from virgule.reader import CorrectedWords
from virgule.repeats import UpdateDeduplicator

_REACH_WORDS = 2000
"""So many of a stream's words are held back, in case a final corrects them."""


def corrected(updates: Iterable[Update]) -> Iterator[Update]:
    """The updates of any streams, as they would have been if every word had been committed rightly.

    A correction of words that are not among them stays as it is, and so is shown as it would be on air.
    Repeats are dropped here, since once it is corrected an update no longer looks like its repeat.
    """
    runs: dict[str, _HeldRun] = {}
    repeats = defaultdict[str, UpdateDeduplicator](lambda: UpdateDeduplicator({}))
    for update in (new for read in updates for new in repeats[read.stream].admit(read)):
        run = runs.get(update.stream)
        if run and (update.run, update.seq - 1) != (run.updates[-1].run, run.updates[-1].seq):
            yield from runs.pop(update.stream).release()
        run = runs.get(update.stream) or runs.setdefault(update.stream, _HeldRun(update.index))
        run.add(update)
        yield from runs.pop(update.stream).release() if update.closed else run.release(_REACH_WORDS)
    for run in runs.values():
        yield from run.release()


class _HeldRun:
    """The latest updates of one run."""

    def __init__(self, index: int) -> None:
        self.updates: deque[Update] = deque()
        self._words, self._index = CorrectedWords(), index

    def add(self, update: Update) -> None:
        self.updates.append(update)
        self._words.add(update)
        if update.corrections:
            earlier = [each for each in update.corrections if each.index < self.updates[0].index]
            self.updates[-1] = replace(update, corrections=earlier)

    def release(self, keeping: int | None = None) -> Iterator[Update]:
        """The first updates with their corrected words, as long as so many words are left behind them."""
        held = self.updates
        while held and (
            keeping is None or held[-1].index - held[0].index - len(held[0].committed) >= keeping
        ):
            update = held.popleft()
            words = self._words.take(len(update.committed)) if held else list(self._words)
            is_same = words == list(update.committed) and update.index == self._index
            yield update if is_same else replace(update, index=self._index, committed=words)
            self._index += len(words)
