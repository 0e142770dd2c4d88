"""A gate's training words, as arrays. They are drawn and changed just as the encoder's are."""

from dataclasses import dataclass
from random import Random
from typing import Self

import numpy as np
from numpy.typing import NDArray

from virgule.features.gate import WORDS_AFTER, WORDS_BEFORE, Outcome
from virgule.features.timing import SILENCE_EDGES_S, timing_between, timing_of_newest
from virgule.text.labels import BASIC_LABELS, Mark
from virgule.text.words import spoken_form
from virgule_training.data.labelling import LabelledWord
from virgule_training.fit.examples import right_cases
from virgule_training.fit.sampling import Sampler

_WINDOW_TOKENS = 48
_BLANK = (0, 0, 0, 0, 0, 0)
_OUTCOMES = {BASIC_LABELS[Mark.NONE]: Outcome.NO_MARK, BASIC_LABELS[Mark.COMMA]: Outcome.COMMA}


@dataclass(frozen=True)
class GateWords:
    """Excerpts laid end to end, with enough blanks between them that none is read with another."""

    texts: list[str]
    """Each different word, in its spoken form. The first is the blank."""
    languages: list[str]
    text: NDArray[np.int32]
    """For each word, its place in `texts`."""
    language: NDArray[np.int32]
    timing: NDArray[np.int32]
    newest_timing: NDArray[np.int32]
    """The word's timing feature at some moment before the next word was heard."""
    outcome: NDArray[np.int32]
    cases: NDArray[np.int32]
    """A bit for each `Case` that would spell the word right."""

    @classmethod
    def draw(cls, sampler: Sampler, count: int, random: Random) -> Self:
        texts, languages, blocks = {"": 0}, dict[str, int](), []
        while count > 0:
            excerpt = sampler.draw(random, _WINDOW_TOKENS)[0]  # the others are earlier parts of the same
            language = languages.setdefault(excerpt.language, len(languages))
            rows = [_BLANK] * max(WORDS_BEFORE, WORDS_AFTER)
            for word, following in zip(excerpt.words, excerpt.words[1:], strict=False):
                text = spoken_form(word.written)
                rows.append(
                    (
                        texts.setdefault(text, len(texts)),
                        language,
                        timing_between(text, word, following),
                        timing_of_newest(text, word, _some_silence_s(word, following, random)),
                        _outcome(word),
                        sum(right << case for case, right in enumerate(right_cases(word, excerpt.language))),
                    )
                )
            blocks.append(np.array(rows, np.int32))
            count -= len(excerpt.words)
        blocks.append(np.array([_BLANK] * WORDS_AFTER, np.int32))
        return cls(list(texts), list(languages), *np.concatenate(blocks).T.copy())


def _some_silence_s(word: LabelledWord, following: LabelledWord, random: Random) -> float:
    """One of the steps of silence that a stream would have passed through while it waited for `following`."""
    wait_s = 0.0 if word.end is None or following.end is None else following.end - word.end
    if wait_s <= SILENCE_EDGES_S[0]:
        return 0.0
    return random.choice([0.0, *(edge_s for edge_s in SILENCE_EDGES_S if edge_s < wait_s)])


def _outcome(word: LabelledWord) -> Outcome:
    if word.opener:
        return Outcome.OTHER
    return Outcome.SENTENCE_END if word.label.ends_sentence else _OUTCOMES.get(word.label, Outcome.OTHER)
