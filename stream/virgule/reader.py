"""Reading updates: each one once and in order, and their words as running text."""

from collections import OrderedDict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from virgule.messages import RestoredWord, Update, text_of
from virgule.repeats import UpdateDeduplicator
from virgule.wire import load_json, update_from_json

_REMEMBERED_STREAMS = 100_000


class Reader:
    """Parses updates from the topic or the pipe, and drops those that it has seen.

    >>> for record in consumer:  # with isolation.level=read_committed
    ...     if update := reader.read(record.value):
    ...         print(text_of(update.committed))
    """

    def __init__(self) -> None:
        self._seen: OrderedDict[str, UpdateDeduplicator] = OrderedDict()

    def read(self, record: bytes | str | Mapping[str, Any] | Update) -> Update | None:
        """Return the update, or `None` for a repeat. It raises `InputError` if the record is no update."""
        if not isinstance(record, Update):
            record = update_from_json(load_json(record) if isinstance(record, bytes | str) else record)
        self._seen.setdefault(record.stream, UpdateDeduplicator({}))
        self._seen.move_to_end(record.stream)
        if len(self._seen) > _REMEMBERED_STREAMS:
            self._seen.popitem(last=False)
        if len(new := self._seen[record.stream].admit(record)) < 2:
            return new[0] if new else None
        # Another programme began just as the last one did, and its first updates were taken for repeats.
        committed = [word for update in new for word in update.committed]
        corrections = tuple(correction for update in new for correction in update.corrections)
        return replace(new[-1], index=new[0].index, committed=committed, corrections=corrections)


class TextJoiner:
    """Turns words into text a few at a time, with the same spaces that `text_of` would give them all."""

    def __init__(self) -> None:
        self._tail: list[RestoredWord] = []
        """The last word that was shown. Its `join` takes account of any hidden words after it."""

    @property
    def has_started(self) -> bool:
        return bool(self._tail)

    def preview(self, words: Sequence[RestoredWord]) -> str:
        """Return what the words would add to the text, with the space before them if one is due."""
        return text_of([*self._tail, *words])[len(text_of(self._tail)) :]

    def join(self, words: Sequence[RestoredWord]) -> str:
        """Return what the words add to the text, and go on from after them."""
        added = self.preview(words)
        for word in words:
            if text_of([word]):
                self._tail = [word]
            elif self._tail and not word.join:
                self._tail = [replace(self._tail[0], join=False)]
        return added


class CorrectedWords:
    """One stream's committed words, with its corrections made in place. It may join a run at any point."""

    def __init__(self) -> None:
        self._places: list[Sequence[RestoredWord]] = [()]
        """What stands in front of each committed word and in its place, by turns."""
        self._run, self._first_index = "", 0

    def add(self, update: Update) -> None:
        if update.run != self._run or update.index != self._first_index + len(self._places) // 2:
            self._run, self._first_index = update.run, update.index - len(self._places) // 2
        for word in update.committed:
            self._places += [word], ()
        for correction in update.corrections:
            start = 2 * (correction.index - self._first_index)
            stop = start + 2 * correction.replaces
            if start >= 0 and stop < len(self._places):
                self._places[start + 1 : stop] = [()] * max(0, stop - start - 1)
                self._places[start] = [*self._places[start], *correction.words]

    def take(self, count: int) -> list[RestoredWord]:
        """Return and forget what stands for the first `count` committed words, which can change no more."""
        taken, self._places[: 2 * count] = self._places[: 2 * count], []
        self._first_index += count
        return list(chain.from_iterable(taken))

    def __iter__(self) -> Iterator[RestoredWord]:
        return chain.from_iterable(self._places)


class RunningText:
    """One stream's text so far. `str()` gives the committed text followed by the pending words.

    >>> text = RunningText()
    >>> for update in updates:
    ...     print(text.add(update), end="")
    """

    def __init__(self) -> None:
        self.pending = ""
        """The words that may still change, with the space before them if one is due."""
        self._parts: list[str] = []
        self._joiner = TextJoiner()
        self._words = CorrectedWords()

    @property
    def committed(self) -> str:
        """All the text that will never change."""
        self._parts = ["".join(self._parts)]
        return self._parts[0]

    @property
    def corrected(self) -> str:
        """The committed text as the recogniser's finals had it, with every correction made in place."""
        return text_of(list(self._words))

    def add(self, update: Update) -> str:
        """Take in the stream's next update, and return what it adds to `committed`."""
        self._words.add(update)
        self._parts.append(self._joiner.join(update.committed))
        self.pending = self._joiner.preview(update.pending)
        return self._parts[-1]

    def __str__(self) -> str:
        return self.committed + self.pending
