"""Figures as rows of text, for the terminal and the report alike."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from virgule.errors import quoted
from virgule.scoring.metrics import MARKS
from virgule.wire import Json

Row = Sequence[str]

# Each measure's name, its place in the figures, its decimals, and whether the terminal shows it.
_MEASURES = (
    ("Words scored", "words", 0, True),
    ("Of those, the same as the reference's, %", "same_words", 1, False),
    ("Words in the references", "reference_words", 0, True),
    ("Cohen's kappa", "kappa", 3, True),
    ("Slot error rate", "slot_error_rate", 1, True),
    ("Case F1", "case_f1", 1, True),
    ("Exact-label F1", "exact_f1", 1, False),
    ("Mean Ruzicka similarity", "ruzicka", 3, False),
    ("12-class macro F1", "macro_f1", 1, False),
    ("12-class weighted F1", "weighted_f1", 1, False),
    *(
        (f"Commit delay in {unit}, {it}", f"live.{key}.{it}", 2, it != "p50")
        for unit, key in (("words", "delay_words"), ("seconds", "delay_s"))
        for it in ("mean", "p50", "p95")
    ),
    ("Rewrites per word", "live.rewrites_per_word", 3, True),
    ("Normalised erasure", "live.normalised_erasure", 3, False),
    ("Late revisions", "live.late_revisions", 0, False),
    ("Calibration error", "calibration.error", 1, False),
)


class Table(NamedTuple):
    title: str
    head: Row
    rows: Sequence[Row]

    def text(self) -> str:
        lines = [[printable(cell) for cell in row] for row in ([self.title, *self.head], *self.rows)]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        return "\n".join(
            "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]).rstrip()
            for name, *cells in lines
        )


def printable(text: str) -> str:
    """Names and words come from users' files, and must not be able to steer a terminal."""
    return "".join(it if it.isprintable() or it == "\N{NO-BREAK SPACE}" else ascii(it)[1:-1] for it in text)


def number(value: float | None, places: int = 1, sign: str = "") -> str:
    return "–" if value is None else f"{value:{sign},.{places}f}"


def interval(ends: Sequence[float] | None, sign: str = "") -> str:
    return " to ".join(number(end, sign=sign) for end in ends) if ends else "–"


def rounded(figures: Any) -> Any:
    """For JSON, where more digits would only be noise."""
    if isinstance(figures, dict):
        return {name: rounded(it) for name, it in figures.items()}
    if isinstance(figures, list):
        return [rounded(it) for it in figures]
    return round(figures, 4) if isinstance(figures, float) else figures


def warnings(figures: Json) -> Iterator[str]:
    yield from figures["notices"]
    for it in figures["unscored"]:
        yield f"{quoted(it['stream'])} in {it['file']} is left out: {it['reason']}"


def systems(figures: Json) -> list[Json]:
    return [figures, figures["baseline"]] if "baseline" in figures else [figures]


def marks_table(figures: Json) -> Table:
    rows = []
    for name, own in [*figures["marks"].items(), ("f1", figures)]:
        scores = (number(own[it]) for it in ("precision", "recall", "f1"))
        rows.append([_name(name), *scores, interval(figures["intervals"][name]), number(own["support"], 0)])
    if lenient := figures.get("lenient"):
        scores = (number(lenient[it]) for it in ("precision", "recall", "f1"))
        rows.append(["Overall, lenient", *scores, "", number(lenient["support"], 0)])
    return Table(figures["name"], ["Precision", "Recall", "F1", "95% interval", "Marks"], rows)


def difference_table(figures: Json) -> Table:
    rows = []
    for name in (*MARKS, "f1"):
        scores = (number(it["marks"].get(name, it)["f1"]) for it in systems(figures))
        gain, ends = figures["difference"][name].values()
        rows.append([_name(name), *scores, number(gain, sign="+"), interval(ends, "+")])
    return Table("F1", [*(it["name"] for it in systems(figures)), "Gain", "95% interval"], rows)


def measures_table(figures: Json, *, short: bool = False) -> Table:
    rows = []
    for name, path, places, is_main in _MEASURES:
        values = [_within(it, path) for it in systems(figures)]
        if (is_main or not short) and any(it is not None for it in values):
            rows.append([name, *(number(it, places) for it in values)])
    return Table("Measure", [it["name"] for it in systems(figures)], rows)


def sweep_table(sweep: Json) -> Table:
    rows = [
        [
            it["options"],
            number(it["f1"]),
            number(it["delay_words"]["mean"], 2),
            number(_within(it, "delay_s.mean"), 2),
            number(it["rewrites_per_word"], 3),
        ]
        for it in sweep["points"]
    ]
    return Table("Setting", ["F1", "Delay, words", "Delay, s", "Rewrites per word"], rows)


def agreement_tables(figures: Json) -> list[Table]:
    def row(name: str, own: Json) -> Row:
        kappas = (*own["kappa_by_mark"].values(), own["kappa"], own["kappa_any_mark"])
        return [name, number(own["words"], 0), *(number(it, 3) for it in kappas), number(own["f1"])]

    pairs = [(" and ".join(it["files"]), it) for it in figures["pairs"] if len(figures["pairs"]) > 1]
    groups = [("All", figures), *figures["genres"].items(), *pairs]
    head = ["Words", *map(_name, MARKS), "Overall", "Any or none", "F1"]
    kinds = [
        [" or ".join(it["marks"]), number(it["count"], 0), number(it["share"])]
        for it in figures["disagreements"]
    ]
    tables = [
        Table("Kappa", head, [row(*it) for it in groups]),
        Table("Disagreement", ["Places", "%"], kinds),
    ]
    for side, title in (("before", "Word before"), ("after", "Word after"), ("across", "Words around")):
        rows = [
            [it["words"], str(it["count"]), str(it["of"]), number(it["rate"])]
            for it in figures["contexts"][side]
        ]
        tables += [Table(title, ["Disputed", "Of", "%"], rows)] if rows else []
    return tables


def _name(key: str) -> str:
    return "Overall" if key == "f1" else key.capitalize()


def _within(figures: Any, path: str) -> Any:
    for key in path.split("."):
        figures = figures and figures[key]
    return figures
