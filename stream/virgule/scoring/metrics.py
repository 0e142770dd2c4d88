"""The measures of accuracy, for `virgule evaluate`, replay, the benchmarks and training alike.

Each is worked out from counts of (reference, predicted) pairs, so counts can be pooled first. Kappa and the
Ruzicka similarity are at most 1, and all others are percentages. With nothing to measure, a measure is None.
The fields of the records here are the names in the JSON that `virgule evaluate` prints.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, is_dataclass
from statistics import fmean
from typing import Any, Self, TypeVar, cast

from virgule.text.labels import Mark

Class = TypeVar("Class", bound=Hashable)
Confusion = Mapping[tuple[Class, Class], int]
"""How often each (reference, predicted) pair occurred. A class that is false, such as "", is no mark."""

MARKS = {"comma": Mark.COMMA, "period": Mark.PERIOD, "question": Mark.QUESTION}


@dataclass(frozen=True)
class Detection:
    """How well the marks, capitals or other classes of a reference were found."""

    f1: float | None
    precision: float | None
    recall: float | None
    support: int
    """How many of them the reference has."""


@dataclass(frozen=True)
class MarkScores(Detection):
    """The scores on commas, periods and question marks: together, and in `marks` each by its name."""

    kappa: float | None
    slot_error_rate: float | None
    marks: Mapping[str, Detection]

    @classmethod
    def of(cls, confusion: Confusion[Mark], **others: Any) -> Self:
        """Score the marks. `others` are the fields that a subclass adds."""
        return cls(
            **vars(detection(confusion)),
            kappa=kappa(confusion),
            slot_error_rate=slot_error_rate(confusion),
            marks={name: detection(confusion, mark.__eq__) for name, mark in MARKS.items()},
            **others,
        )

    def of_mark(self, name: str) -> Detection:
        """One mark's scores, or for the name `f1` those of all three together."""
        return self.marks.get(name, self)


def detection(confusion: Confusion[Class], counts: Callable[[Class], bool] = bool) -> Detection:
    """Precision, recall and F1, micro-averaged over the classes for which `counts` is true."""
    hits = support = found = 0
    for (reference, predicted), times in confusion.items():
        hits += times * (reference == predicted and counts(reference))
        support += times * counts(reference)
        found += times * counts(predicted)
    return Detection(
        percent(2 * hits, support + found), percent(hits, found), percent(hits, support), support
    )


def slot_error_rate(confusion: Confusion[Class]) -> float | None:
    """Marks missed, added or swapped, for each hundred in the reference. It can pass 100."""
    errors = sum(times for (reference, predicted), times in confusion.items() if reference != predicted)
    return percent(errors, detection(confusion).support)


def kappa(confusion: Confusion[Class], view: Callable[[Class], Hashable] = lambda same: same) -> float | None:
    """Cohen's kappa, between the classes as `view` merges them."""
    left, right, agreed = Counter[Hashable](), Counter[Hashable](), 0
    for (reference, predicted), times in confusion.items():
        left[view(reference)] += times
        right[view(predicted)] += times
        agreed += times * (view(reference) == view(predicted))
    total, chance = left.total(), sum(times * right[merged] for merged, times in left.items())
    return (agreed * total - chance) / (total**2 - chance) if total**2 != chance else None


def ruzicka(confusion: Confusion[str]) -> float | None:
    """The mean share of characters that two runs of marks have in common, wherever the reference has any.

    So `.` in place of `.”` earns a half. Papers give this in percent, as mRS.
    """
    similarities, weights = [], []
    for runs, times in confusion.items():
        reference, predicted = (Counter(run.replace(" ", "")) for run in runs)
        if reference:
            similarities.append((reference & predicted).total() / (reference | predicted).total())
            weights.append(times)
    return fmean(similarities, weights) if weights else None


def class_f1(confusion: Confusion[Class]) -> tuple[float | None, float | None]:
    """The mean F1 of the classes that occur on either side: plain, and weighted by support."""
    occurring = {name for pair in confusion for name in pair}
    if not (each := [detection(confusion, name.__eq__) for name in occurring]):
        return None, None
    scores = [found.f1 or 0.0 for found in each]
    return fmean(scores), fmean(scores, [found.support for found in each])


def percent(part: float, whole: float) -> float | None:
    return 100 * part / whole if whole else None


Scored = TypeVar("Scored")


def mean_scores(each: Iterable[Scored]) -> Scored:
    """Average numbers, or records or mappings of one shape field by field. A None is left out."""
    values: Sequence[Any] = list(each)
    mean = first = values[0]
    if is_dataclass(first) and not isinstance(first, type):
        mean = type(first)(**mean_scores(map(vars, values)))
    elif isinstance(first, dict):
        mean = {name: mean_scores(value[name] for value in values) for name in first}
    elif known := [value for value in values if value is not None]:
        mean = fmean(known) if len(set(known)) > 1 else known[0]
    return cast(Scored, mean)
