"""The commit rule: when a word is settled, when it is due, and when the model is worth running."""

from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, takewhile

from virgule import limits
from virgule.core.clock import Clock
from virgule.core.config import StreamConfig
from virgule.core.transcript import Transcript
from virgule.core.words import Kind, PendingWord
from virgule.features.timing import SILENCE_EDGES_S

TELLING_GAP_S = 0.25
"""After a pause this long a sentence may well have begun, and its capital should show at once."""

_SLACK_S = 1e-6


@dataclass(slots=True)
class LastInference:
    """How things stood when the model last ran."""

    heard: int = 0
    silence: int = 0


class Timing:
    """The rule, applied to one moment of one stream."""

    def __init__(self, transcript: Transcript, clock: Clock, setup: StreamConfig) -> None:
        self._transcript = transcript
        self._pending = transcript.pending
        self._heard = transcript.heard
        self._clock = clock
        self._settings, self._rule = setup.settings, setup.preset
        self.is_live = setup.preset.max_wait_s < float("inf")
        self.words = [word for word in self._pending if word.kind is Kind.WORD]
        """The pending words that the model reads."""
        # Recognisers report late, so silence counts from when the word was heard, not from its end.
        self.silence_s = (
            max(0.0, clock.time - self.words[-1].changed_s) if self.words and self.is_live else 0.0
        )
        self.silence = bisect_right(SILENCE_EDGES_S, self.silence_s + _SLACK_S)

    def is_settled(self, word: PendingWord) -> bool:
        return (
            word.final
            or word.source.stable is True
            or self._heard - word.changed_words >= max(1, self._settings.settle_words)
            or self._clock.time - word.changed_s >= self._settings.settle_s - _SLACK_S
            or not self._settings.settle_words
        )

    def due(self) -> int:
        """How many words must be committed now. An overdue word takes those before it along."""
        rule, count = self._rule, len(self._pending)
        # The next hypothesis would come too late, so its likely step counts against the limit.
        latest_s = self._clock.time + self._clock.tick_s - rule.max_wait_s - _SLACK_S
        time, heard, longest_s = self._clock.time, self._heard, rule.max_wait_s - _SLACK_S
        due = max(0, count - limits.PENDING_WORDS)
        for at, word in enumerate(self._pending):
            is_overdue = time - word.changed_s >= longest_s or heard - word.changed_words >= rule.max_words
            is_ripe = word.changed_s < latest_s or count - at > rule.max_words
            if is_overdue or (is_ripe and at < self._settled):
                due = max(due, at + 1)
        return due

    @cached_property
    def _settled(self) -> int:
        """How many words at the front are settled."""
        return len(list(takewhile(self.is_settled, self._pending)))

    def is_worth_a_look(self, last: LastInference, due: int) -> bool:
        """Whether running the model could change a commit, or spare the viewer a capital that comes late."""
        if not self.words:
            return False
        if self.silence and (self.silence != last.silence or self._transcript.stale):
            return True
        if not self._transcript.stale:
            return False
        unseen = sum(word.guess is None for word in self.words)
        step = self._rule.step_words
        if due or unseen > step or self._heard - last.heard >= step:
            return True
        return self.is_live and self._heard > last.heard and any(map(_is_telling, pairwise(self.words[-2:])))


def _is_telling(pair: tuple[PendingWord, PendingWord]) -> bool:
    word, following = (it.said for it in pair)
    paused = (
        word.end is not None and following.start is not None and following.start - word.end >= TELLING_GAP_S
    )
    return paused or word.speaker != following.speaker
