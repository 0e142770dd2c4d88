"""Where a sentence ends although the model, left to itself, would run on.

A long silence, a change of speaker and a caption's `>>` or `♪` each say more than the model allows for. They
decide that a word takes a mark, and the model still chooses which.

A diariser is trusted only so far. One that flips to another speaker for a word or two is ignored, and so is a
change where no sentence could end, as after `the`. Some diarisers put most changes in such places, so each
one also counts against the next few, until changes fall at pauses again.
"""

from enum import Enum
from functools import lru_cache
from itertools import takewhile

from virgule.core.choices import Choice
from virgule.core.tape import Tape
from virgule.core.words import PendingWord, WordKind
from virgule.features.timing import SILENCE_EDGES_S, SpokenWord
from virgule.text.languages import conventions
from virgule.text.words import starts_passage

LONG_SILENCE_S = SILENCE_EDGES_S[-1]
"""A word gets a mark when nothing has followed it for this long."""

LONGEST_FLIP_WORDS = 2

_PAUSE_S = 0.3
_LEAST_END_CHANCE = 0.02
_LEAST_MARK_CHANCE = 0.02
_LEAST_END_CHANCE_AFTER_FUNCTION_WORD = 0.1
_LIKELY_END_CHANCE = 0.45
_DOUBT_PER_MISPLACED_CHANGE = 2
_MOST_DOUBT = 8


class Need(Enum):
    """What a word's surroundings call for after it."""

    NOTHING = 0
    MARK = 1
    SENTENCE_END = 2


def need_after(
    tape: Tape, at: int, stop: int, choice: Choice, silence_s: float, doubt: int, language: str
) -> tuple[Need, bool, int]:
    """What the word `at` needs, whether that is known yet, and how much the diariser is then doubted.

    `at` and `stop` are places among the words that the model reads, and those from `stop` on do not count.
    """
    if tape.read is not tape.pending and _is_before_sign(tape.read[at], tape.pending):
        return Need.SENTENCE_END, True, doubt
    words, place = tape.context.words, tape.context.first + at
    word, following = words[place], words[place + 1 : place + min(2 + LONGEST_FLIP_WORDS, stop - at)]
    may_stop = choice.end_chance >= _LEAST_END_CHANCE_AFTER_FUNCTION_WORD or word.text not in _leading_words(
        language
    )
    may_take_mark = may_stop and choice.mark_chance >= _LEAST_MARK_CHANCE
    if not following:
        if may_take_mark and silence_s >= LONG_SILENCE_S - 1e-6:
            return Need.MARK, True, doubt
        # A bare word waits to see if the silence lasts.
        return Need.NOTHING, not may_take_mark or choice.mark_chance > 0.5, doubt

    gap_s, is_trusted = _gap_s(word, following[0]), not doubt
    if _is_change_of_speaker(words[max(0, place - LONGEST_FLIP_WORDS) : place], word, following):
        if gap_s >= _PAUSE_S or choice.end_chance >= _LIKELY_END_CHANCE:
            doubt = max(0, doubt - 1)
        elif not may_stop or choice.end_chance < _LEAST_END_CHANCE:
            is_trusted, doubt = False, min(_MOST_DOUBT, doubt + _DOUBT_PER_MISPLACED_CHANGE)
        if is_trusted:
            is_known = len(following) > LONGEST_FLIP_WORDS or silence_s >= SILENCE_EDGES_S[0]
            return Need.SENTENCE_END, is_known, doubt
    return Need.MARK if may_take_mark and gap_s >= LONG_SILENCE_S else Need.NOTHING, True, doubt


def _is_change_of_speaker(earlier: list[SpokenWord], word: SpokenWord, following: list[SpokenWord]) -> bool:
    """Whether another speaker follows the word, and neither has only flipped in for a word or two."""
    old, new = word.speaker, following[0].speaker
    flips = any(other.speaker == old for other in following) or any(other.speaker == new for other in earlier)
    return None not in (old, new) and not flips


def _gap_s(word: SpokenWord, following: SpokenWord) -> float:
    return 0.0 if word.end is None or following.start is None else following.start - word.end


def _is_before_sign(word: PendingWord, pending: list[PendingWord]) -> bool:
    """Whether a `>>` or a `♪` comes before the next word that the model reads."""
    hidden = takewhile(lambda other: not other.lexeme.is_read, pending[pending.index(word) + 1 :])
    return any(other.kind is WordKind.TAG and starts_passage(other.token.word) for other in hidden)


@lru_cache(maxsize=64)
def _leading_words(language: str) -> frozenset[str]:
    """Words that nearly always lead into another."""
    known = conventions(language)
    return known.articles | known.prepositions | known.conjunctions | known.function_words | known.titles
