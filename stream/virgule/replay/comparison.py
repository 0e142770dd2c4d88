"""Checking a replay against what went on air, word by word, and naming the cause of each difference.

Both sides arrive a little at a time and are dropped once compared, so memory stays bounded.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, groupby
from typing import NamedTuple

from virgule.kafka.history import RecordedUpdate
from virgule.messages import RestoredWord, Update, text_of
from virgule.replay.replay import Replayed, ReplayOutcome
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

_DISRUPTIONS = ("idle", "expired", "overload")
_AFTERMATH_WORDS = 100
"""For this long after a disruption, it is a likelier cause than the warm-up."""
_REALIGN_WORDS = 100
_HELD_WORDS = 50_000


class Difference(NamedTuple):
    """A place where a replay's text is not what went on air, with the likeliest of `CAUSES`."""

    stream: str
    offset: int
    time: float
    live: str
    replayed: str
    cause: str


class _CommittedWord(NamedTuple):
    """A word, with the facts about its update from which the cause of a difference is judged."""

    word: RestoredWord
    run: str
    config: str
    offset: int
    time: float
    language: str
    disruption: str | None
    since_disruption: int

    @property
    def key(self) -> tuple[str, float | None]:
        return self.word.source.word, self.word.source.start


@dataclass(slots=True)
class _Output:
    """The words of one stream, live or replayed, that have not been compared yet."""

    words: list[_CommittedWord] = field(default_factory=list)
    last: _CommittedWord | None = None
    closed: bool = False
    disruption: str | None = None
    since_disruption: int = 0

    def add(self, update: Update, disruption: str | None, *, warm_up: bool = False) -> None:
        self.closed = update.closed
        if disruption:
            self.disruption, self.since_disruption = disruption, 0
        facts = (update.run, update.config, update.offset, update.time, update.language, self.disruption)
        if update.committed and not warm_up:
            self.words += (_CommittedWord(word, *facts, self.since_disruption) for word in update.committed)
            self.last = self.words[-1]
        self.since_disruption += 0 if disruption else len(update.committed)


@dataclass(slots=True)
class _ComparedStream:
    live: _Output = field(default_factory=_Output)
    replayed: _Output = field(default_factory=_Output)
    has_met: bool = False

    @property
    def is_whole(self) -> bool:
        """Both sides have reached the stream's own end, so that neither has words still to come."""
        return self.has_met and self.live.closed and self.replayed.closed and not self.replayed.disruption


_Step = tuple[Sequence[_CommittedWord], Sequence[_CommittedWord]]


class Comparison:
    """Takes a replay's outcomes batch by batch, and gives the differences as soon as they are certain."""

    def __init__(self) -> None:
        self.marks = Counter[tuple[Mark, Mark]]()
        """The live mark and the replayed one, counted over the words that both sides have."""
        self.causes = Counter[str]()
        self.uncompared = 0
        """Words at a stream's edges that only one side has, or all of a stream that the other lacks."""
        self.live_configs: set[str] = set()
        self._streams: dict[str, _ComparedStream] = {}

    def add(self, outcomes: Iterable[ReplayOutcome]) -> list[Difference]:
        touched = {}
        for outcome in outcomes:
            if isinstance(outcome, RecordedUpdate | Replayed):
                update = outcome.update
                stream = touched[update.stream] = self._streams.setdefault(update.stream, _ComparedStream())
                if isinstance(outcome, Replayed):
                    stream.replayed.add(update, "range-end" if outcome.cut_short else None)
                else:
                    disruption = update.cause if update.cause in _DISRUPTIONS else None
                    stream.live.add(update, disruption, warm_up=outcome.warm_up)
                    self.live_configs.add(update.config)
        differences = [found for name in touched for found in self._settle(name, is_over=False)]
        held = sum(len(stream.live.words) + len(stream.replayed.words) for stream in self._streams.values())
        # So much can only wait if one side is missing, as when no worker was running.
        return differences + (self.finish() if held > _HELD_WORDS else [])

    def finish(self) -> list[Difference]:
        return [found for name in list(self._streams) for found in self._settle(name, is_over=True)]

    def _settle(self, name: str, *, is_over: bool) -> Iterator[Difference]:
        stream = self._streams[name]
        live, replayed = stream.live.words, stream.replayed.words
        steps = self._steps(stream, is_over)
        for is_same, own in groupby(steps, key=lambda step: _text(step[0]) == _text(step[1])):
            if not is_same:
                yield self._difference(name, *(list(chain(*side)) for side in zip(*own, strict=True)))
        if is_over or (stream.live.closed and stream.replayed.closed and not live and not replayed):
            self.uncompared += len(live) + len(replayed)
            del self._streams[name]

    def _steps(self, stream: _ComparedStream, is_over: bool) -> list[_Step]:
        """Take the words up to the last that both sides share, as pairs and as the stretches between."""
        live, replayed = stream.live.words, stream.replayed.words
        left, right = [word.key for word in live], [word.key for word in replayed]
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

    def _difference(
        self, name: str, live: Sequence[_CommittedWord], replayed: Sequence[_CommittedWord]
    ) -> Difference:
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


def _cause(live: _CommittedWord, replayed: _CommittedWord) -> str:
    if live.config != replayed.config:
        return "settings"
    if live.disruption and live.since_disruption <= _AFTERMATH_WORDS:
        return live.disruption
    if replayed.disruption:
        return replayed.disruption
    if live.run != replayed.run and live.disruption != "expired":
        return "warm-up"
    return live.disruption or "unknown"


def _text(words: Sequence[_CommittedWord]) -> str:
    return text_of([committed.word for committed in words])


def _mark(word: _CommittedWord) -> Mark:
    return next((slot.mark for slot in slots_of([word.word], word.language)[-1:]), Mark.NONE)
