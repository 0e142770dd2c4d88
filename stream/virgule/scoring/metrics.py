"""The measures of accuracy. Each is worked out from counts of (wanted, got), so counts can be pooled first.

F1, precision, recall and the rates are percentages. A measure with nothing to measure is None, never 0.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, TypeVar

from virgule.scoring.slots import Slot
from virgule.text.labels import Mark
from virgule.wire import Json

Class = TypeVar("Class", bound=Hashable)
Confusion = Mapping[tuple[Class, Class], int]
"""How often each (wanted, got) occurred. A class that is false, such as "", stands for no mark."""

MARKS = {"comma": Mark.COMMA, "period": Mark.PERIOD, "question": Mark.QUESTION}
CLASSES = tuple(mark + case for mark in ("", ",", ".", "?", "!", ":") for case in "lu")
"""Each of five marks or none, on a word that starts in lower or upper case."""


@dataclass(slots=True)
class Tally:
    marks: Counter[tuple[Mark, Mark]] = field(default_factory=Counter)
    exact: Counter[tuple[str, str]] = field(default_factory=Counter)
    cases: Counter[tuple[str, str]] = field(default_factory=Counter)
    classes: Counter[tuple[str, str]] = field(default_factory=Counter)

    def add(self, wanted: Slot, got: Slot) -> None:
        self.marks[wanted.mark, got.mark] += 1
        self.exact[wanted.marks, got.marks] += 1
        if wanted.key == got.key:  # the case of a misheard word is neither right nor wrong
            self.cases[wanted.cased, got.cased] += 1
            self.classes[_class_of(wanted), _class_of(got)] += 1

    def figures(self) -> Json:
        macro_f1, weighted_f1 = class_f1(self.classes)
        has_capitals = any(wanted for wanted, _ in self.cases)
        return mark_figures(self.marks) | {
            "exact_f1": detection(self.exact)["f1"],
            "ruzicka": ruzicka(self.exact),
            "case_f1": detection(self.cases)["f1"] if has_capitals else None,
            "macro_f1": macro_f1,
            "weighted_f1": weighted_f1,
        }


def mark_figures(marks: Confusion[Mark]) -> Json:
    return detection(marks) | {
        "kappa": kappa(marks),
        "slot_error_rate": slot_error_rate(marks),
        "marks": {name: detection(marks, mark.__eq__) for name, mark in MARKS.items()},
    }


def detection(confusion: Confusion[Class], counts: Callable[[Class], bool] = bool) -> Json:
    """Micro-averaged over the classes that count. `support` is how many of those the reference has."""
    hits = sum(times for (wanted, got), times in confusion.items() if wanted == got and counts(got))
    support = sum(times for (wanted, _), times in confusion.items() if counts(wanted))
    found = sum(times for (_, got), times in confusion.items() if counts(got))
    return {
        "f1": percent(2 * hits, support + found),
        "precision": percent(hits, found),
        "recall": percent(hits, support),
        "support": support,
    }


def slot_error_rate(confusion: Confusion[Class]) -> float | None:
    """Marks missed, added or swapped, for each hundred in the reference. It can pass 100."""
    errors = sum(times for (wanted, got), times in confusion.items() if wanted != got)
    return percent(errors, sum(times for (wanted, _), times in confusion.items() if wanted))


def kappa(confusion: Confusion[Class], view: Callable[[Class], Hashable] = lambda it: it) -> float | None:
    """Cohen's kappa, between the classes as `view` merges them."""
    left, right, agreed = Counter[Hashable](), Counter[Hashable](), 0
    for (wanted, got), times in confusion.items():
        left[view(wanted)] += times
        right[view(got)] += times
        agreed += times * (view(wanted) == view(got))
    total, chance = left.total(), sum(times * right[it] for it, times in left.items())
    return (agreed * total - chance) / (total**2 - chance) if total**2 != chance else None


def ruzicka(confusion: Confusion[str]) -> float | None:
    """From 0 to 1, how far two runs of marks hold the same characters, wherever the reference has any."""
    marked = [(Counter(wanted), Counter(got), times) for (wanted, got), times in confusion.items() if wanted]
    if not marked:
        return None
    similarities = [(wanted & got).total() / (wanted | got).total() for wanted, got, _ in marked]
    return fmean(similarities, [times for _, _, times in marked])


def class_f1(confusion: Confusion[str]) -> tuple[float | None, float | None]:
    """The mean F1 of the classes that occur on either side: plain, and weighted by support."""
    each = [detection(confusion, it.__eq__) for it in sorted({it for pair in confusion for it in pair})]
    if not each:
        return None, None
    scores = [it["f1"] for it in each]
    return fmean(scores), fmean(scores, [it["support"] for it in each])


def percent(part: float, whole: float) -> float | None:
    return 100 * part / whole if whole else None


def mean_figures(each: Sequence[Any]) -> Any:
    """The mean of several sets of figures of one shape, figure by figure."""
    if isinstance(each[0], dict):
        return {name: mean_figures([it[name] for it in each]) for name in each[0]}
    known = [it for it in each if it is not None]
    return fmean(known) if len(set(known)) > 1 else next(iter(known), None)


def _class_of(slot: Slot) -> str:
    mark = slot.mark.written
    if mark == "." and "!" in slot.marks:
        mark = "!"
    elif mark == "," and ":" in slot.marks:
        mark = ":"
    first_letter = next(filter(str.isalpha, slot.word), "")
    return mark + ("u" if first_letter.isupper() else "l")
