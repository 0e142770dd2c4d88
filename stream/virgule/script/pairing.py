"""The names and figures in a *gap* between anchors, where the heard words are not the typed ones."""

from collections.abc import Iterator, Sequence
from enum import Enum
from itertools import zip_longest
from typing import NamedTuple

from virgule.script.figures import may_be_number, says_figure
from virgule.script.index import Script, remembered
from virgule.script.names import ALIKE_ANYWHERE, ALIKE_WORDS, is_misheard, is_spelled_out, likeness
from virgule.script.tracking import LONGEST_GAP_WORDS
from virgule.script.typed import is_figure, key_of
from virgule.text.languages import conventions

EDGE_WORDS = 4
"""How many typed words are tried before a run's first anchor and after its last."""

_FIGURE_TOKENS, _NAME_TOKENS, _NAME_WORDS, _MISHEARD_WORDS = 4, 3, 4, 8
_ALIKE_IN_PLACE, _ALIKE_IN_GAP, _ALIKE_AT_EDGE = 0.55, 0.65, 0.75
"""How alike a name must sound if it fills a gap, if it is in one, and if the gap is open on one side."""


class Kind(Enum):
    WORD = 0
    SPELLED = 1
    """The very letters, parted otherwise: `n h s`, `chester le street`."""
    NAME = 2
    FIGURE = 3
    MISHEARD = 4
    """Other words with much the same sound. They take the marks, and are shown as they were heard."""


class Pair(NamedTuple):
    """Heard words from `start` to `end`, and the typed ones from `first` to `stop` that they are."""

    start: int
    end: int
    first: int
    stop: int
    kind: Kind = Kind.WORD

    def meets(self, following: "Pair") -> bool:
        """Whether another comes straight after this one, both as heard and as typed."""
        return self.end == following.start and self.stop == following.first


def pairs_around(
    anchors: list[Pair], words: Sequence[str], room: range, script: Script, language: str
) -> list[Pair]:
    """The anchors, with the pairs in the gaps between them and in the `room` on each side."""

    def in_gap(start: int, end: int, places: range, *, is_closed: bool) -> list[Pair]:
        found = _pair_up(script, places, tuple(words[start:end]), language, is_closed) if start < end else ()
        return [pair._replace(start=pair.start + start, end=pair.end + start) for pair in found]

    last = anchors[0]
    places = range(max(script.stories[last.first].start, last.first - EDGE_WORDS), last.first)
    before = in_gap(max(room.start, last.start - LONGEST_GAP_WORDS), last.start, places, is_closed=False)
    pairs = [*reversed(_at_edge(last, before[::-1])), last]
    for anchor, following in zip_longest(anchors[1:], anchors[2:]):
        if anchor.first > last.stop and anchor.start > last.end:
            is_lone = not following or following.start > anchor.end
            if is_lone and any(map(is_figure, script.keys[last.stop : anchor.first])):
                continue  # it may be part of the figure, as in `£4.2 million` and `18:30 Uhr`
            pairs += in_gap(last.end, anchor.start, range(last.stop, anchor.first), is_closed=True)
        pairs.append(last := anchor)
    end = min(room.stop, last.end + LONGEST_GAP_WORDS)
    stop = min(script.stories[anchors[-1].first].stop, anchors[-1].stop + min(end - last.end + 1, EDGE_WORDS))
    return pairs + _at_edge(last, in_gap(last.end, end, range(last.stop, stop), is_closed=False))


def with_misheard(pairs: list[Pair], keys: Sequence[str], end: int, script: Script) -> Iterator[Pair]:
    """The pairs, each followed by those for the words up to `end` that go on sounding like the script."""
    for pair, following in zip_longest(pairs, pairs[1:]):
        yield (last := pair)
        heard = keys[pair.end : following.start if following else end][:_MISHEARD_WORDS]
        places = range(pair.stop, following.first - 1 if following else script.stories[pair.stop - 1].stop)
        for at in places[: len(heard) + 2] if heard else ():
            typed = "".join(script.keys[pair.stop : at + 1])
            alike, count = max((likeness(heard[:count], typed), count) for count in range(1, len(heard) + 1))
            if alike >= ALIKE_WORDS and pair.end + count > last.end:
                yield (last := Pair(last.end, pair.end + count, last.stop, at + 1, Kind.MISHEARD))


def _at_edge(anchor: Pair, pairs: list[Pair]) -> list[Pair]:
    """Of the pairs that lead away from an anchor, those that are names or are in step. Others are chance."""
    kept = [anchor]
    for pair in pairs:
        if pair.kind in (Kind.NAME, Kind.SPELLED) or pair.meets(kept[-1]) or kept[-1].meets(pair):
            kept.append(pair)
    return kept[1:]


