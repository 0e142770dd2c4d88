"""The pending words as they are shown. Most hypotheses change only the last few, so the rest are kept."""

from collections.abc import Sequence
from itertools import compress, count
from operator import ne

from virgule.core.config import StreamConfig
from virgule.core.typesetting import SIGHT_WORDS, SentenceState, Typesetter
from virgule.core.words import PendingWord
from virgule.messages import RestoredWord


class Preview:
    """Only a cache: a new one gives the same words."""

    def __init__(self) -> None:
        self._basis: tuple[StreamConfig, str, SentenceState] | None = None
        self._givens: list[object] = []
        self._words: list[RestoredWord] = []
        self._pens: list[SentenceState] = []
        """As it stood after each word."""

    def of(
        self, pending: Sequence[PendingWord], pen: SentenceState, setup: StreamConfig, language: str
    ) -> list[RestoredWord]:
        # A source is told by its identity, since equal ones may be written differently, as 1 and 1.0 are.
        givens: list[object] = [(id(word.source), word.token, word.kind, word.shown) for word in pending]
        if self._basis != (setup, language, pen):
            self._basis, kept = (setup, language, pen.copy()), 0
        elif givens == self._givens:
            return list(self._words)
        else:
            kept = Typesetter.first_to_see(_shared(givens, self._givens), pending, setup.settings)

        self._givens = givens
        del self._words[kept:], self._pens[kept:]
        pen = (self._pens[-1] if kept else pen).copy()
        typesetter = Typesetter(pen, setup, language)
        for at, word in enumerate(pending[kept:], kept):
            self._words.append(typesetter.write(word, word.shown, pending[at + 1 : at + 1 + SIGHT_WORDS]))
            self._pens.append(pen.copy())
        return list(self._words)


def _shared(new: Sequence[object], old: Sequence[object]) -> int:
    """How many items the two start with in common."""
    return next(compress(count(), map(ne, new, old)), min(len(new), len(old)))
