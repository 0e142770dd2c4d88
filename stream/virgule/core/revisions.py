"""Finding where the committed words end in a hypothesis that restates them, perhaps differently."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from virgule.core.words import SpokenWord

TAIL_WORDS = 48
_COMPARED_WORDS = 12
_SAME_WORD_S = 1.0


@dataclass(slots=True)
class CommittedPrefix:
    """The words of the recogniser's open segment that are already committed."""

    count: int = 0
    tail: list[SpokenWord] = field(default_factory=list)
    """The last of them, as the recogniser last spelled them."""
    interrupted: bool = False
    """The segment was boundary short, so the next hypothesis may or may not restate them."""


class Boundary(NamedTuple):
    at: int
    """The first word of the hypothesis that is not committed."""
    missing: int = 0
    """Committed words that the hypothesis stops short of."""


def find_boundary(
    prefix: CommittedPrefix, pending: Sequence[SpokenWord], words: Sequence[SpokenWord]
) -> Boundary:
    """Match by position if nothing changed, else by time, else by edit distance."""
    if not prefix.count or not words:
        return Boundary(0, len(prefix.tail))
    if _is_restated(prefix, words):
        return Boundary(prefix.count)
    by_time = _cut_by_time(prefix.tail, pending, words)
    return _cut_by_spelling(prefix, pending, words) if by_time is None else by_time


def is_revision(prefix: CommittedPrefix, words: Sequence[SpokenWord], boundary: Boundary) -> bool:
    """Whether the hypothesis spells the committed words differently."""
    old = _spoken(prefix.tail[: len(prefix.tail) - boundary.missing])
    new = _spoken(words[max(0, boundary.at - TAIL_WORDS) : boundary.at])
    shared = min(len(old), len(new))
    return shared > 0 and old[-shared:] != new[-shared:]


def midpoint(word: SpokenWord) -> float | None:
    """The time that stands for a word when two hypotheses are compared."""
    if word.start is None or word.end is None:
        return word.end if word.start is None else word.start
    return (word.start + word.end) / 2


def _is_restated(prefix: CommittedPrefix, words: Sequence[SpokenWord]) -> bool:
    same_place = words[prefix.count - len(prefix.tail) : prefix.count]
    if _spoken(same_place) != _spoken(prefix.tail):
        return False
    old, new = midpoint(prefix.tail[-1]), midpoint(same_place[-1])
    if old is None or new is None:
        return True
    # The same words at later times are new ones: a partial that drops its oldest words, or a new segment.
    moved_on = prefix.tail[-1].end is not None and (same_place[-1].start or 0.0) >= prefix.tail[-1].end > old
    return abs(new - old) < _SAME_WORD_S and not moved_on


def _cut_by_time(
    tail: Sequence[SpokenWord], pending: Sequence[SpokenWord], words: Sequence[SpokenWord]
) -> Boundary | None:
    last = tail[-1]
    middles = [time for word in words if (time := midpoint(word)) is not None]
    if last.end is None or len(middles) < len(words) or any(a > b for a, b in pairwise(middles)):
        return None
    if last.start is None or last.end <= last.start:
        return None
    at = sum(time < last.end for time in middles)
    before = words[at - 1].text if at else None
    if before != last.text:  # boundaries move: trust the spelling of the words on either side
        if at < len(words) and words[at].text == last.text and (words[at].start or 0.0) < last.end:
            at += 1
        elif pending and before == pending[0].text and _spoken(words[at : at + 1]) != [before]:
            at -= 1
    if at < len(words):
        return Boundary(at)
    reach = words[-1].end or middles[-1]
    return Boundary(at, 0 if before == last.text else sum((midpoint(word) or 0.0) > reach for word in tail))


def _cut_by_spelling(
    prefix: CommittedPrefix, pending: Sequence[SpokenWord], words: Sequence[SpokenWord]
) -> Boundary:
    old, new, anchors = _spoken(prefix.tail), _spoken(words), _spoken(pending[:_COMPARED_WORDS])

    def misfit(boundary: Boundary) -> tuple[int, int]:
        """Wrong words less right ones on both sides of the boundary; then how far it is from the old one."""
        mine = old[: len(old) - boundary.missing][-_COMPARED_WORDS:]
        theirs = new[max(0, boundary.at - len(mine)) : boundary.at]
        ahead = new[boundary.at : boundary.at + len(anchors)]
        wrong = _distance(mine, theirs, new[max(0, boundary.at - 2 * len(mine)) : boundary.at])
        wrong += Levenshtein.distance(anchors, ahead)
        right = len(mine) + len(anchors) - wrong
        return wrong - right, abs(boundary.at + boundary.missing - prefix.count)

    expected = min(prefix.count, len(new))
    cuts = [
        Boundary(at)
        for at in range(max(0, expected - 2 * TAIL_WORDS), min(len(new), expected + TAIL_WORDS) + 1)
    ]
    if len(new) < prefix.count:
        cuts += [Boundary(len(new), missing) for missing in range(1, len(old))]
    best = min(cuts, key=misfit)
    return Boundary(0) if prefix.interrupted and misfit(best)[0] >= 0 else best


def _distance(mine: list[str], theirs: list[str], further_back: list[str]) -> int:
    """Edit distance in words, except that the same letters boundary into other words count as the same."""
    if "".join(further_back).endswith("".join(mine)):
        return 0
    return Levenshtein.distance(mine, theirs)


def _spoken(words: Sequence[SpokenWord]) -> list[str]:
    return [word.text for word in words]
