"""Scores as people and programs read them: rows of text for the terminal and the report, and JSON."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import is_dataclass
from pathlib import Path
from typing import Any, NamedTuple

from virgule.errors import quoted
from virgule.scoring.agreement import Agreement, Kappas
from virgule.scoring.bootstrap import Interval
from virgule.scoring.evaluation import Evaluation, SystemScores
from virgule.scoring.metrics import MARKS, Detection
from virgule.scoring.transcripts import SystemOutput

_NAME_CHARACTERS = 20

# Each measure's name, its place in `SystemScores`, its decimals, and whether the terminal shows it.
_MEASURES = (
    ("Words scored", "accuracy.words", 0, True),
    ("Of those, the same as the reference's, %", "accuracy.same_words", 1, False),
    ("Words in the references", "accuracy.reference_words", 0, True),
    ("Cohen's kappa", "accuracy.kappa", 3, True),
    ("Slot error rate", "accuracy.slot_error_rate", 1, True),
    ("Case F1", "accuracy.case_f1", 1, True),
    ("Question marks that have their ¿, %", "opened_questions", 1, True),
    ("Exact-label F1", "accuracy.exact_f1", 1, False),
    ("Mean Ruzicka similarity", "accuracy.ruzicka", 3, False),
    ("12-class macro F1", "accuracy.macro_f1", 1, False),
    ("12-class weighted F1", "accuracy.weighted_f1", 1, False),
    *(
        (f"Commit delay in {unit}, {statistic}", f"live.{delay}.{statistic}", 2, statistic != "p50")
        for unit, delay in (("words", "delay_words"), ("seconds", "delay_s"))
        for statistic in ("mean", "p50", "p95")
    ),
    ("Rewrites per word", "live.rewrites_per_word", 3, True),
    ("Normalised erasure", "live.normalised_erasure", 3, False),
    ("Late revisions", "live.late_revisions", 0, False),
    ("Calibration error", "calibration.error", 1, False),
)
_SWEPT = {"accuracy.f1": 1, "live.delay_words.mean": 2, "live.delay_s.mean": 2, "live.rewrites_per_word": 3}
"""The measures in a sweep's table, with their decimals."""


class Table(NamedTuple):
    """Rows of text. The title heads the first column, which names the rows."""

    title: str
    head: Sequence[str]
    rows: Sequence[Sequence[str]]

    def text(self) -> str:
        lines = [[printable(cell) for cell in row] for row in ([self.title, *self.head], *self.rows)]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        return "\n".join(
            "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]).rstrip()
            for name, *cells in lines
        )


def printable(text: str) -> str:
    """Escape control characters, since names and words from users' files must not steer a terminal."""
    return "".join(sign if sign.isprintable() or sign == "\xa0" else ascii(sign)[1:-1] for sign in text)


def number(value: float | None, places: int = 1, sign: str = "") -> str:
    return "–" if value is None else f"{value:{sign},.{places}f}"


def interval(ends: Interval | None, sign: str = "") -> str:
    return " to ".join(number(end, sign=sign) for end in ends) if ends else "–"


def plain_json(scores: Any) -> Any:
    """Turn records into JSON objects, and round their numbers, where more digits would only be noise."""
    if is_dataclass(scores):
        return plain_json(vars(scores))
    if isinstance(scores, Mapping):
        return {name: plain_json(value) for name, value in scores.items()}
    if isinstance(scores, list | tuple):
        return [plain_json(value) for value in scores]
    return round(scores, 4) if isinstance(scores, float) else scores


def warnings(result: Evaluation | Agreement) -> Iterator[str]:
    yield from result.notices
    for left in result.unscored:
        yield f"{quoted(left.stream)} in {left.file} is left out: {left.reason}"
    if isinstance(result, Evaluation):
        outcome = "which are left out of both scores" if result.baseline else "which are not scored"
        for stretch in result.missing:
            words = f"words {stretch.first_word:,} to {stretch.last_word:,} of {quoted(stretch.reference)}"
            yield f"{stretch.file} lacks {words}, {outcome}: {stretch.text}"


def short_names(evaluation: Evaluation) -> list[str]:
    """Name the system and any baseline in a few words, with the model and preset where those are known.

    Long paths keep only the parts in which they differ. If that still does not tell them apart, they are
    called `output` and `baseline`.
    """
    outputs = [system.output for system in evaluation.systems]
    names = [output.name for output in outputs]
    if max(map(len, names)) > _NAME_CHARACTERS:
        parts = [re.findall(r"[^\W_]+", name) for name in names]
        shared = set(parts[0]).intersection(parts[-1])
        own_parts = ("-".join(part for part in own if shared and part not in shared) for own in parts)
        names = [_shortened(own or Path(name).name) for name, own in zip(names, own_parts, strict=True)]
    if len(set(names)) < len(names):
        names = ["output", "baseline"]
    return [name + _made_by(output) for name, output in zip(names, outputs, strict=True)]


