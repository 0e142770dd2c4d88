"""Finding where the committed words end in a hypothesis that restates them, perhaps differently.

Each hypothesis restates the recogniser's whole open segment, and part of that may be committed already.
Those words are nearly always just where they were. If not, the last hypothesis is aligned with the new one:

    last    sales fell by three | percent    year               `|` is the end of the committed words
    new     sales fell by 3%                 year on year
                                           ^ the new words start here, and `percent` is kept as it was

The alignment pairs one word with one, or with several that have the same letters (`ice cream`, `icecream`),
that are the same number, or that fill the same time. Times count only after the shift between the two
hypotheses is taken out. Either hypothesis may start before the other, and either may end first.

A pairing is never cut in two. If one holds both committed and pending words, the pending ones stay as they
were, so that a number comes out as spoken or as written, and not as half of each.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum
from math import inf
from statistics import median
from typing import NamedTuple

from rapidfuzz.distance import Indel, Levenshtein

from virgule.core.words import delay_between, texts_of
from virgule.display import NumberPart, number_part, rest_of
from virgule.features.timing import SpokenWord

TAIL_WORDS = 500
"""How many committed words of the open segment are remembered."""
TIMED_TAIL_WORDS = 48
"""How many of the last of those are remembered with their times."""

LONGEST_SHIFT_S = 1.5
"""The same words further apart than this were said twice."""

_NEW_SEGMENT_S = LONGEST_SHIFT_S + 0.5
_COMPARED_WORDS = 12
_ALIGNED_WORDS = 32
_LONGEST_GROUP_WORDS = 16
_ANCHOR_WORDS = 3
_ANCHOR_DRIFT_WORDS = 12
_JITTER_S = 0.3

# What each step of an alignment is worth
_SAME = 2.0
_SAME_TIME = 0.3
_OTHER = -0.5
_ALIKE = 1.5
_IN_NUMBER = 0.8
_STRAY_IN_NUMBER = -0.7
_IN_TIME = 0.6
_UNPAIRED = -1.0
_DROPPED = -0.1
_LEAST_RESTATED = 0.4


class Restated(Enum):
    """Whether the next hypothesis restates the committed words."""

    OPEN = "open"
    """It does."""
    CARRIED = "carried"
    """A final stopped short of them, so it may."""
    BROKEN = "broken"
    """A break came after them, so it may."""


@dataclass(slots=True)
class CommittedPrefix:
    """The words of the recogniser's open segment that have already been put out."""

    count: int = 0
    tail: list[SpokenWord] = field(default_factory=list)
    """The last of them, as the recogniser last spelled them."""
    restated: Restated = Restated.OPEN
    dropped: int = 0
    """By how many words the segment's partials have lowered the count."""

    @property
    def as_saved(self) -> list[SpokenWord]:
        """The tail with no more times than a stream's state keeps."""
        return [*map(SpokenWord, texts_of(self.tail[:-TIMED_TAIL_WORDS])), *self.tail[-TIMED_TAIL_WORDS:]]


class Boundary(NamedTuple):
    """Where the committed words end in a hypothesis."""

    at: int
    """The first of its words that is new."""
    missing: int = 0
    """How many committed words it stops short of."""
    kept: int = 0
    """How many pending words stay as they were, because it has joined them to committed ones."""
    completion: Sequence[str] = ()
    """The rest of a number that it has in digits, and that was committed before all of it was heard."""
    starts_afresh: bool = False
    """It lies wholly after the last hypothesis, whose segment has therefore ended with no final."""


class _Pairing(NamedTuple):
    """Words of the last hypothesis, and those of the new one that stand for them. Either may be empty."""

    old: range
    new: range
    worth: float


