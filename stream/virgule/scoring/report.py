"""An evaluation as one web page that needs no other file. This is the part that needs the `eval` extra."""

import json
from collections.abc import Iterator
from importlib import resources
from itertools import groupby
from typing import NamedTuple

import jinja2

from virgule.scoring import plots, tables
from virgule.scoring.evaluation import Evaluation
from virgule.scoring.pairing import Paired
from virgule.text.labels import Mark
from virgule.wire import Json

_PARAGRAPH_WORDS = 120


class _Piece(NamedTuple):
    kind: str
    """`mark`, `case`, `word` for one that the reference lacks, or empty where the two agree."""
    text: str
    wanted: str = ""


def render(evaluation: Evaluation) -> str:
    figures = evaluation.figures
    systems = tables.systems(figures)
    roles = ("Output", "Baseline")
    calibrations = [
        (role, it["calibration"]) for role, it in zip(roles, systems, strict=False) if it["calibration"]
    ]
    made_from = {name: figures[name] for name in ("virgule", "style", "references", "bootstrap")}
    made_from |= {role.lower(): it["source"] for role, it in zip(roles, systems, strict=False)}
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    template = resources.files(__package__).joinpath("report.html").read_text(encoding="utf-8")
    return environment.from_string(template).render(
        figures=figures,
        systems=list(zip(systems, evaluation.streams, strict=True)),
        tables=tables,
        sweep_plot=figures["sweep"] and plots.sweep_plot(figures["sweep"]["points"]),
        calibration_plot=calibrations and plots.calibration_plot(calibrations),
        confusion_rows=_confusion_rows,
        paragraphs=_paragraphs,
        made_from=json.dumps(tables.rounded(made_from), indent=2, ensure_ascii=False),
    )


def _confusion_rows(confusion: Json) -> Iterator[tuple[str, list[tuple[int, float]]]]:
    """Each count with its share of its row."""
    for name, counts in zip(confusion["classes"], confusion["counts"], strict=True):
        yield name, [(count, count / max(1, sum(counts))) for count in counts]


def _paragraphs(stream: Paired) -> Iterator[list[_Piece]]:
    """The part of the stream that its first reference covers."""
    match = stream.matches[0]
    wanted_at = {to: match.slots[at] for at, to in match.pairs}
    pieces: list[_Piece] = []
    for to in range(min(wanted_at), max(wanted_at) + 1):
        got, wanted = stream.slots[to], wanted_at.get(to)
        if wanted and wanted.mark is not got.mark:
            word = wanted.word if wanted.key == got.key and wanted.cased != got.cased else ""
            pieces.append(_Piece("mark", got.text, word + wanted.mark.written or "∅"))
        elif not wanted or wanted.key != got.key:
            pieces.append(_Piece("word", got.text))
        elif wanted.cased != got.cased:
            pieces.append(_Piece("case", got.text, wanted.word))
        else:
            pieces.append(_Piece("", got.text))
        if len(pieces) >= _PARAGRAPH_WORDS * (1 if got.mark >= Mark.PERIOD else 2):
            yield _merged(pieces)
            pieces = []
    if pieces:
        yield _merged(pieces)


def _merged(pieces: list[_Piece]) -> list[_Piece]:
    merged: list[_Piece] = []
    for kind, group in groupby(pieces, key=lambda it: it.kind):
        own = list(group)
        merged += own if kind in ("mark", "case") else [_Piece(kind, " ".join(it.text for it in own))]
    return merged
