"""`virgule evaluate`"""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from virgule.cli.evaluation_options import (
    INPUT,
    check_distinct,
    json_option,
    print_json,
    progress,
    range_options,
    source_from,
    stamp,
    tell,
)
from virgule.cli.failure import reporting_errors
from virgule.cli.input_options import encoding_option
from virgule.cli.kafka_options import optional_cluster_options
from virgule.cli.options import FILE, RestoreOptions, restoring_options
from virgule.errors import SettingsError
from virgule.kafka.cluster import Cluster
from virgule.kafka.history import Range
from virgule.wire import Json

if TYPE_CHECKING:
    from virgule.scoring.evaluation import Evaluation
    from virgule.scoring.transcripts import SystemOutput

_REPORT_SWEEP_WORDS = 1000


class _ManyReferences(click.Command):
    """Lets `--reference a b` stand for `--reference a --reference b`, so that a shell pattern works."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        spread: list[str] = []
        for arg in args:
            follows_one = spread[-2:-1] == ["--reference"] and not arg.startswith("-")
            spread += ["--reference", arg] if follows_one else [arg]
        return super().parse_args(ctx, spread)


@click.command(cls=_ManyReferences)
@click.argument("file", metavar="[OUTPUT]", type=INPUT, required=False)
@reporting_errors
@click.option(
    "--reference",
    "reference_files",
    type=INPUT,
    multiple=True,
    required=True,
    metavar="FILE...",
    help="Text, the corpus format, SRT, WebVTT or Rev .nlp.",
)
@click.option("--baseline", "baseline_file", type=INPUT, help="A second system's output, to compare with.")
@click.option(
    "--replay", is_flag=True, help="Score the model on OUTPUT's words, with OUTPUT itself as the baseline."
)
@click.option("--fail-under", type=click.FloatRange(0, 100), metavar="F1", help="Exit with 1 if F1 is lower.")
@json_option
@click.option("--html", type=FILE, help="Write a report with plots and the marked transcript.")
@click.option(
    "--sweep",
    "sweep_words",
    type=click.IntRange(min=0),
    metavar="WORDS",
    help=f"Try six commit settings on so many words.  [default: {_REPORT_SWEEP_WORDS} with --html, else 0]",
)
@encoding_option
@range_options
@restoring_options("live")
@optional_cluster_options
def command(
    file: Path | None,
    reference_files: tuple[Path, ...],
    baseline_file: Path | None,
    replay: bool,
    fail_under: float | None,
    as_json: bool,
    html: Path | None,
    sweep_words: int | None,
    encoding: str | None,
    wanted: Range,
    restoring: RestoreOptions,
    cluster: Cluster | None,
) -> None:
    """Score OUTPUT, or with --broker what went on air, against references.

    OUTPUT is updates, a saved range, or any system's punctuated words. --style also rewrites the references
    in that style. The model's other options matter only to --replay and --sweep.
    """
    from virgule.replay.sweep import sweep
    from virgule.scoring import tables
    from virgule.scoring.evaluation import evaluate

    if not file and not cluster and len(reference_files) > 1:  # `--reference FILE OUTPUT`
        file, reference_files = reference_files[-1], reference_files[:-1]
    source, profiles = source_from(file, cluster, wanted, restoring, encoding), restoring.profiles
    check_distinct([html], [file, baseline_file, *reference_files])
    render = _renderer() if html else None
    sweep_words = _REPORT_SWEEP_WORDS * bool(html) if sweep_words is None else sweep_words
    references = [_read(path, encoding, wanted) for path in reference_files]
    baseline = _read(baseline_file, encoding, wanted) if baseline_file else None
    setups = restoring.load() if replay or sweep_words else None

    with progress("Replaying" if replay else "Reading") as show:
        if replay and setups:
            system, own = source.replayed(setups, show)
            system.about["input"] = source.about()
            baseline = baseline or (own if own.is_punctuated else None)
        else:
            system = source.written(show)
    evaluation = evaluate(system, references, profiles, baseline)
    figures = evaluation.figures
    figures.update(stamp(), style=profiles.default.settings.style, sweep=None)
    if sweep_words and setups:
        with progress("Sweeping") as show:
            figures["sweep"] = sweep(evaluation.streams[0], references, setups, profiles, sweep_words, show)

    for warning in tables.warnings(figures):
        tell(f"Warning: {warning}")
    if as_json:
        print_json(figures)
    else:
        click.echo(_summary(figures))
    if html and render:
        html.write_text(render(evaluation), encoding="utf-8", errors="replace")
    if fail_under is not None and (figures["f1"] or 0) < fail_under:
        raise click.ClickException(
            f"F1 is {tables.number(figures['f1'], 2)}, which is short of {fail_under:g}"
        )


def _read(path: Path, encoding: str | None, wanted: Range) -> "SystemOutput":
    """A file of one stream is kept whatever --stream says, since it is matched by its words."""
    from virgule.scoring.transcripts import read_system_output

    version = read_system_output(path, encoding=encoding)
    return version.only(wanted.has_stream) if len(version.streams) > 1 else version


def _renderer() -> Callable[["Evaluation"], str]:
    try:
        from virgule.scoring.report import render
    except ModuleNotFoundError as error:
        fix = "install the eval extra with `pip install '.[eval]'` in Virgule's folder"
        raise SettingsError(f"--html needs {error.name}; {fix}") from None
    return render


def _summary(figures: Json) -> str:
    from virgule.scoring import tables

    shown = [tables.marks_table(figures), tables.measures_table(figures, short=True)]
    shown += [tables.difference_table(figures)] if "baseline" in figures else []
    shown += [tables.sweep_table(figures["sweep"])] if figures["sweep"] else []
    return "\n\n".join(table.text() for table in shown)