def find_boundary(
    prefix: CommittedPrefix,
    pending: Sequence[SpokenWord],
    words: Sequence[SpokenWord],
    language: str,
    *,
    final: bool,
) -> Boundary:
    """Match `words` against the last hypothesis, which was the committed `prefix` and then `pending`."""
    if not prefix.count or not words:
        return Boundary(0, prefix.count)
    if _is_in_place(prefix, words):
        return Boundary(prefix.count)
    if prefix.tail and _starts_afresh([*prefix.tail, *pending], words):
        return Boundary(0, kept=len(pending), starts_afresh=True)
    old = [*prefix.as_saved, *pending[:_LONGEST_GROUP_WORDS]]
    committed, forgotten = len(prefix.tail), prefix.count - len(prefix.tail)

    anchor = _last_anchor(old, committed, words, forgotten, must_be_near=prefix.restated is not Restated.OPEN)
    if anchor is None and _ends_before_tail(prefix, words, final=final):
        return Boundary(len(words), max(committed, prefix.count - len(words)))
    old_start, new_start = anchor or (0, max(0, min(forgotten, len(words)) - _COMPARED_WORDS))
    if min(committed - old_start, len(words) - new_start) > _ALIGNED_WORDS:  # too far from any anchor
        skipped = committed - _COMPARED_WORDS - old_start
        anchor, old_start = None, old_start + skipped
        new_start = _place_near(old[old_start], words, new_start + skipped)
    new_stop = min(len(words), new_start + 2 * _ALIGNED_WORDS)
    old_stop = min(len(old), old_start + 2 * _ALIGNED_WORDS)

    alignment = _Alignment(old[old_start:old_stop], words[new_start:new_stop], language)
    is_open = prefix.restated is Restated.OPEN
    pairings = alignment.best(is_anchored=anchor is not None, may_drop=is_open and not final)
    if anchor is None and not is_open and not _are_alike(pairings, committed - old_start):
        return Boundary(0, prefix.count)
    boundary = alignment.cut(pairings, committed - old_start, ends_with_old=old_stop == len(old))
    return boundary._replace(at=new_start + boundary.at)


def is_revision(prefix: CommittedPrefix, words: Sequence[SpokenWord], boundary: Boundary) -> bool:
    """Whether the hypothesis spells the last committed words differently."""
    stop = max(0, len(prefix.tail) - boundary.missing)
    shared = min(stop, boundary.at, TIMED_TAIL_WORDS)
    old, new = prefix.tail[stop - shared : stop], words[boundary.at - shared : boundary.at]
    return old != new and texts_of(old) != texts_of(new)


def shift_between(
    old: Sequence[SpokenWord], new: Sequence[SpokenWord], fewest: float = _ANCHOR_WORDS
) -> float | None:
    """How much later the words that two hypotheses share are in the new one, if the `fewest` show it."""
    if old and old[-1].end is not None and old[: len(new)] == new[: len(old)]:
        return 0.0
    blocks = Levenshtein.editops(texts_of(old), texts_of(new)).as_matching_blocks()
    pairs = ((old[block.a + step], new[block.b + step]) for block in blocks for step in range(block.size))
    delays = [
        delay
        for pair in pairs
        if (delay := delay_between(*pair)) is not None and abs(delay) <= LONGEST_SHIFT_S
    ]
    return round(median(delays), 3) if len(delays) >= fewest or 0.0 in delays else None


def _is_in_place(prefix: CommittedPrefix, words: Sequence[SpokenWord]) -> bool:
    """Whether the last committed words are where they were, spelled as they were."""
    tail = prefix.tail[-_COMPARED_WORDS:]
    same_place = words[prefix.count - len(tail) : prefix.count]
    if same_place == tail:
        return True
    if (texts := texts_of(tail)) != texts_of(same_place):
        return False
    # A partial that drops its oldest words moves `no no no` along by a word, and only the times show it.
    tolerance_s = LONGEST_SHIFT_S if len(set(texts)) >= _ANCHOR_WORDS else 0.05
    return abs(delay_between(tail[-1], same_place[-1]) or 0.0) <= tolerance_s


def _starts_afresh(old: Sequence[SpokenWord], new: Sequence[SpokenWord]) -> bool:
    """Whether a hypothesis lies wholly after the last. The same opening shows only other times."""
    is_later = (delay_between(old[-1], new[0]) or 0.0) > _NEW_SEGMENT_S
    return is_later and (
        len(old) < _ANCHOR_WORDS or texts_of(old[:_ANCHOR_WORDS]) != texts_of(new[:_ANCHOR_WORDS])
    )