@remembered
def _pair_up(
    script: Script, places: range, heard: tuple[str, ...], language: str, is_closed: bool
) -> list[Pair]:
    """The pairs, in order, that are worth the most together."""
    chains: list[tuple[float, list[Pair]]] = [(0.0, [])]
    candidates = _candidates(script, places, heard, language, is_closed)
    for pair, worth in sorted(candidates, key=lambda each: each[0][:4]):
        earlier = [
            each for each in chains[1:] if each[1][-1].end <= pair.start and each[1][-1].stop <= pair.first
        ]
        total, pairs = max([chains[0], *earlier], key=lambda each: each[0])
        chains.append((total + worth, [*pairs, pair]))
    return max(chains, key=lambda each: each[0])[1]


def _candidates(
    script: Script, places: range, heard: tuple[str, ...], language: str, is_closed: bool
) -> Iterator[tuple[Pair, float]]:
    """Each pair that could be made, with what it is worth: roughly, the words that it accounts for."""
    keys = [key_of(word) for word in heard]
    for first in places:
        word, key = script.words[first].word, script.keys[first]
        yield from ((Pair(at, at + 1, first, first + 1), 2.5) for at in range(len(keys)) if keys[at] == key)
        if is_figure(key):
            yield from _figures(script, range(first, places.stop), heard, language)
        elif script.may_be_name(first, language) or any(sign in word for sign in ".@&"):
            for start, end in _spans(len(keys), LONGEST_GAP_WORDS):
                if (
                    keys[start][0] == key[0]
                    and keys[start:end] != [key]
                    and is_spelled_out(keys[start:end], word)
                ):
                    yield Pair(start, end, first, first + 1, Kind.SPELLED), end - start + 1.5
            for pair, alike in _names(script, range(first, places.stop), heard, language):
                fills = pair.end - pair.start == len(heard) and pair.stop - pair.first == len(places)
                least = _ALIKE_AT_EDGE if not is_closed else _ALIKE_IN_PLACE if fills else _ALIKE_IN_GAP
                if not is_closed and "".join(keys[pair.start : pair.end]) in script.common:
                    continue
                if alike >= (ALIKE_ANYWHERE if conventions(language).capital_nouns else least):
                    yield pair, (alike - 0.5) * (pair.stop - pair.first) * 4


def _figures(
    script: Script, places: range, heard: tuple[str, ...], language: str
) -> Iterator[tuple[Pair, float]]:
    numeric = [may_be_number(word, language) for word in heard]
    for stop in _stops(script, places[:_FIGURE_TOKENS]):
        written = " ".join(typed.word for typed in script.words[places.start : stop]).lower()
        others = len(written.split()) + sum(not each.isdigit() for each in written)
        for start, end in _spans(len(heard), min(2 * len(written) + 1, LONGEST_GAP_WORDS)):
            is_likely = any(numeric[start:end]) and end - start - sum(numeric[start:end]) <= others
            if is_likely and says_figure(heard[start:end], written, language):
                yield Pair(start, end, places.start, stop, Kind.FIGURE), end - start + stop - places.start


def _names(
    script: Script, places: range, heard: tuple[str, ...], language: str
) -> Iterator[tuple[Pair, float]]:
    """The pairs for a name of one or more typed words, each with its likeness."""
    for stop in _stops(script, places[:_NAME_TOKENS]):
        if not script.may_be_name(stop - 1, language) or is_figure(script.keys[stop - 1]):
            return
        name = "".join(parts := script.keys[places.start : stop])
        for start, end in _spans(len(heard), _NAME_WORDS):
            said = [key_of(word) for word in heard[start:end]]
            alike = likeness(said, name)
            if len(parts) > 1 and alike <= max(
                likeness(said, "".join(own)) for own in (parts[1:], parts[:-1])
            ):
                continue  # a word of the name was not said
            if len(parts) > 1 and (said[0] == parts[0] or said[-1] == parts[-1]):
                continue  # the word that differs must be alike by itself
            if alike >= _ALIKE_IN_PLACE and is_misheard(
                heard[start:end], range(places.start, stop), script, language
            ):
                yield Pair(start, end, places.start, stop, Kind.NAME), alike


def _spans(count: int, longest: int) -> Iterator[tuple[int, int]]:
    return (
        (start, end) for start in range(count) for end in range(start + 1, min(start + longest, count) + 1)
    )


def _stops(script: Script, places: range) -> Iterator[int]:
    """Where a group of typed words may end, since no mark may stand inside one."""
    for at in places:
        if at > places.start and (script.words[at - 1].after or script.words[at].before):
            return
        yield at + 1
