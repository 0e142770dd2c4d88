"""Whether a hypothesis follows on from the last one: the rules for repeated finals and for clock restarts.

A stream applies them to its input. Whatever else reads a recogniser's messages, to join, pace, score or learn
from them, imports them from here, and so agrees with the stream about which words were said.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from virgule.core.words import SpokenWord, parse_words
from virgule.messages import Hypothesis

RESTART_FALL_S = 1.0
"""A recogniser's time may fall this far without its clock having restarted."""

LONGEST_OVERLAP_S = 60.0
"""How far a finished transcript steps back to give the words of a speaker who talked over another."""


def has_restarted(time: float | None, latest: float | None) -> bool:
    """Whether `time` is so far behind the `latest` time seen that it must be on a new clock."""
    return time is not None and latest is not None and time < latest - RESTART_FALL_S


def is_new_session(origin: datetime | None, last_origin: datetime | None) -> bool:
    """Whether `origin` announces another recogniser session. A hypothesis without one stays in the last."""
    return origin is not None and last_origin not in (None, origin)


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
    times = [[None if time is None else float(time) for time in (word.start, word.end)] for word in words]
    return hashlib.blake2b(repr(([word.text for word in words], times)).encode(), digest_size=12).hexdigest()


@dataclass(slots=True)
class RepeatFilter:
    """Drops what a recogniser says twice, for a reader that takes one stream's finals as they are."""

    _last_final: str = ""
    _origin: datetime | None = None

    def apply(self, hypothesis: Hypothesis) -> Hypothesis:
        """Return the next hypothesis, less what the last final already said.

        A final that is wholly a repeat becomes a partial with no words or time, which changes nothing.
        """
        if is_new_session(hypothesis.origin, self._origin):
            self._last_final = ""
        self._origin = hypothesis.origin or self._origin
        if not hypothesis.final:
            return hypothesis
        words = [word.spoken for word in parse_words(hypothesis.words, "").words]
        if not words:
            return hypothesis
        last, self._last_final = self._last_final, fingerprint(words)
        if last and last == self._last_final:
            return replace(hypothesis, words=(), final=False, time=None)
        return hypothesis
