"""An evaluation as one web page that needs no other file. This is the part that needs the `eval` extra."""

import base64
import io
import json
from collections.abc import Sequence
from importlib import resources
from itertools import cycle

import jinja2
import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from virgule.scoring import bootstrap, tables
from virgule.scoring.evaluation import CLASSES, Evaluation, SystemScores
from virgule.scoring.side_by_side import side_by_side
from virgule.wire import Json

_ROLES = ("Output", "Baseline")
_COLOURS = ("#1b5e9e", "#b45309")


def render(evaluation: Evaluation, sweep: Sequence[SystemScores], stamp: Json) -> str:
    """Make the page. `sweep` has a system for each commit setting, and `stamp` says what did the scoring."""
    systems = evaluation.systems
    made_from = stamp | {"references": [reference.about for reference in evaluation.references]}
    made_from |= {role.lower(): system.output.about for role, system in zip(_ROLES, systems, strict=False)}
    made_from |= {"bootstrap": bootstrap.SETTINGS}
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    template = resources.files(__package__).joinpath("report.html").read_text(encoding="utf-8")
    return environment.from_string(template).render(
        evaluation=evaluation,
        systems=list(zip(tables.short_names(evaluation), systems, strict=True)),
        tables=tables,
        sweep=sweep,
        sweep_plot=sweep and _sweep_plot(sweep),
        calibration_plot=any(system.calibration for system in systems) and _calibration_plot(systems),
        classes=CLASSES,
        sections=side_by_side(evaluation),
        made_from=json.dumps(tables.plain_json(made_from), indent=2, ensure_ascii=False),
    )


# The plots are SVG images, and no text of the user's is drawn in them.


def _sweep_plot(sweep: Sequence[SystemScores]) -> str:
    """`offline` waits far longer than any live setting, so it is a line to aim at and not a point."""
    figure, axes = _axes()
    *points, offline = sweep
    lives = [point.live for point in points if point.live]
    seconds = [live.delay_s.mean for live in lives if live.delay_s]
    delays = seconds or [live.delay_words.mean for live in lives]
    for point, delay, marker in zip(points, delays, cycle("v^sDo"), strict=False):
        f1 = point.accuracy.f1 or 0
        axes.plot(delay, f1, marker, markersize=9, color=_COLOURS[0], label=point.output.name)
    axes.axhline(offline.accuracy.f1 or 0, linestyle="--", color=_COLOURS[1], label=offline.output.name)
    figure.legend(loc="outside right upper", frameon=False)
    axes.margins(0.1, 0.2)
    axes.set_xlim(left=0)
    axes.set(xlabel=f"Mean commit delay, {'seconds' if seconds else 'words'}", ylabel="F1")
    return _data_url(figure)


def _calibration_plot(systems: Sequence[SystemScores]) -> str:
    figure, axes = _axes()
    axes.plot([0, 1], [0, 1], linestyle="--", color="#888", label="Ideal")
    for role, colour, system in zip(_ROLES, _COLOURS, systems, strict=False):
        if system.calibration:
            scores, right = zip(*((each.score, each.right) for each in system.calibration.bins), strict=True)
            axes.plot(scores, right, "o-", color=colour, label=role)
    axes.legend(frameon=False)
    axes.set(xlabel="Score", ylabel="Share with case and marks right")
    return _data_url(figure)


def _axes() -> tuple[Figure, Axes]:
    figure = Figure(figsize=(7.5, 3.6), layout="constrained")
    axes = figure.add_subplot()
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    return figure, axes


def _data_url(figure: Figure) -> str:
    image = io.BytesIO()
    with mpl.rc_context({"svg.hashsalt": "virgule"}):  # so that the same scores give the same page
        figure.savefig(image, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"
