"""How far people, or systems, agree on the punctuation of the same speech, and where they do not."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import combinations

from virgule.config import Profiles
from virgule.scoring.evaluation import nothing_to_score
from virgule.scoring.metrics import MARKS, detection, kappa, mean_figures, percent
from virgule.scoring.pairing import Paired, pair_up
from virgule.scoring.transcripts import SystemOutput
from virgule.text.labels import Mark
from virgule.wire import Json

Marks = Counter[tuple[Mark, Mark]]

_CONTEXTS = 10
_PRIOR_PLACES = 10
"""Added to each context's count when ranking, or words that were said only once would head the list."""


def agreement(versions: Sequence[SystemOutput], profiles: Profiles, genres: Mapping[str, str]) -> Json:
    """Every two versions are compared, and their figures averaged. `genres` maps patterns to genres."""
    pairs, unscored = [], []
    by_genre: defaultdict[str, list[Json]] = defaultdict(list)
    pooled, contexts = Marks(), _Contexts()
    for first, second in combinations(versions, 2):
        pairing = pair_up(second, [first], profiles, restyle=True)
        unscored += [it for it in pairing.unscored if it not in unscored]
        own: defaultdict[str, Marks] = defaultdict(Counter)
        for stream in pairing.streams:
            marks = ((left.mark, right.mark) for left, right in stream.aligned(stream.matches[0]))
            own[_genre_of(stream.name, genres)].update(marks)
            contexts.add(stream)
        for genre, confusion in own.items():
            by_genre[genre].append(_figures(confusion))
        if own:
            pairs.append(([first.name, second.name], _figures(total := sum(own.values(), Marks()))))
            pooled += total
    if not pairs:
        raise nothing_to_score(versions, unscored)

    has_genres = by_genre.keys() != {"other"}
    figures: Json = mean_figures([it for _, it in pairs])
    return figures | {
        "pairs": [{"files": names, **it} for names, it in pairs],
        "genres": {genre: mean_figures(by_genre[genre]) for genre in sorted(by_genre) if has_genres},
        "disagreements": _kinds(pooled),
        "contexts": contexts.worst(),
        "versions": [it.about for it in versions],
        "unscored": unscored,
        "notices": [notice for it in versions for notice in it.notices],
    }


def _genre_of(stream: str, genres: Mapping[str, str]) -> str:
    if genres:
        return next((genre for pattern, genre in genres.items() if fnmatchcase(stream, pattern)), "other")
    folder, slash, _ = stream.partition("/")
    return folder if slash else "other"


def _figures(confusion: Marks) -> Json:
    return {
        "words": confusion.total(),
        "f1": detection(confusion)["f1"],
        "kappa": kappa(confusion),
        "kappa_by_mark": {name: kappa(confusion, mark.__eq__) for name, mark in MARKS.items()},
        "kappa_any_mark": kappa(confusion, bool),
    }


def _kinds(confusion: Marks) -> list[Json]:
    kinds = Marks(
        {(low, high): confusion[low, high] + confusion[high, low] for low, high in combinations(Mark, 2)}
    )
    return [
        {
            "marks": [mark.name.lower() for mark in kind],
            "count": count,
            "share": percent(count, kinds.total()),
        }
        for kind, count in kinds.most_common()
    ]


class _Contexts:
    """How often each word or pair of words stands at a place, and how often that place is disputed."""

    def __init__(self) -> None:
        self._places = {side: Counter[str]() for side in ("before", "after", "across")}
        self._disputed = {side: Counter[str]() for side in self._places}

    def add(self, stream: Paired) -> None:
        for side, words, is_disputed in _places(stream):
            self._places[side][words] += 1
            if is_disputed:
                self._disputed[side][words] += 1

    def worst(self) -> Json:
        return {side: self._worst(self._places[side], self._disputed[side]) for side in self._places}

    @staticmethod
    def _worst(places: Counter[str], disputed: Counter[str]) -> list[Json]:
        ranked = sorted(disputed, key=lambda it: (-disputed[it] / (places[it] + _PRIOR_PLACES), it))
        return [
            {"words": it, "count": disputed[it], "of": places[it], "rate": percent(disputed[it], places[it])}
            for it in ranked[:_CONTEXTS]
        ]


def _places(stream: Paired) -> Iterator[tuple[str, str, bool]]:
    """Only words that both versions have, since a place beside a disputed word is not one place."""
    [match] = stream.matches
    same = {(at, to) for at, to in match.pairs if match.slots[at].key == stream.slots[to].key}
    for at, to in same:
        word = match.slots[at]
        is_disputed = word.mark is not stream.slots[to].mark
        yield "before", word.key, is_disputed
        if (at + 1, to + 1) in same:
            yield "after", match.slots[at + 1].key, is_disputed
            yield "across", f"{word.key} {match.slots[at + 1].key}", is_disputed
