"""How far people, or systems, agree on the punctuation of the same speech, and where they do not."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import combinations

from virgule.config import Profiles
from virgule.scoring.metrics import MARKS, detection, kappa, mean_scores, percent
from virgule.scoring.pairing import AlignedStream, UnscoredStream, nothing_to_score, pair_up
from virgule.scoring.transcripts import SystemOutput
from virgule.text.labels import Mark
from virgule.wire import Json

Marks = Counter[tuple[Mark, Mark]]

_CONTEXTS = 10
_PRIOR_PLACES = 10
"""This is added to each context's count when ranking, or words that were said once would head the list."""


@dataclass(frozen=True)
class Kappas:
    """How far two transcripts agree, or the mean of that over several pairs."""

    words: int
    f1: float | None
    kappa: float | None
    kappa_by_mark: Mapping[str, float | None]
    kappa_any_mark: float | None


@dataclass(frozen=True)
class Disagreement:
    """The places where two transcripts choose differently between two marks, and their share of all."""

    marks: Sequence[str]
    count: int
    share: float | None


@dataclass(frozen=True)
class DisputedContext:
    """A word or pair of words: `count` `of` the places beside it are disputed."""

    words: str
    count: int
    of: int
    rate: float | None


@dataclass(frozen=True)
class Agreement:
    """All that `virgule agreement` tells."""

    overall: Kappas
    pairs: Sequence[tuple[Sequence[str], Kappas]]
    """The names of each two transcripts, and how far those agree."""
    genres: Mapping[str, Kappas]
    disagreements: Sequence[Disagreement]
    contexts: Mapping[str, Sequence[DisputedContext]]
    """The most disputed words `before` a place, `after` it and `across` it."""
    versions: Sequence[Json]
    """What each transcript was read from."""
    unscored: Sequence[UnscoredStream]
    notices: Sequence[str]

    def to_json(self) -> Json:
        fields = vars(self) | {"pairs": [{"files": files, **vars(kappas)} for files, kappas in self.pairs]}
        return vars(fields.pop("overall")) | fields


def agreement(outputs: Sequence[SystemOutput], profiles: Profiles, genres: Mapping[str, str]) -> Agreement:
    """Compare every two outputs, and average their scores. `genres` maps patterns of streams to genres."""
    pairs, unscored, pooled = [], list[UnscoredStream](), Marks()
    by_genre = defaultdict[str, list[Kappas]](list)
    places = {side: Counter[tuple[str, bool]]() for side in ("before", "after", "across")}
    for first, second in combinations(outputs, 2):
        pairing = pair_up(second, [first], profiles, restyle=True)
        unscored += [left for left in pairing.unscored if left not in unscored]
        own = defaultdict[str, Marks](Counter)
        for stream in pairing.streams:
            marks = ((left.mark, right.mark) for left, right in stream.aligned(stream.alignments[0]))
            own[_genre_of(stream.name, genres)].update(marks)
            for side, words, is_disputed in _places(stream):
                places[side][words, is_disputed] += 1
        for genre, confusion in own.items():
            by_genre[genre].append(_kappas(confusion))
        if own:
            pairs.append(([first.name, second.name], _kappas(total := sum(own.values(), Marks()))))
            pooled += total
    if not pairs:
        raise nothing_to_score(outputs, unscored)
    return Agreement(
        mean_scores(kappas for _, kappas in pairs),
        pairs,
        {genre: mean_scores(by_genre[genre]) for genre in sorted(by_genre) if by_genre.keys() != {"other"}},
        _disagreements(pooled),
        {side: _most_disputed(counts) for side, counts in places.items()},
        [output.about for output in outputs],
        unscored,
        [notice for output in outputs for notice in output.notices],
    )


def _genre_of(stream: str, genres: Mapping[str, str]) -> str:
    if genres:
        return next((genre for pattern, genre in genres.items() if fnmatchcase(stream, pattern)), "other")
    folder, slash, _ = stream.partition("/")
    return folder if slash else "other"


def _kappas(marks: Marks) -> Kappas:
    by_mark = {name: kappa(marks, mark.__eq__) for name, mark in MARKS.items()}
    return Kappas(marks.total(), detection(marks).f1, kappa(marks), by_mark, kappa(marks, bool))


def _disagreements(marks: Marks) -> list[Disagreement]:
    kinds = Marks({(low, high): marks[low, high] + marks[high, low] for low, high in combinations(Mark, 2)})
    return [
        Disagreement([mark.name.lower() for mark in kind], count, percent(count, kinds.total()))
        for kind, count in kinds.most_common()
    ]


def _most_disputed(places: Counter[tuple[str, bool]]) -> list[DisputedContext]:
    contexts = [
        DisputedContext(words, count, total := count + places[words, False], percent(count, total))
        for (words, is_disputed), count in places.items()
        if is_disputed
    ]
    contexts.sort(key=lambda context: (-context.count / (context.of + _PRIOR_PLACES), context.words))
    return contexts[:_CONTEXTS]


def _places(stream: AlignedStream) -> Iterator[tuple[str, str, bool]]:
    """The words around each place, and whether its mark is disputed. Both sides must have the words."""
    [alignment] = stream.alignments
    slots = alignment.slots
    same = {(at, to) for at, to in alignment.pairs if slots[at].key == stream.slots[to].key}
    for at, to in same:
        is_disputed = slots[at].mark is not stream.slots[to].mark
        yield "before", slots[at].key, is_disputed
        if (at + 1, to + 1) in same:
            yield "after", slots[at + 1].key, is_disputed
            yield "across", f"{slots[at].key} {slots[at + 1].key}", is_disputed
