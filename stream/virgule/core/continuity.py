"""Whether a hypothesis follows on from the last one: the rules for repeated finals.

A stream applies them to its input. Whatever else reads a recogniser's messages, to join, pace, score or learn
from them, imports them from here, and so agrees with the stream about which words were said.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import dropwhile, groupby, product, takewhile
from math import inf
from operator import sub

from rapidfuzz.distance import Indel, Levenshtein

from virgule.core.clock import is_new_session
from virgule.core.words import delay_between, midpoint, parse_words
from virgule.display import NumberPart, number_part
from virgule.features.timing import SpokenWord
from virgule.messages import Hypothesis

_REMEMBERED_WORDS = 8
_OPENING_WORDS = 4
_DRIFT_S = 0.5
"""How far the times of several repeated words may have moved together."""
_JITTER_S = 0.06
"""How far those of one word may have."""
_ROUNDING_S = 0.01
_SLACK_S = 0.001


def time_of(hypothesis: Hypothesis) -> float | None:
    """How much audio the recogniser has processed: the hypothesis's own `time`, or else its last word's."""
    return last_word_time(hypothesis) if hypothesis.time is None else hypothesis.time


def last_word_time(hypothesis: Hypothesis) -> float | None:
    for word in reversed(hypothesis.words):
        if (time := word.start if word.end is None else word.end) is not None:
            return time
    return None


def fingerprint(words: Sequence[SpokenWord]) -> str:
    """A digest of a final's words and times, by which it is known if it is sent again.

    It is empty for words with no times at all: `no` and `no` are then two words, and not one sent twice.
    """
    if all(word.start is None and word.end is None for word in words):
        return ""
    times = [
        [None if word.start is None else float(word.start), None if word.end is None else float(word.end)]
        for word in words
    ]
    return hashlib.blake2b(repr(([word.text for word in words], times)).encode(), digest_size=12).hexdigest()


@dataclass(slots=True)
class LastFinal:
    """The end of what a recogniser's finals have said, by which a later hypothesis is seen to repeat it."""

    digest: str = ""
    """The last final's fingerprint."""
    words: list[SpokenWord] = field(default_factory=list)
    """The last few words of the finals on this clock."""
    shift_s: float = 0.0
    """How much later those words were in their final than in its partials."""

    def extend(self, words: Sequence[SpokenWord], repeated: int = 0, shift_s: float = 0.0) -> None:
        """Add a final's words, which take the place of these if some are `repeated` from before."""
        self.words = [*([] if repeated else self.words), *words[-_REMEMBERED_WORDS:]][-_REMEMBERED_WORDS:]
        self.shift_s = shift_s

    def forget_words(self) -> None:
        self.words, self.shift_s = [], 0.0

    def count_repeated(
        self, words: Sequence[SpokenWord], partial: Sequence[SpokenWord] = (), *, final: bool = True
    ) -> int:
        """How many words at the start of a hypothesis only repeat the last of these.

        Spelling alone never shows that, since people do say "no, no". Either the times must show it, or the
        `partial` before the hypothesis, by having started after those words.
        """
        if not self.words or not words:
            return 0
        return self._count_by_time(words, 0.0 if final else self.shift_s) or self._count_before(
            words, partial
        )

    def count_repeated_in_final(
        self, words: Sequence[SpokenWord], heard: Sequence[str], language: str
    ) -> int:
        """How many words at the start of a final are repeats, given the new words that its partials `heard`.

        Each count that spelling or times allow is weighed by its times, and by how well the rest fits those.
        """
        texts, doubts = [word.text for word in words[: 2 * _REMEMBERED_WORDS]], {0: 0.0}
        for count in range(1, min(len(self.words), len(words)) + 1):
            if texts[:count] == [word.text for word in self.words[-count:]]:
                doubts[count] = _doubt_of_repeat(self.words[-count:], words[:count])
        if count := self._count_by_time(words, 0.0) if self.words and words else 0:
            doubts[count] = min(doubts.get(count, 0.0), -0.5)
        if len(doubts) == 1:
            return 0
        if (joined := "".join(heard[:2])) in texts:  # as `ice cream` becomes `icecream`
            heard = [joined, *heard[2:]]
        is_unfinished = len(heard) == 1 and texts[0].startswith(heard[0])
        start = _numbers_folded(texts[:1] if is_unfinished else heard[: 2 * _REMEMBERED_WORDS], language)
        for count in doubts:
            said = _numbers_folded(texts[count:], language)[: max(doubts) - count + _OPENING_WORDS]
            doubts[count] += _edit_cost(start[:_OPENING_WORDS], said)
        return min(doubts, key=doubts.__getitem__)

    def _count_by_time(self, words: Sequence[SpokenWord], shift_s: float) -> int:
        last, first = self.words[-1], midpoint(words[0])
        if last.end is None or first is None or first > last.end - shift_s:
            return 0
        if None not in (last.speaker, words[0].speaker) and last.speaker not in (
            word.speaker for word in words
        ):
            return 0  # another speaker, talking over the last
        early = list(takewhile(lambda word: (midpoint(word) or 0.0) <= (last.end or 0.0) + _DRIFT_S, words))
        for mine, theirs in product(self.words[:-4:-1], early):
            delay = delay_between(mine, theirs)
            if mine.text != theirs.text or delay is None or abs(delay + shift_s) > _DRIFT_S:
                continue
            until = max(last.end - _SLACK_S, (midpoint(last) or 0.0) + _SLACK_S) + delay
            repeated = [word for word in early if (midpoint(word) or 0.0) < until]
            same = {
                word.text
                for word, other in product(repeated[-2 * _REMEMBERED_WORDS :], self.words)
                if word.text == other.text and abs((delay_between(other, word) or 0.0) - delay) <= _JITTER_S
            }
            # One word alone may be two people agreeing, so its times must be nearly or exactly the same.
            tolerance_s = _JITTER_S if len(words) > len(repeated) else _SLACK_S
            lengths = [(word.end or 0.0) - (word.start or 0.0) for word in (mine, theirs)]
            is_close = max(abs(delay + shift_s), abs(lengths[0] - lengths[1]) / 2) <= tolerance_s
            distinct = min(len({word.text for word in repeated}), len(self.words))
            if 2 * len(same) >= distinct and (len(same) > 1 or (is_close and distinct == 1)):
                return len(repeated)
        return 0

    def _count_before(self, words: Sequence[SpokenWord], partial: Sequence[SpokenWord]) -> int:
        start = [word.text for word in partial[:2]]
        if not start or _has_become(partial[0], words[0]):
            return 0
        said, texts = ([word.text for word in run] for run in (self.words, words[: len(self.words) + 2]))
        counts = range(len(said), 0, -1)
        return next((count for count in counts if texts[: count + len(start)] == said[-count:] + start), 0)


