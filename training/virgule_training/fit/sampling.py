"""Drawing excerpts from the training sources, changed to look like what a live recogniser sends."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from random import Random
from typing import NamedTuple

from virgule.features.timing import SILENCE_EDGES_S
from virgule_training.augment.errors import ErrorModel, Lexicon, add_errors
from virgule_training.augment.numbers import spell_numbers
from virgule_training.augment.timing import Rhythm, drop_times, rediarise, retime
from virgule_training.data.labelling import LabelledWord
from virgule_training.data.mixture import Corpus
from virgule_training.data.recognised import RecognisedDocument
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
        self._weights = list(accumulate(corpus.source.weight for corpus in corpora))
        self._augment = recipe.augment
        self._ahead = recipe.teacher.lookahead_words if recipe.teacher else 0
        self._rhythms = [Rhythm(corpus, Random(recipe.seed)) for corpus in corpora if corpus.timed]
        self._recognisers: dict[ErrorModel, float] = {}
        self._lexicons: dict[str, Lexicon] = {}
        if self._augment.recogniser_errors:
            self._learn_errors(Random(recipe.seed))

    def _learn_errors(self, random: Random) -> None:
        for corpus in self._corpora:
            language = corpus.source.language
            recognised = (own for own in corpus.documents if isinstance(own, RecognisedDocument))
            if edits := [edit for document in recognised for edit in document.edits]:
                self._recognisers[ErrorModel(edits, language)] = corpus.source.weight
            if language not in self._lexicons:
                own = [other for other in self._corpora if other.source.language == language]
                self._lexicons[language] = Lexicon(own, random)

    def draw(self, random: Random, budget: int) -> list[Excerpt]:
        """Excerpts of one passage, each long enough, if its document is, for a window of `budget` tokens."""
        corpus = random.choices(self._corpora, cum_weights=self._weights)[0]
        count, stride, questions = self._augment.windows_per_passage, budget // 2, self._augment.questions
        # A question's passage gives one window, or a source's few questions would crowd out the rest of it.
        if question := random.random() < questions * count / (1 + questions * (count - 1)):
            count = 1
        length = budget + max(_SILENCE_SEARCH_WORDS, (count - 1) * stride)
        words = self._recognised(corpus, random, length, question=question)
        ends = range(max(1, len(words) - self._ahead), 0, -stride)[:count]
        cuts = [_cut(words[:end], random) for end in ends]
        used = words[min(start for start, _, _ in cuts) : max(end for _, end, _ in cuts) + self._ahead]
        rediarise(used, random)
        if random.random() < self._augment.untimed:
            drop_times(used)
        else:
            retime(used, random)
        return [
            Excerpt(words[start:end], corpus.source.language, silence_s, words[end : end + self._ahead])
            for start, end, silence_s in cuts
        ]

    def _recognised(
        self, corpus: Corpus, random: Random, length: int, *, question: bool
    ) -> list[LabelledWord]:
        language = corpus.source.language
        near = self._augment.sought_marks if question else ""
        words = corpus.passage(random, length, near=near, further=self._ahead)
        if not corpus.timed:
            drop_times(words)
            self._lend_times(words, language, random)
        if not corpus.source.turns:
            for word in words:
                word.speaker = None
        if random.random() < self._augment.spelled_numbers:
            words = spell_numbers(words, language)
        if corpus.source.words == "recognised":
            return words
        if self._recognisers and random.random() < self._augment.recogniser_errors:
            [recogniser] = random.choices([*self._recognisers], [*self._recognisers.values()])
            return recogniser.mishear(words, language, self._lexicons[language], random)
        if random.random() < 0.5:  # half of all speech is recognised cleanly, the rest twice as badly
            return add_errors(words, words, 2 * self._augment.word_errors, random)
        return words

    def _lend_times(self, words: Sequence[LabelledWord], language: str, random: Random) -> None:
        own = [rhythm for rhythm in self._rhythms if rhythm.language == language]
        if rhythms := own if own and random.random() < 0.6 else self._rhythms:
            random.choice(rhythms).lend(words, random)


def _cut(words: Sequence[LabelledWord], random: Random) -> tuple[int, int, float]:
    """Where an excerpt near the end of `words` starts and ends, and how long the silence after it is."""
    start, end, silence_s = 0, len(words), 0.0
    if random.random() < _SILENT_SHARE:
        end, silence_s = _find_silence(words, random)
    if random.random() < _OPENING_SHARE:  # the first words of a stream have no context
        start = max((at for at in range(end) if words[at].starts_sentence), default=0)
    return start, end, silence_s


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
