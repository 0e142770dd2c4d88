"""The report's plots, as SVG. No text of the user's is drawn in them."""

import base64
import io
from collections.abc import Sequence
from itertools import cycle

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from virgule.wire import Json

_COLOURS = ("#1b5e9e", "#b45309")


def sweep_plot(points: Sequence[Json]) -> str:
    """`offline` waits far longer than any live setting, so it is a line to aim at and not a point."""
    figure, axes = _axes()
    *live, offline = points
    key, unit = ("delay_s", "seconds") if all(it["delay_s"] for it in live) else ("delay_words", "words")
    for point, marker in zip(live, cycle("v^sDo"), strict=False):
        axes.plot(
            point[key]["mean"], point["f1"], marker, markersize=9, color=_COLOURS[0], label=point["options"]
        )
    axes.axhline(offline["f1"], linestyle="--", color=_COLOURS[1], label=offline["options"])
    figure.legend(loc="outside right upper", frameon=False)
    axes.margins(0.1, 0.2)
    axes.set_xlim(left=0)
    axes.set(xlabel=f"Mean commit delay, {unit}", ylabel="F1")
    return _data_url(figure)


def calibration_plot(calibrations: Sequence[tuple[str, Json]]) -> str:
    figure, axes = _axes()
    axes.plot([0, 1], [0, 1], linestyle="--", color="#888", label="Ideal")
    for (role, calibration), colour in zip(calibrations, _COLOURS, strict=False):
        scores, right = ([it[name] for it in calibration["bins"]] for name in ("score", "right"))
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
    with mpl.rc_context({"svg.hashsalt": "virgule"}):  # so that the same figures give the same page
        figure.savefig(image, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"