def _shortened(name: str) -> str:
    half = _NAME_CHARACTERS // 2
    return name if len(name) <= _NAME_CHARACTERS else f"{name[: half - 1]}…{name[-half:]}"


def _made_by(output: SystemOutput) -> str:
    setups = output.about.get("setups", {})
    made = dict.fromkeys(
        f"{setups[config]['model']}, {setups[config]['preset']}" if config in setups else _shortened(config)
        for config in output.about.get("configs", ())
    )
    return f" ({'; '.join(list(made)[:2])}{'; …' * (len(made) > 2)})" if made else ""


def marks_table(system: SystemScores, title: str) -> Table:
    def row(name: str, found: Detection, ends: str) -> list[str]:
        return [name, *map(number, (found.precision, found.recall, found.f1)), ends, number(found.support, 0)]

    rows = [
        row(_title(name), system.accuracy.of_mark(name), interval(system.intervals[name]))
        for name in (*MARKS, "f1")
    ]
    rows += [row("Overall, lenient", system.lenient, "")] if system.lenient else []
    return Table(title, ["Precision", "Recall", "F1", "95% interval", "Marks"], rows)


def gains_table(evaluation: Evaluation) -> Table:
    rows = []
    for name in (*MARKS, "f1"):
        scores = (number(system.accuracy.of_mark(name).f1) for system in evaluation.systems)
        gain = evaluation.gains[name]
        rows.append([_title(name), *scores, number(gain.gain, sign="+"), interval(gain.interval, "+")])
    return Table("F1", [*short_names(evaluation), "Gain", "95% interval"], rows)


def verdict(evaluation: Evaluation) -> tuple[str, str]:
    """Say in a few words how the system compares with the baseline, and then give the evidence."""
    gain, ends = evaluation.gains["f1"].gain, evaluation.gains["f1"].interval
    points, (system, baseline) = f"{number(gain, sign='+')} F1", short_names(evaluation)
    spread = f"a 95% interval of {interval(ends, '+')}" if ends else "too little speech for an interval"
    if ends and not ends[0] <= 0 <= ends[1]:
        return points, f"for {system} over {baseline}, with {spread}."
    return "There is no clear difference", f"between {system} and {baseline}: {points}, with {spread}."


def measures_table(evaluation: Evaluation, *, short: bool = False) -> Table:
    rows = []
    for name, path, places, is_main in _MEASURES:
        values = [_within(system, path) for system in evaluation.systems]
        if (is_main or not short) and any(value is not None for value in values):
            rows.append([name, *(number(value, places) for value in values)])
    return Table("Measure", short_names(evaluation), rows)


def sweep_table(systems: Sequence[SystemScores]) -> Table:
    """A row for each commit setting of a sweep."""
    rows = [
        [system.output.name, *(number(_within(system, path), places) for path, places in _SWEPT.items())]
        for system in systems
    ]
    return Table("Setting", ["F1", "Delay, words", "Delay, s", "Rewrites per word"], rows)


def agreement_tables(agreement: Agreement) -> list[Table]:
    def row(name: str, own: Kappas) -> list[str]:
        kappas = (*own.kappa_by_mark.values(), own.kappa, own.kappa_any_mark)
        return [name, number(own.words, 0), *(number(kappa, 3) for kappa in kappas), number(own.f1)]

    pairs = [(" and ".join(files), kappas) for files, kappas in agreement.pairs if len(agreement.pairs) > 1]
    groups = [row(*group) for group in [("All", agreement.overall), *agreement.genres.items(), *pairs]]
    kinds = [
        [" or ".join(kind.marks), number(kind.count, 0), number(kind.share)]
        for kind in agreement.disagreements
    ]
    tables = [
        Table("Kappa", ["Words", *map(_title, MARKS), "Overall", "Any or none", "F1"], groups),
        Table("Disagreement", ["Places", "%"], kinds),
    ]
    for side, title in (("before", "Word before"), ("after", "Word after"), ("across", "Words around")):
        rows = [
            [own.words, str(own.count), str(own.of), number(own.rate)] for own in agreement.contexts[side]
        ]
        tables += [Table(title, ["Disputed", "Of", "%"], rows)] if rows else []
    return tables


def _title(name: str) -> str:
    return "Overall" if name == "f1" else name.capitalize()


def _within(scores: Any, path: str) -> Any:
    for name in path.split("."):
        scores = scores and getattr(scores, name)
    return scores
