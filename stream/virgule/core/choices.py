"""From the model's scores to each word's likeliest label and case, for all the words of a round at once."""

from collections.abc import Generator, Sequence
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from virgule.core.model import GateRequest, Model, ScoreRequest, Scores
from virgule.text.casing import Case
from virgule.text.labels import BASIC_LABELS, Label, Mark

MARK_WEIGHTS = (1.0, 1.3, 1.3, 1.6)
"""For each `Mark`. A missed mark costs a reader more than the likeliest class allows for."""

COMMA_WEIGHT_BEFORE_SILENCE = 0.125
"""The weight of a comma against a sentence end, for a word that must have one or the other."""

QUESTION_WEIGHT_IN_ANSWER = 0.01
"""The weight of a question mark on a reply of a word or two, which the model hears as more question."""

_CASES = tuple(Case)


class Choice(Struct, gc=False):
    """What one word's scores favour."""

    label: Label
    label_chance: float
    mark_certainty: float
    """The weighted share of the label's class, so that `.` and `.”` do not split the vote against no mark."""
    case: Case
    case_certainty: float
    score: float
    """The probability of that label and that case together, rounded."""
    mark_chance: float
    """The probability of any mark."""
    end_chance: float


class Reading(Struct, gc=False):
    """A model's answer to one request: a row of scores and a choice for each word."""

    scores: Scores
    choices: list[Choice]
    is_gated: bool = False
    """It is the gate's, and not the encoder's."""


Result = TypeVar("Result")
Requests = Generator[ScoreRequest | GateRequest, Reading, Result]
"""Work that needs a model: it yields requests, is sent their answers, and at last returns its result."""


class LabelSet:
    """A model's labels, grouped by their `Mark`."""

    def __init__(self, labels: Sequence[Label]) -> None:
        self.labels = [*BASIC_LABELS, *labels[len(BASIC_LABELS) :]]
        self.cases = slice(len(self.labels), len(self.labels) + len(Case))
        """The columns of a row of scores that are for cases. Any after them are for openers."""
        self._members = np.array([[label.mark is mark for label in self.labels] for mark in Mark])
        self._ends = np.array([label.ends_sentence for label in self.labels], float)
        self._marks = np.maximum(self._ends, COMMA_WEIGHT_BEFORE_SILENCE * ~self._members[Mark.NONE])
        self._sums = np.vstack([self._members * np.array(MARK_WEIGHTS)[:, None], self._ends]).T.copy()

    def choose(self, scores: NDArray[Any]) -> list[Choice]:
        """Each row is taken by itself, so that no choice depends on the rest of the round."""
        rows = np.arange(len(scores))
        chances, cases = scores[:, : self.cases.start].astype(float), scores[:, self.cases]
        sums = (chances[:, None] @ self._sums)[:, 0]
        totals = sums[:, : len(Mark)]
        mark = totals.argmax(axis=1)
        label, case = np.where(self._members[mark], chances, -1).argmax(axis=1), cases.argmax(axis=1)
        label_chance, case_certainty = chances[rows, label], np.minimum(cases[rows, case], 1)
        return list(
            map(
                Choice,
                map(self.labels.__getitem__, label.tolist()),
                label_chance.tolist(),
                (totals[rows, mark] / np.maximum(totals.sum(axis=1), 1e-300)).tolist(),
                map(_CASES.__getitem__, case.tolist()),
                case_certainty.tolist(),
                (np.rint(label_chance * case_certainty * 1000) / 1000).tolist(),
                (1 - totals[:, Mark.NONE]).tolist(),
                sums[:, -1].tolist(),
            )
        )

    def choose_mark(self, row: NDArray[Any], *, ends_sentence: bool, is_answer: bool = False) -> Choice:
        """The choice for a word that must have a mark. A short answer seldom ends in a question mark."""
        weights = self._ends if ends_sentence else self._marks
        if is_answer:
            weights = weights * np.where(self._members[Mark.QUESTION], QUESTION_WEIGHT_IN_ANSWER, 1)
        weighted = row.astype(float)
        weighted[: len(weights)] *= weights
        weighted[Mark.PERIOD] += 1e-9  # the basic labels come first, in the order of `Mark`
        [choice] = self.choose(weighted[None])
        choice.label_chance = self.chance_of(choice.label, row)
        choice.score = round(choice.label_chance * choice.case_certainty, 3)
        return choice

    def in_question(self, scores: Scores) -> NDArray[Any]:
        """The scores with a period's given to the question mark, as which it is written after a `¿`."""
        pooled, periods = scores.astype(float), np.flatnonzero(self._members[Mark.PERIOD])
        pooled[:, Mark.QUESTION] += pooled[:, periods].sum(axis=1)
        pooled[:, periods] = 0
        return pooled

    def chance_of(self, label: Label, row: NDArray[Any]) -> float:
        return float(row[self.labels.index(label)]) if label in self.labels else 0.0


_LABEL_SETS: WeakKeyDictionary[Model, LabelSet] = WeakKeyDictionary()


def label_set_of(model: Model) -> LabelSet:
    return _LABEL_SETS.get(model) or _LABEL_SETS.setdefault(model, LabelSet(model.labels))
