"""The cheapest way to set a run of words as cues of lines, by dynamic programming.

A line pays for the room that it leaves, squared, which evens lines out, and for the break at its end. A cue
pays for being on screen too briefly, and for holding what should have parted it: a pause, a new sentence
or a new speaker.
"""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise

from virgule.captions.cues import NOTE_SIGNS, TimedWord
from virgule.captions.profiles import CaptionProfile
from virgule.display import continues_number
from virgule.display.numerals import is_number
from virgule.display.vocabulary import vocabulary_of
from virgule.text.languages import conventions

_NEVER = 1000.0
"""This cost is paid only when the limits leave no other way."""
SPLITS_UNIT = 100.0
"""The cost of a break inside a spoken number. A live cue waits a little longer to avoid one so costly."""
_SPLITS_PHRASE = 15.0
_PLAIN = 9.0
_BEFORE_PREPOSITION = 6.0
_BEFORE_CONJUNCTION = 3.5
_AT_PAUSE = 3.0
_AT_CLAUSE = 1.5

_PAUSE_MS = 500
_LONGEST_PAUSE_IN_NUMBER_MS = 1500
_OPENERS = '"“„«‘(¿¡ \u00a0\u202f'
_CLOSERS = '.,;:?!…)"”» \u00a0\u202f'
_CLAUSE_MARKS = tuple(",;:–—…?!)”»")

_CUE = 5.0
_LINE = 2.0
_EMPTY_LINE = 9.0
_CUE_BREAK_WEIGHT = 2.0
"""A break between cues costs this many times its cost between lines, on top of that cost."""
_SENTENCE_IN_LINE = 7.0
_TURN_IN_CUE = 6.0
_TOO_SHORT = 14.0
_PER_SECOND_MISSING = 4.0
_PER_SECOND_SILENT = 12.0
_UNNOTICED_PAUSE_MS = 800

Lines = list[Sequence[TimedWord]]


_Candidate = tuple[float, tuple[int, ...]]
"""One way to set the words up to some point: its cost, and where its last cue begins and each line ends."""


class LineBreaker:
    """Finds the best lines and cues for each prefix of the words. `following` is the word after them."""

    def __init__(
        self, words: Sequence[TimedWord], following: TimedWord | None, profile: CaptionProfile
    ) -> None:
        self._words, self._profile = words, profile
        self._next = [*words[1:], following]
        self._breaks = break_costs(words, following)
        self._lines = [list(self._lines_from(start)) for start in range(len(words))]
        # Running totals, so that the cost of a cue takes no walk over its words.
        self._letters = [0, *accumulate(len(word.text) + 1 for word in words)]
        partings = [0.0, *accumulate(map(_parting_cost, words, words[1:]))]
        self._best: dict[int, _Candidate] = {0: (0.0, ())}
        for start in range(len(words)):
            so_far = self._best[start][0] + _CUE - partings[start]
            for end, (cost, edges) in self._cues_from(start).items():
                cost += so_far + partings[end - 1] + _CUE_BREAK_WEIGHT * self._breaks[end - 1]
                best = self._best.get(end, (math.inf, ()))
                if cost <= best[0]:  # most are out of the running whatever their haste
                    self._best[end] = min(best, (cost + self._haste_cost(start, end), edges))

    def cost(self, count: int) -> float:
        """The cost of the best lines and cues for the first `count` words."""
        return self._best[count][0]

    def cues(self, count: int) -> list[Lines]:
        cues: list[Lines] = []
        while count:
            edges = self._best[count][1]
            cues.append([self._words[start:end] for start, end in pairwise(edges)])
            count = edges[0]
        return cues[::-1]

    def _lines_from(self, start: int) -> Iterator[tuple[int, float]]:
        """The end and cost of each line that fits. One word always does, since a word is never broken."""
        longest = self._profile.line_length
        length, inside = 0, 0.0
        for at in range(start, len(self._words)):
            word = self._words[at]
            length += len(word.labelled(self._profile.speaker_mark))
            if at > start and (length > longest or word.turn or word.named):
                return
            yield at + 1, _LINE + _EMPTY_LINE * max(0, 1 - length / longest) ** 2 + inside + self._breaks[at]
            length += not word.join
            inside += _SENTENCE_IN_LINE * word.sentence_end

    def _cues_from(self, start: int) -> dict[int, _Candidate]:
        """The best lines for each cue that could begin there, by where the cue ends."""
        words, latest = self._words, self._words[start].start + self._profile.max_duration_ms
        best: dict[int, _Candidate] = {}
        shorter: dict[int, _Candidate] = {start: (0.0, (start,))}
        for _ in range(self._profile.lines):
            longer: dict[int, _Candidate] = {}
            for at, (so_far, edges) in shorter.items():
                for end, cost in self._lines[at] if at < len(words) else ():
                    if end > start + 1 and words[end - 1].end > latest:
                        break
                    if end not in longer or so_far + cost < longer[end][0]:
                        longer[end] = so_far + cost, (*edges, end)
            best |= {end: lines for end, lines in longer.items() if end not in best or lines < best[end]}
            shorter = longer
        return best

    def _haste_cost(self, start: int, end: int) -> float:
        """What a cue pays for being on screen too briefly."""
        following, profile = self._next[end - 1], self._profile
        if following is None:
            return 0.0
        room = following.start - self._words[start].start - profile.gap_ms
        needed = profile.reading_ms(end - start, self._letters[end] - self._letters[start])
        return (
            _TOO_SHORT * (room < profile.min_duration_ms) + _PER_SECOND_MISSING * max(0, needed - room) / 1000
        )