def _last_anchor(
    old: Sequence[SpokenWord], committed: int, new: Sequence[SpokenWord], offset: int, *, must_be_near: bool
) -> tuple[int, int] | None:
    """Where the last run of committed words starts that both hypotheses have, a little before their end.

    `offset` is how much further on a word should be in `new`. Each anchor corrects it for the next.
    """
    old_texts, new_texts = texts_of(old), texts_of(new)
    places: dict[tuple[str, ...], list[int]] = {}
    for at, run in enumerate(zip(*(new_texts[step:] for step in range(_ANCHOR_WORDS)), strict=False)):
        places.setdefault(run, []).append(at)
    anchor = None
    for at in range(committed - _ANCHOR_WORDS - 1):
        found = places.get(tuple(old_texts[at : at + _ANCHOR_WORDS]), ())
        delays = {
            place: abs(delay_between(old[at], new[place]) or 0.0)
            for place in found
            if not anchor or place > anchor[1]
        }
        if not (near := [place for place, delay in delays.items() if delay <= LONGEST_SHIFT_S]):
            continue
        longer = old_texts[at : at + 2 * _ANCHOR_WORDS]
        _, is_short, drift, place = min(
            (delays[to] > 0.02, new_texts[to : to + len(longer)] != longer, abs(to - at - offset), to)
            for to in near
        )
        if drift <= _ANCHOR_DRIFT_WORDS or not (is_short or (must_be_near and not anchor)):
            anchor, offset = (at, place), place - at
    return anchor


def _ends_before_tail(prefix: CommittedPrefix, words: Sequence[SpokenWord], *, final: bool) -> bool:
    """Whether all of a hypothesis lies among committed words that are too long ago to be remembered."""
    is_restated = prefix.restated is Restated.CARRIED or (final and prefix.restated is Restated.OPEN)
    is_later = (delay_between(prefix.tail[-TIMED_TAIL_WORDS:][0], words[-1]) or 0.0) > 0
    return is_restated and not is_later and len(words) <= prefix.count - len(prefix.tail)


def _are_alike(pairings: Sequence[_Pairing], committed: int) -> bool:
    """Whether the first `committed` old words are paired well enough to show that they are being restated."""
    own = [pairing for pairing in pairings if pairing.old.start < committed]
    return bool(own) and sum(pairing.worth for pairing in own) >= _LEAST_RESTATED * max(1, own[-1].old.stop)


def _place_near(word: SpokenWord, words: Sequence[SpokenWord], expected: int) -> int:
    """A place in `words` that is a little before where `word` should be, by its time or else by count."""
    if delay_between(word, words[-1]) is not None:
        expected = sum((delay_between(word, other) or 0.0) < 0 for other in words)
    return max(0, min(expected, len(words)) - _COMPARED_WORDS)


