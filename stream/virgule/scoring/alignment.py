"""Pairing the words of two transcripts of the same speech.

Edit distance alone takes quadratic time, and it smears a short reference over a long stream, where almost
any word can be found somewhere. So phrases that occur once on each side are pinned together first, and
edit distance only fills in between them.
"""

from bisect import bisect_left
from collections.abc import Hashable, Iterator, Sequence
from itertools import groupby, pairwise

from rapidfuzz.distance import Levenshtein

Pair = tuple[int, int]
Keys = Sequence[Hashable]

_PHRASE_WORDS = 5
_STRIDE_WORDS = 200
_EDGE_WORDS = 30
"""How much further than the other one side may reach, before the first pin and after the last."""


def align(left: Keys, right: Keys) -> list[Pair]:
    """Pair the positions of words that match or stand in for each other. Other words are left out."""
    numbers: dict[Hashable, int] = {}
    ours, theirs = ([numbers.setdefault(key, len(numbers)) for key in side] for side in (left, right))
    pins = _thinned(_in_order(_shared_phrases(ours, theirs)))
    start, end = (0, 0), (len(ours), len(theirs))
    if pins:
        (first_left, first_right), (last_left, last_right) = pins[0], pins[-1]
        before = min(first_left, first_right) + _EDGE_WORDS
        after = min(end[0] - last_left, end[1] - last_right) + _EDGE_WORDS
        start = max(0, first_left - before), max(0, first_right - before)
        end = min(end[0], last_left + after), min(end[1], last_right + after)
    return [pair for low, high in pairwise([start, *pins, end]) for pair in _edited(ours, theirs, low, high)]


def blocks(left: Keys, right: Keys) -> Iterator[tuple[slice, slice, bool]]:
    """Cut both sides into the runs in which they match, marked True, and the runs between those."""
    same = [(at, to) for at, to in align(left, right) if left[at] == right[to]]
    at = to = 0
    for _, numbered in groupby(enumerate(same), lambda each: (each[1][0] - each[0], each[1][1] - each[0])):
        run = [pair for _, pair in numbered]
        if run[0] != (at, to):
            yield slice(at, run[0][0]), slice(to, run[0][1]), False
        at, to = run[-1][0] + 1, run[-1][1] + 1
        yield slice(run[0][0], at), slice(run[0][1], to), True
    if (at, to) != (len(left), len(right)):
        yield slice(at, len(left)), slice(to, len(right)), False


def overlap(left: Keys, right: Keys, pairs: Sequence[Pair]) -> float:
    """The share of the shorter side that matches two or more words running. By chance it is near 0."""
    same = {pair for pair in pairs if left[pair[0]] == right[pair[1]]}
    shorter = min(len(left), len(right))
    if shorter < _PHRASE_WORDS:
        return len(same) / max(1, shorter)
    return sum((at - 1, to - 1) in same or (at + 1, to + 1) in same for at, to in same) / shorter


def _edited(left: list[int], right: list[int], low: Pair, high: Pair) -> Iterator[Pair]:
    for step in Levenshtein.opcodes(left[low[0] : high[0]], right[low[1] : high[1]]):
        if step.tag in ("equal", "replace"):
            at, to = low[0] + step.src_start, low[1] + step.dest_start
            yield from ((at + ahead, to + ahead) for ahead in range(step.src_end - step.src_start))


def _shared_phrases(left: list[int], right: list[int]) -> list[Pair]:
    """Pin each phrase by its middle word: one at its edge might be either half of the stammer `I, I`."""
    ours, theirs, middle = _lone_phrases(left), _lone_phrases(right), _PHRASE_WORDS // 2
    return [(at + middle, theirs[phrase] + middle) for phrase, at in ours.items() if phrase in theirs]


def _lone_phrases(words: list[int]) -> dict[tuple[int, ...], int]:
    starts: dict[tuple[int, ...], int] = {}
    for at, phrase in enumerate(zip(*(words[skip:] for skip in range(_PHRASE_WORDS)), strict=False)):
        starts[phrase] = -1 if phrase in starts else at
    return {phrase: at for phrase, at in starts.items() if at >= 0}


def _in_order(pins: Sequence[Pair]) -> list[Pair]:
    """The most pins that do not cross: a longest increasing subsequence."""
    ends: list[int] = []  # for each length, the pin on which the lowest chain of that length ends
    previous: list[int] = []
    for number, (_, to) in enumerate(pins):
        length = bisect_left(ends, to, key=lambda end: pins[end][1])
        previous.append(ends[length - 1] if length else -1)
        ends[length : length + 1] = [number]
    chain, number = [], ends[-1] if ends else -1
    while number >= 0:
        chain.append(pins[number])
        number = previous[number]
    return chain[::-1]


def _thinned(pins: Sequence[Pair]) -> list[Pair]:
    """Keep a pin now and then, and those at both ends of any stretch that one side lacks."""
    kept = list(pins[:1])
    for pin, following in pairwise(pins[1:]):
        if max(following[0] - kept[-1][0], following[1] - kept[-1][1]) > _STRIDE_WORDS:
            kept.append(pin)
    return kept + list(pins[1:][-1:])