def _parting_cost(before: TimedWord, word: TimedWord) -> float:
    """How much it hurts to keep two words in one cue."""
    silent_ms = max(0, word.start - before.end - _UNNOTICED_PAUSE_MS)
    return _PER_SECOND_SILENT * silent_ms / 1000 + _TURN_IN_CUE * word.turn


def break_costs(words: Sequence[TimedWord], following: TimedWord | None) -> list[float]:
    """How much it hurts to break after each word. `following` is None if it has not been heard yet."""
    return list(map(_break_cost, [None, *words], words, [*words[1:], following]))


def _break_cost(previous: TimedWord | None, word: TimedWord, following: TimedWord | None) -> float:
    if following and following.turn:
        return 0.0
    if following and following.closes_song:
        return _NEVER
    if word.join:
        return _NEVER / 2
    if word.sentence_end:
        return 0.0
    if following and _is_lone_mark(following):
        return _AT_CLAUSE if following.text.startswith(NOTE_SIGNS) else _NEVER
    if word.text.endswith(_CLAUSE_MARKS):
        return _AT_CLAUSE
    grammar, key = conventions(word.language), _key(word.text)
    if key in grammar.articles or _is_lone_mark(word):
        return _NEVER
    after = _key(following.text) if following else None
    is_close = not following or following.start - word.end <= _LONGEST_PAUSE_IN_NUMBER_MS
    if is_close and _is_inside_number(_key(previous.text) if previous else "", key, after, word.language):
        return SPLITS_UNIT
    is_title = key.rstrip(".") in grammar.titles
    if (
        is_title
        or key in grammar.conjunctions
        or key in grammar.prepositions
        or key in grammar.function_words
    ):
        return _SPLITS_PHRASE
    if following is None:
        return _PLAIN
    if following.start - word.end >= _PAUSE_MS:
        return _AT_PAUSE
    if after in grammar.conjunctions:
        return _BEFORE_CONJUNCTION
    if after in grammar.prepositions:
        return _BEFORE_PREPOSITION
    is_name = word.text[0].isupper() and following.text[:1].isupper()
    return _SPLITS_PHRASE if is_name or word.text[-1].isdigit() else _PLAIN


@lru_cache(maxsize=4096)  # the same words are weighed again for as long as they wait for their cue
def _is_inside_number(before: str, key: str, after: str | None, language: str) -> bool:
    if after is None:
        return is_number(key, vocabulary_of(language))
    if continues_number(key, after := after.rstrip(_CLOSERS), language):
        return True
    # The `and` of `two hundred and fifty` is known only by the words on both sides of it.
    return (
        bool(before) and is_number(after, vocabulary_of(language)) and continues_number(before, key, language)
    )


def _key(text: str) -> str:
    return text.lstrip(_OPENERS).lower().replace("’", "'")


def _is_lone_mark(word: TimedWord) -> bool:
    return not any(map(str.isalnum, word.text))