def _doubt_of_repeat(first: Sequence[SpokenWord], second: Sequence[SpokenWord]) -> float:
    """How far times speak against the same words having been sent twice, counted in misheard words.

    Words that are sent twice may move a little, but keep their lengths. Those of `no no` seldom do.
    """
    delay = delay_between(first[-1], second[-1])
    if delay is None:
        return 0.5
    lengths = ([(word.end or 0.0) - (word.start or 0.0) for word in run] for run in (first, second))
    stretch_s, is_phrase = max(map(abs, map(sub, *lengths))), len({word.text for word in first}) > 1
    if abs(delay) > _DRIFT_S + _SLACK_S or stretch_s > _ROUNDING_S * is_phrase + _SLACK_S:
        return 0.5 if abs(delay) <= 2 * _JITTER_S else inf
    if is_phrase or abs(delay) <= _SLACK_S:
        return -inf
    return 0.75 if delay >= (first[-1].end or 0.0) - (first[0].start or 0.0) - _SLACK_S else -0.5


def _numbers_folded(texts: Sequence[str], language: str) -> list[str]:
    """The words with one `#` for each number, whether it is spoken or in digits."""
    runs = groupby(texts, lambda text: number_part(text, language) is not NumberPart.NONE)
    return [text for is_number, run in runs for text in (["#"] if is_number else run)]


def _edit_cost(heard: Sequence[str], said: Sequence[str]) -> float:
    """Edits between two runs. A word for a word counts one and a half, so that what matches tells most."""
    return (Indel.distance(heard, said) + Levenshtein.distance(heard, said)) / 2


def _has_become(old: SpokenWord, new: SpokenWord) -> bool:
    """Whether `new` is the word `old` heard again: to its end, or otherwise but at the same time."""
    delay = delay_between(old, new)
    return new.text.startswith(old.text) or (delay is not None and abs(delay) <= _JITTER_S)


@dataclass(slots=True)
class RepeatFilter:
    """Drops what a recogniser says twice, for a reader that takes one stream's finals as they are."""

    _last_final: LastFinal = field(default_factory=LastFinal)
    _origin: datetime | None = None

    def apply(self, hypothesis: Hypothesis) -> Hypothesis:
        """Return the next hypothesis, less what the last final already said.

        A final that is wholly a repeat becomes a partial with no words or time, which changes nothing.
        """
        if is_new_session(hypothesis.origin, self._origin):
            self._last_final = LastFinal()
        self._origin = hypothesis.origin or self._origin
        words = parse_words(hypothesis.words, "")[1] if hypothesis.final else []
        if not words:
            return hypothesis
        last, spoken = self._last_final, [word.spoken for word in words]
        digest, last.digest = last.digest, fingerprint(spoken)
        repeated = len(words) if digest and digest == last.digest else last.count_repeated(spoken)
        last.extend(spoken, repeated)
        if repeated == len(words):
            return replace(hypothesis, words=(), final=False, time=None)
        if not repeated:
            return hypothesis
        first = words[repeated].source
        return replace(hypothesis, words=list(dropwhile(lambda word: word is not first, hypothesis.words)))