class _Alignment:
    """The best way to pair up two short runs of words."""

    def __init__(self, old: Sequence[SpokenWord], new: Sequence[SpokenWord], language: str) -> None:
        shift_s = shift_between(old, new, min(_ANCHOR_WORDS, max(1, min(len(old), len(new)) / 2)))
        self._language = language
        self._old, self._new = _Side(old, 0.0, language), _Side(new, shift_s or 0.0, language)

    def best(self, *, is_anchored: bool, may_drop: bool) -> list[_Pairing]:
        """Return the pairings, which go on until either run is used up.

        With `is_anchored` the runs start together. With `may_drop` the new one may lack the old one's start.
        """
        olds, news = len(self._old.words), len(self._new.words)
        scores = [[-inf] * (news + 1) for _ in range(olds + 1)]
        steps: dict[tuple[int, int], tuple[int, int]] = {}
        scores[0][0] = 0.0
        for old in range(olds):
            floor = max(scores[old]) + 8 * _UNPAIRED  # a path this far behind never catches up
            for new, score in zip(range(news), scores[old], strict=False):
                if score < floor and (is_anchored or (old and new)):
                    continue
                is_dropped = not is_anchored and not new and old >= (1 if may_drop else _COMPARED_WORDS // 2)
                is_early = not is_anchored and not old and new > 0
                unpaired = (
                    (1, 0, _DROPPED if is_dropped else _UNPAIRED),
                    (0, 1, _UNPAIRED / (1 + 2 * is_early)),
                )
                for old_words, new_words, gain in (*self._pairings_from(old, new), *unpaired):
                    end = old + old_words, new + new_words
                    if score + gain > scores[end[0]][end[1]]:
                        scores[end[0]][end[1]], steps[end] = score + gain, (old, new)

        ends = [(olds, new) for new in range(news + 1)] + [(old, news) for old in range(olds)]
        end = max(ends, key=lambda end: scores[end[0]][end[1]])
        pairings = []
        while end in steps:
            start = steps[end]
            worth = scores[end[0]][end[1]] - scores[start[0]][start[1]]
            pairings.append(_Pairing(range(start[0], end[0]), range(start[1], end[1]), worth))
            end = start
        return pairings[::-1]

    def cut(self, pairings: Sequence[_Pairing], committed: int, *, ends_with_old: bool) -> Boundary:
        """The boundary that follows the first `committed` old words."""
        last = next((at for at, pairing in enumerate(pairings) if pairing.old.stop >= committed), None)
        if last is None:
            return Boundary(len(self._new.words), committed - (pairings[-1].old.stop if pairings else 0))
        # Figures side by side could share out the spoken words in several ways, so they go together.
        while self._is_figure(pairings[last]) and any(map(self._is_figure, pairings[last + 1 : last + 2])):
            last += 1
        old, new, _ = pairings[last]
        boundary = Boundary(new.stop, kept=old.stop - committed)
        if ends_with_old and old.stop == len(self._old.words) and self._is_figure(pairings[last]):
            spoken, texts = self._old.texts[old.start :], self._new.texts
            has_scale = self._new.parts[new.stop : new.stop + 1] == [NumberPart.NUMERAL]
            for stop in (new.stop + 1, new.stop) if has_scale else (new.stop,):
                # An ordinal's last word is not spelled like a number's, so a correction gives it instead.
                is_plain = not texts[new.start][-1].isalpha()
                if is_plain and (rest := rest_of(spoken, " ".join(texts[new.start : stop]), self._language)):
                    return boundary._replace(at=stop, completion=rest)
        return boundary

    def _is_figure(self, pairing: _Pairing) -> bool:
        """Whether this turns spoken words into a figure."""
        olds, news = (
            side.parts[span.start : span.stop]
            for side, span in ((self._old, pairing.old), (self._new, pairing.new))
        )
        return NumberPart.FIGURE in news and NumberPart.NUMERAL in olds

    def _pairings_from(self, old: int, new: int) -> Iterator[tuple[int, int, float]]:
        """Each way to pair the words from these places on: how many old ones, how many new, and its worth."""
        mine, theirs = self._old, self._new
        apart_s = _seconds_apart(mine.spans[old], theirs.spans[new])
        if mine.letters[old] == theirs.letters[new]:
            delay = delay_between(mine.words[old], theirs.words[new])
            is_exact = delay is not None and abs(delay) < 0.02
            yield 1, 1, _SAME + _SAME_TIME * is_exact - _lateness(apart_s)
            return
        likeness = Indel.normalized_similarity(mine.letters[old], theirs.letters[new])
        # A word that is put in before another takes its time, and the other follows.
        is_pushed_on = (
            likeness < 0.5
            and mine.letters[old] in theirs.letters[new + 1 : new + 2] != mine.letters[old + 1 : old + 2]
        )
        yield (
            1,
            1,
            _OTHER * (1 + is_pushed_on) + _ALIKE * likeness**2 + _overlap(mine.spans[old], theirs.spans[new]),
        )
        if apart_s <= LONGEST_SHIFT_S:
            yield from _groups(mine, old, theirs, new)
            yield from ((one, many, gain) for many, one, gain in _groups(theirs, new, mine, old))


_Times = tuple[float, float] | None


class _Side:
    """One hypothesis's words, with what an alignment compares. `shift_s` is taken off their times."""

    def __init__(self, words: Sequence[SpokenWord], shift_s: float, language: str) -> None:
        self.words, self.texts = words, texts_of(words)
        self.letters = ["".join(filter(str.isalnum, text)) or text for text in self.texts]
        self.parts = [number_part(text, language) for text in self.texts]
        self.spans: list[_Times] = []
        for word in words:
            times = [time - shift_s for time in (word.start, word.end) if time is not None]
            self.spans.append((min(times), max(times)) if times else None)


def _groups(many: _Side, start: int, one: _Side, at: int) -> Iterator[tuple[int, int, float]]:
    """Each run of `many` from `start` that the word `at` of `one` may stand for, as lengths and a worth."""
    letters, span = "", one.spans[at]
    for length, part in enumerate(many.letters[start : start + _LONGEST_GROUP_WORDS], 1):
        letters += part
        if not one.letters[at].startswith(letters):
            break
        if letters == one.letters[at]:
            yield length, 1, 1.0 + length
    if span:
        for length, other in enumerate(many.spans[start : start + _LONGEST_GROUP_WORDS], 1):
            if not other or not span[0] <= sum(other) / 2 < span[1]:
                break
            yield length, 1, _IN_TIME * length
    if one.parts[at] is NumberPart.FIGURE:
        yield from _spoken_forms(many, start, one, at)


def _spoken_forms(many: _Side, start: int, one: _Side, at: int) -> Iterator[tuple[int, int, float]]:
    """The same for a figure, which may take the next word along: `$5 million` is `five million dollars`."""
    figure, span = one.texts[at], one.spans[at]
    digits = sum(map(str.isdigit, figure))
    has_sign = not figure.replace(",", "").replace(".", "").isdigit()
    numerals_left, gain, strays = digits if digits < 3 else 2 * digits - 1, 0.0, 0
    following = one.texts[at + 1] if has_sign and one.parts[at + 1 : at + 2] == [NumberPart.NUMERAL] else None
    for length, place in enumerate(range(start, min(len(many.words), start + _LONGEST_GROUP_WORDS)), 1):
        part = many.parts[place]
        if many.texts[place] == following and length > 1:
            is_unit = many.parts[place + 1 : place + 2] == [NumberPart.UNIT]
            yield length + is_unit, 2, gain + _SAME + _IN_NUMBER * is_unit
        numerals_left -= part is NumberPart.NUMERAL
        if part is NumberPart.NUMERAL:
            gain += _IN_NUMBER if numerals_left >= 0 else _DROPPED
        elif part is NumberPart.UNIT and has_sign:
            gain += _IN_NUMBER
        elif part is not NumberPart.LINK:
            gain, strays = gain + _STRAY_IN_NUMBER, strays + 1
        if span and (other := many.spans[place]):
            gain -= 2 * _lateness(max(span[0] - other[0], other[1] - span[1]) + _JITTER_S / 2)
        if strays > 2:
            return
        yield length, 1, gain + _STRAY_IN_NUMBER * (part is NumberPart.LINK)


def _seconds_apart(first: _Times, second: _Times) -> float:
    return abs(first[0] - second[0]) if first and second else 0.0


def _lateness(seconds: float) -> float:
    """What it costs to pair words that are so far from each other."""
    return min(2 * _SAME, 4 * max(0.0, seconds - _JITTER_S))


def _overlap(first: _Times, second: _Times) -> float:
    """What times say for pairing two different words: much if they coincide, and less the further apart."""
    if not first or not second:
        return 0.0
    shared = min(first[1], second[1]) - max(first[0], second[0])
    whole = max(first[1], second[1]) - min(first[0], second[0])
    if shared > 0 or not whole:
        return _ALIKE * (shared / whole if whole else 1.0)
    is_point = first[0] == first[1] or second[0] == second[1]
    return -_lateness(-shared + _JITTER_S) + (0.0 if is_point else _UNPAIRED)
