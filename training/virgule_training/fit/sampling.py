"""Drawing excerpts from the training sources, changed to look like what a live recogniser sends."""

from collections.abc import Sequence
from itertools import pairwise
from random import Random
from typing import NamedTuple

from virgule.features.timing import SILENCE_EDGES_S
from virgule_training.augment.timing import Rhythm, drop_times, rediarise, retime
from virgule_training.augment.words import add_errors, spell_numbers
from virgule_training.data.labelling import LabelledWord
from virgule_training.data.mixture import Corpus, choose
from virgule_training.recipe import Recipe

_SILENT_SHARE = 0.12
_OPENING_SHARE = 0.06
_SILENCE_SEARCH_WORDS = 40


class Excerpt(NamedTuple):
    """A moment in a stream."""

    words: Sequence[LabelledWord]
    language: str
    silence_s: float = 0.0
    """For how long nothing has followed the last of `words`."""
    future: Sequence[LabelledWord] = ()
    """What is said next. Only a teacher sees it."""


class Sampler:
    """The order in which this uses `random` decides every batch: a change to it alters resumed runs."""

    def __init__(self, corpora: Sequence[Corpus], recipe: Recipe) -> None:
        self._corpora = corpora
        self._augment = recipe.augment
        self._ahead = recipe.teacher.lookahead_words if recipe.teacher else 0
        self._rhythms = [Rhythm(corpus, Random(recipe.seed)) for corpus in corpora if corpus.timed]

    def draw(self, random: Random, budget: int) -> Excerpt:
        """An excerpt that is long enough, if its document is, to fill a window of `budget` tokens."""
        corpus = choose(self._corpora, random)
        words = self._recognised(corpus, random, budget + _SILENCE_SEARCH_WORDS)
        start, end, silence_s = 0, max(1, len(words) - self._ahead), 0.0
        if random.random() < _SILENT_SHARE:
            end, silence_s = _find_silence(words[:end], random)
        if random.random() < _OPENING_SHARE:  # the first words of a stream have no context
            start = max((at for at in range(end) if words[at].starts_sentence), default=0)
        words, seen = words[start : end + self._ahead], end - start
        rediarise(words, random)
        if random.random() < self._augment.untimed:
            drop_times(words)
        else:
            retime(words, random)
        return Excerpt(words[:seen], corpus.source.language, silence_s, words[seen:])

    def _recognised(self, corpus: Corpus, random: Random, length: int) -> list[LabelledWord]:
        language = corpus.source.language
        question = random.random() < self._augment.questions
        words = corpus.passage(random, length, question=question, further=self._ahead)
        if not corpus.timed:
            drop_times(words)
            self._lend_times(words, language, random)
        if not corpus.source.turns:
            for word in words:
                word.speaker = None
        if random.random() < self._augment.spelled_numbers:
            words = spell_numbers(words, language)
        if random.random() < 0.5:  # half of all speech is recognised cleanly, the rest twice as badly
            words = add_errors(words, words, 2 * self._augment.word_errors, random)
        return words

    def _lend_times(self, words: Sequence[LabelledWord], language: str, random: Random) -> None:
        own = [rhythm for rhythm in self._rhythms if rhythm.language == language]
        if rhythms := own if own and random.random() < 0.6 else self._rhythms:
            random.choice(rhythms).lend(words, random)


def _find_silence(words: Sequence[LabelledWord], random: Random) -> tuple[int, float]:
    """Where to end so that a recogniser would have reported nothing for a while, and for how long."""
    silence_s = random.choice(SILENCE_EDGES_S)
    waits = [
        at
        for at, (word, following) in enumerate(pairwise(words))
        if word.end is not None and following.end is not None and following.end - word.end > silence_s
    ]
    recent = [at for at in waits if at >= len(words) - _SILENCE_SEARCH_WORDS]
    return (random.choice(recent) + 1, silence_s) if recent else (len(words), 0.0)
