"""Whether a hypothesis follows on from the last one: the rules for repeated finals.

A stream applies them to its input. Whatever else reads a recogniser's messages, to join, pace, score or learn
from them, imports them from here, and so agrees with the stream about which words were said.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import accumulate, dropwhile, groupby, product, takewhile
from math import inf
from operator import attrgetter, sub

from virgule.core.clock import is_new_session
from virgule.core.revisions import shift_between
from virgule.core.words import delay_between, midpoint, parse_words, texts_of
from virgule.display import NumberPart, number_part
from virgule.features.timing import SpokenWord
from virgule.messages import Hypothesis

_REMEMBERED_WORDS = 8
_DRIFT_S = 0.5
"""How far the times of several repeated words may have moved together."""
_JITTER_S = 0.06
"""How far those of one word may have."""
_ROUNDING_S = 0.01
_SLACK_S = 0.001
_TIMES = attrgetter("start", "end")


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
    shift_s: float | None = None
    """How much later those words were in their final than in its partials, if that could be told."""

    def extend(self, words: Sequence[SpokenWord], repeated: int, shift_s: float | None = None) -> None:
        """Add a final's words, which take the place of these if some are `repeated` from before."""
        self.words = [*([] if repeated else self.words), *words[-_REMEMBERED_WORDS:]][-_REMEMBERED_WORDS:]
        self.shift_s = shift_s

    def forget_words(self) -> None:
        self.words, self.shift_s = [], None

    def may_be_repeated(self, first: SpokenWord) -> bool:
        """Whether a hypothesis with this first word is worth `count_repeated`. Few are."""
        if not self.words:
            return False
        if (end := self.words[-1].end) is None or first.start is None:
            return any(word.text == first.text for word in self.words)
        return first.start <= end + _DRIFT_S

    def count_repeated(
        self, words: Sequence[SpokenWord], heard: Sequence[SpokenWord], language: str, *, final: bool
    ) -> int:
        """How many words at the start of a hypothesis only repeat the last of these.

        Spelling alone never shows that, since people do say "no, no". So each count that spelling or times
        allow is weighed by its times, and by whether the rest starts as the partials have `heard` since.
        """
        if not words or not self.may_be_repeated(words[0]):
            return 0
        texts, speakers = texts_of(words[: 2 * _REMEMBERED_WORDS]), {word.speaker for word in words}
        if None not in (self.words[-1].speaker, words[0].speaker) and self.words[-1].speaker not in speakers:
            return 0  # another speaker, talking over the last
        counts = [at for at in range(1, len(texts) + 1) if texts[:at] == texts_of(self.words[-at:])]
        # Timed partials are a clock against which each final's times are measured.
        own_s = shift_between(heard, words) if final and counts else 0.0
        if heard and not own_s and words[0].end is not None and _TIMES(words[0]) == _TIMES(heard[0]):
            return 0
        shift_s = None if own_s is None or self.shift_s is None else own_s - self.shift_s
        doubts = {at: _doubt_of_repeat(self.words[-at:], words, shift_s) for at in counts}
        if count := self._count_respelled(words, shift_s or 0.0):
            doubts[count] = min(doubts.get(count, 0.0), -0.5)
        for count in doubts if heard else ():
            lead = _lead_of_whole(texts_of(heard[: len(texts) + _REMEMBERED_WORDS]), texts, count, language)
            is_unheard = words[0].end is not None and not texts[0].startswith(heard[0].text)
            doubts[count] += lead or (-1 if is_unheard else 0.4)
        return min((0, *doubts), key=lambda count: doubts.get(count, 0.0))

    def _count_respelled(self, words: Sequence[SpokenWord], shift_s: float) -> int:
        """How many words fill the time of these, if several of them are the same and have moved together."""
        last, first = self.words[-1], midpoint(words[0])
        if last.end is None or first is None or first > last.end + shift_s:
            return 0
        early = list(takewhile(lambda word: (midpoint(word) or 0.0) <= (last.end or 0.0) + _DRIFT_S, words))
        for mine, theirs in product(self.words[:-4:-1], early):
            delay = delay_between(mine, theirs)
            if mine.text != theirs.text or delay is None or abs(delay - shift_s) > _DRIFT_S:
                continue
            until = max(last.end - _SLACK_S, (midpoint(last) or 0.0) + _SLACK_S) + delay
            repeated = [word for word in early if (midpoint(word) or 0.0) < until]
            same = {
                word.text
                for word, other in product(repeated[-2 * _REMEMBERED_WORDS :], self.words)
                if word.text == other.text and abs((delay_between(other, word) or 0.0) - delay) <= _JITTER_S
            }
            if 2 * len(same) >= max(3, min(len({word.text for word in repeated}), len(self.words))):
                return len(repeated)
        return 0


def _doubt_of_repeat(sent: Sequence[SpokenWord], words: Sequence[SpokenWord], shift_s: float | None) -> float:
    """How far times speak against `words` starting with those `sent` before. A partial's word counts as 1.

    Words that are sent twice may move a little, but keep their lengths. Those of `no no` seldom do.
    """
    again = words[: len(sent)]
    if (delay := delay_between(sent[-1], again[-1])) is None:
        return 0.5
    lengths = [[(word.end or 0.0) - (word.start or 0.0) for word in run] for run in (sent, again)]
    stretch_s, delay = max(map(abs, map(sub, *lengths))), delay - (shift_s or 0.0)
    is_phrase, moved_s = len(set(texts_of(sent))) > 1, abs(delay) + stretch_s / 2
    if moved_s <= _SLACK_S:
        return -inf
    if len(words) == 1:  # two people may be agreeing
        return inf
    if stretch_s > _ROUNDING_S * is_phrase + _SLACK_S or abs(delay) > _DRIFT_S + _SLACK_S:
        return -0.25 if moved_s <= _JITTER_S * (1 + is_phrase) else inf
    if is_phrase:
        return -inf
    if delay < lengths[0][-1] - _SLACK_S:
        return -0.5 * len(sent)
    return 0.75 if shift_s is None else 1.5


def _lead_of_whole(heard: list[str], texts: list[str], count: int, language: str) -> int:
    """1 if all of `texts` agree longer with those `heard` than do those from `count` on, and -1 if less long.

    It goes by letters, since a final may join words or split them.
    """
    said = texts[count:]
    if any(number_part(text, language) is NumberPart.FIGURE for text in said[:2]):
        heard, said = _numbers_folded(heard, language), _numbers_folded(said, language)
    whole, rest = "".join(texts[:count] + said), "".join(said)
    openings = [letters for letters in accumulate(heard) if len(letters) <= len(rest)]
    return max(-1, min(1, sum(map(whole.startswith, openings)) - sum(map(rest.startswith, openings))))


def _numbers_folded(texts: Sequence[str], language: str) -> list[str]:
    """The words with one `#` for each number, whether it is spoken or in digits."""
    runs = groupby(texts, lambda text: number_part(text, language) is not NumberPart.NONE)
    return [text for is_number, run in runs for text in (["#"] if is_number else run)]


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
        is_resent = digest and digest == last.digest
        repeated = len(words) if is_resent else last.count_repeated(spoken, (), "", final=True)
        last.extend(spoken, repeated)
        if repeated == len(words):
            return replace(hypothesis, words=(), final=False, time=None)
        if not repeated:
            return hypothesis
        first = words[repeated].source
        return replace(hypothesis, words=list(dropwhile(lambda word: word is not first, hypothesis.words)))
