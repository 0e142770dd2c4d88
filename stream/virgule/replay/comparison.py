"""Checking a replay against what went on air, word by word, and naming the cause of each difference.

Both sides arrive a little at a time and are dropped once compared, so memory stays bounded.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from virgule.kafka.history import Aired
from virgule.messages import RestoredWord, Update, text_of
from virgule.replay.replay import Outcome, Replayed
from virgule.scoring.alignment import align
from virgule.scoring.slots import slots_of
from virgule.text.labels import Mark

CAUSES = {
    "settings": "the worker had another model, other settings or another glossary",
    "idle": "the input stopped, and the worker committed by the wall clock",
    "expired": "the worker closed the stream as abandoned",
    "overload": "the worker was behind, and skipped steps",
    "range-end": "the range ends here, so the replay did not hear what came next",
    "warm-up": "the stream began before the replay did; a longer --warm-up may help",
    "unknown": "another kind of processor, or another version of Virgule, can do this",
}

_UPSETS = ("idle", "expired", "overload")
_AFTERMATH_WORDS = 100
"""For this long after an upset, it is a likelier cause than the warm-up."""
_REALIGN_WORDS = 100
_HELD_WORDS = 50_000


class Difference(NamedTuple):
    stream: str
    offset: int
    time: float
    live: str
    replayed: str
    cause: str


class _Word(NamedTuple):
    word: RestoredWord
    run: str
    config: str
    offset: int
    time: float
    language: str
    upset: str | None
    since_upset: int

    @property
    def key(self) -> tuple[str, float | None]:
        return self.word.source.word, self.word.source.start


@dataclass(slots=True)
class _Side:
    words: list[_Word] = field(default_factory=list)
    last: _Word | None = None
    closed: bool = False
    upset: str | None = None
    since_upset: int = 0

    def add(self, update: Update, upset: str | None, *, warm_up: bool = False) -> None:
        self.closed = update.closed
        if upset:
            self.upset, self.since_upset = upset, 0
        facts = (update.run, update.config, update.offset, update.time, update.language, self.upset)
        if update.committed and not warm_up:
            self.words += (_Word(word, *facts, self.since_upset) for word in update.committed)
            self.last = self.words[-1]
        self.since_upset += 0 if upset else len(update.committed)


@dataclass(slots=True)
class _Stream:
    live: _Side = field(default_factory=_Side)
    replayed: _Side = field(default_factory=_Side)
    has_met: bool = False

    @property
    def is_whole(self) -> bool:
        """Both sides have reached the stream's own end, so that neither has words still to come."""
        return self.has_met and self.live.closed and self.replayed.closed and not self.replayed.upset


_Step = tuple[Sequence[_Word], Sequence[_Word]]


class Comparison:
    def __init__(self) -> None:
        self.marks = Counter[tuple[Mark, Mark]]()
        """Live and replayed, for each word that both have."""
        self.causes = Counter[str]()
        self.uncompared = 0
        """Words at a stream's edges that only one side has, or all of a stream that the other lacks."""
        self.live_configs: set[str] = set()
        self._streams: dict[str, _Stream] = {}

    def add(self, outcomes: Iterable[Outcome]) -> list[Difference]:
        touched = {}
        for outcome in outcomes:
            if isinstance(outcome, Aired | Replayed):
                update = outcome.update
                stream = touched[update.stream] = self._streams.setdefault(update.stream, _Stream())
                if isinstance(outcome, Replayed):
                    stream.replayed.add(update, "range-end" if outcome.cut_short else None)
                else:
                    upset = update.cause if update.cause in _UPSETS else None
                    stream.live.add(update, upset, warm_up=outcome.warm_up)
                    self.live_configs.add(update.config)
        differences = [it for name in touched for it in self._settle(name, is_over=False)]
        held = sum(len(it.live.words) + len(it.replayed.words) for it in self._streams.values())
        # So much can only wait if one side is missing, as when no worker was running.
        return differences + (self.finish() if held > _HELD_WORDS else [])

    def finish(self) -> list[Difference]:
        return [it for name in list(self._streams) for it in self._settle(name, is_over=True)]

    def _settle(self, name: str, *, is_over: bool) -> Iterator[Difference]:
        stream = self._streams[name]
        live, replayed = stream.live.words, stream.replayed.words
        steps = self._steps(stream, is_over)
        for is_same, own in groupby(steps, key=lambda step: _text(step[0]) == _text(step[1])):
            if not is_same:
                lefts, rights = zip(*own, strict=True)
                yield self._difference(
                    name, [it for own in lefts for it in own], [it for own in rights for it in own]
                )
        if is_over or (stream.live.closed and stream.replayed.closed and not live and not replayed):
            self.uncompared += len(live) + len(replayed)
            del self._streams[name]

    def _steps(self, stream: _Stream, is_over: bool) -> list[_Step]:
        """Take the words up to the last that both sides share, as pairs and as the stretches between."""
        live, replayed = stream.live.words, stream.replayed.words
        left, right = [it.key for it in live], [it.key for it in replayed]
        shorter = min(len(left), len(right))
        if left[:shorter] == right[:shorter]:
            shared = [(at, at) for at in range(shorter)]
        elif is_over or shorter >= _REALIGN_WORDS:
            shared = [(at, to) for at, to in align(left, right) if left[at] == right[to]]
        else:
            return []
        steps: list[_Step] = []
        next_at = next_to = 0
        for at, to in shared:
            if not stream.has_met:
                self.uncompared, stream.has_met = self.uncompared + at + to, True
            elif (at, to) != (next_at, next_to):
                steps.append((live[next_at:at], replayed[next_to:to]))
            steps.append(([live[at]], [replayed[to]]))
            self.marks[_mark(live[at]), _mark(replayed[to])] += 1
            next_at, next_to = at + 1, to + 1
        if is_over and stream.is_whole and (live[next_at:] or replayed[next_to:]):
            steps.append((live[next_at:], replayed[next_to:]))
            next_at, next_to = len(live), len(replayed)
        del live[:next_at], replayed[:next_to]
        return steps

    def _difference(self, name: str, live: Sequence[_Word], replayed: Sequence[_Word]) -> Difference:
        stream = self._streams[name]
        aired, again = (
            live[0] if live else stream.live.last,
            replayed[0] if replayed else stream.replayed.last,
        )
        assert aired
        assert again
        cause = _cause(aired, again)
        self.causes[cause] += 1
        first = (live or replayed)[0]
        return Difference(name, first.offset, first.time, _text(live), _text(replayed), cause)


def _cause(live: _Word, replayed: _Word) -> str:
    if live.config != replayed.config:
        return "settings"
    if live.upset and live.since_upset <= _AFTERMATH_WORDS:
        return live.upset
    if replayed.upset:
        return replayed.upset
    if live.run != replayed.run and live.upset != "expired":
        return "warm-up"
    return live.upset or "unknown"


def _text(words: Sequence[_Word]) -> str:
    return text_of([it.word for it in words])


def _mark(word: _Word) -> Mark:
    return next((slot.mark for slot in slots_of([word.word], word.language)[-1:]), Mark.NONE)
