"""Where a sentence ends although the model, left to itself, would run on.

A long silence, a change of speaker and a caption's `>>` or `♪` each say more than the model allows for. They
decide that a word takes a mark, and the model still chooses which.

A diariser is trusted only so far. One that flips to another speaker for a word or two is ignored, and so is a
change where no sentence could end, as after `the`. Some diarisers put most changes in such places, so each
one also counts against the next few, until changes fall at pauses again.
"""

from collections.abc import Sequence
from enum import Enum
from functools import lru_cache

from virgule.core.state import StreamState
from virgule.core.words import PendingWord, SpokenWord, WordKind
from virgule.features.timing import SILENCE_EDGES_S
from virgule.text.languages import conventions
from virgule.text.words import starts_passage

LONG_SILENCE_S = SILENCE_EDGES_S[-1]
"""A word gets a mark when nothing has followed it for this long."""

LONGEST_FLIP_WORDS = 2

_PAUSE_S = 0.3
_LEAST_END_ODDS = 0.02
_LEAST_MARK_ODDS = 0.02
_LEAST_END_ODDS_AFTER_FUNCTION_WORD = 0.1
_LIKELY_END_ODDS = 0.45
_DOUBT_PER_MISPLACED_CHANGE = 2
_MOST_DOUBT = 8


class Need(Enum):
    """What a word's surroundings call for after it."""

    NOTHING = 0
    MARK = 1
    SENTENCE_END = 2


class SentenceEnds:
    """Goes through the pending words that the model reads, in order, and says what each needs."""

    def __init__(self, words: Sequence[PendingWord], state: StreamState, silence_s: float) -> None:
        earlier = state.context.words[-LONGEST_FLIP_WORDS:]
        self._first, self._spoken = len(earlier), earlier + [word.spoken for word in words]
        self._before_signs = _before_signs(state.transcript.pending, len(words))
        self._leading_words = _leading_words(state.language)
        self._silence_s = silence_s
        self.speaker_doubt = state.sentence.speaker_doubt
        """How much the diariser's misplaced changes count against it, after the last word asked about."""

    def is_plain(self, at: int) -> bool:
        """Whether the same speaker goes on at once after this word, so that it needs nothing."""
        if at in self._before_signs or at + self._first + 1 == len(self._spoken):
            return False
        word, following = self._spoken[at + self._first], self._spoken[at + self._first + 1]
        return word.speaker == following.speaker and _gap_s(word, following) < LONG_SILENCE_S

    def need(self, at: int, mark_odds: float, end_odds: float) -> tuple[Need, bool]:
        """What the word needs, and whether that is known yet. The odds are of any mark, and of an end."""
        if at in self._before_signs:
            return Need.SENTENCE_END, True
        at += self._first
        word, following = self._spoken[at], self._spoken[at + 1 : at + 2 + LONGEST_FLIP_WORDS]
        may_stop = word.text not in self._leading_words or end_odds >= _LEAST_END_ODDS_AFTER_FUNCTION_WORD
        may_take_mark = may_stop and mark_odds >= _LEAST_MARK_ODDS
        if not following:
            if may_take_mark and self._silence_s >= LONG_SILENCE_S - 1e-6:
                return Need.MARK, True
            return (
                Need.NOTHING,
                not may_take_mark or mark_odds > 0.5,
            )  # a bare word waits to see if the silence lasts

        gap_s = _gap_s(word, following[0])
        if self._is_change_of_speaker(at):
            is_known = len(following) > LONGEST_FLIP_WORDS or self._silence_s >= SILENCE_EDGES_S[0]
            if gap_s >= _PAUSE_S or end_odds >= _LIKELY_END_ODDS:
                is_trusted, self.speaker_doubt = not self.speaker_doubt, max(0, self.speaker_doubt - 1)
            elif may_stop and end_odds >= _LEAST_END_ODDS:
                is_trusted = not self.speaker_doubt
            else:
                is_trusted = False
                self.speaker_doubt = min(_MOST_DOUBT, self.speaker_doubt + _DOUBT_PER_MISPLACED_CHANGE)
            if is_trusted:
                return Need.SENTENCE_END, is_known
        return Need.MARK if may_take_mark and gap_s >= LONG_SILENCE_S else Need.NOTHING, True

    def is_early_in_turn(self, at: int) -> bool:
        """Whether this is its speaker's first word or second."""
        at += self._first
        speakers = {word.speaker for word in self._spoken[max(0, at - 2) : at + 1]}
        return len(speakers - {None}) > 1

    def _is_change_of_speaker(self, at: int) -> bool:
        """Whether another speaker follows this word, and neither has only flipped in for a word or two."""
        speakers = [word.speaker for word in self._spoken[at : at + 2 + LONGEST_FLIP_WORDS]]
        earlier = [word.speaker for word in self._spoken[max(0, at - LONGEST_FLIP_WORDS) : at]]
        old, new = speakers[:2]
        return None not in (old, new) and old not in speakers[1:] and new not in earlier


def _gap_s(word: SpokenWord, following: SpokenWord) -> float:
    return 0.0 if word.end is None or following.start is None else following.start - word.end


def _before_signs(pending: Sequence[PendingWord], words: int) -> set[int]:
    """The places, among the `words` that the model reads, of those that a `>>` or a `♪` follows."""
    places, at = set(), -1
    if len(pending) > words:
        for word in pending:
            at += word.kind is WordKind.WORD
            if word.kind is WordKind.TAG and starts_passage(word.token.word):
                places.add(at)
    return places


@lru_cache(maxsize=64)
def _leading_words(language: str) -> frozenset[str]:
    """Words that nearly always lead into another."""
    known = conventions(language)
    return known.articles | known.prepositions | known.conjunctions | known.function_words | known.titles
