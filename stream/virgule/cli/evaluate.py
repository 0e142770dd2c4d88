"""`virgule evaluate`"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from virgule.cli.evaluation_options import (
    force_option,
    json_option,
    print_json,
    progress,
    range_options,
    source_from,
    stamp,
    tell,
)
from virgule.cli.kafka_options import optional_cluster_options
from virgule.cli.options import FILE, INPUT, RestoreOptions, encoding_option, restoring_options
from virgule.cli.sources import files_read
from virgule.errors import SettingsError
from virgule.kafka.cluster import Cluster
from virgule.kafka.history import Range
from virgule.storage import Outputs
from virgule.wire import Json

if TYPE_CHECKING:
    from virgule.scoring.evaluation import Evaluation, SystemScores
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
@click.option("--spoken", is_flag=True, help="Score the spoken words, even where updates have display text.")
@click.option(
    "--corrected", is_flag=True, help="Score the text with its corrections made, and not as it aired."
)
@click.option("--fail-under", type=click.FloatRange(0, 100), metavar="F1", help="Exit with 1 if F1 is lower.")
@json_option
@click.option("--html", type=FILE, help="Write a report with plots and the marked transcript.")
@force_option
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
    spoken: bool,
    corrected: bool,
    fail_under: float | None,
    as_json: bool,
    html: Path | None,
    force: bool,
    sweep_words: int | None,
    encoding: str | None,
    chosen: Range,
    restoring: RestoreOptions,
    cluster: Cluster | None,
) -> None:
    """Score OUTPUT, or with --broker what went on air, against references.

    OUTPUT is updates, a saved range, or any system's punctuated words. --style also rewrites the references
    in that style. The model's other options matter only to --replay, --sweep and --html.
    """
    from virgule.replay.setups import identify_presets
    from virgule.replay.sweep import sweep, sweep_to_json
    from virgule.scoring import tables
    from virgule.scoring.evaluation import evaluate

    if not file and not cluster and len(reference_files) > 1:  # `--reference FILE OUTPUT`
        file, reference_files = reference_files[-1], reference_files[:-1]
    source, profiles = source_from(file, cluster, chosen, restoring, encoding), restoring.profiles
    outputs = Outputs(files_read(profiles, but=("html",)), force=force)
    outputs.check(html)
    render = _renderer() if html else None
    sweep_words = _REPORT_SWEEP_WORDS * bool(html) if sweep_words is None else sweep_words
    references = [_read(path, encoding, chosen) for path in reference_files]
    baseline = _read(baseline_file, encoding, chosen) if baseline_file else None
    configs = restoring.load() if replay or sweep_words or html else None

    with progress("Replaying" if replay else "Reading") as show:
        if replay and configs:
            system, own = source.replayed(configs, show)
            system.about["input"] = source.about()
            baseline = baseline or (own if own.is_punctuated else None)
        else:
            system = source.written(show)
    for output in filter(None, [system, baseline, *references]):
        if corrected:
            output.use_corrections()
        if not spoken:
            output.use_display_text()
        if configs:
            identify_presets(output, configs)
    evaluation = evaluate(system, references, profiles, baseline)
    with progress("Sweeping") as show:
        swept = sweep(evaluation, configs, sweep_words, show) if sweep_words and configs else []

    settings = stamp() | {"style": profiles.default.settings.style, "spoken": spoken, "corrected": corrected}
    for warning in tables.warnings(evaluation):
        tell(f"Warning: {warning}")
    if as_json:
        print_json(evaluation.to_json() | settings | {"sweep": sweep_to_json(swept)})
    else:
        shown = [tables.marks_table(evaluation.system, tables.short_names(evaluation)[0])]
        shown += [tables.measures_table(evaluation, short=True)]
        shown += [tables.gains_table(evaluation)] if baseline else []
        shown += [tables.sweep_table(swept)] if swept else []
        click.echo("\n\n".join(table.text() for table in shown))
        if baseline:
            click.echo("\n" + tables.printable(" ".join(tables.verdict(evaluation))))
    if html and render:
        with outputs.writing(html) as page:
            page.write(render(evaluation, swept, settings).encode(errors="replace"))
    f1 = evaluation.system.accuracy.f1
    if fail_under is not None and (f1 or 0) < fail_under:
        raise click.ClickException(f"F1 is {tables.number(f1, 2)}, which is short of {fail_under:g}")


def _read(path: Path, encoding: str | None, chosen: Range) -> "SystemOutput":
    """Read the chosen streams. A file of one stream is kept whatever its name: its words will match it."""
    from virgule.replay.files import read_system_output

    output = read_system_output(path, encoding=encoding)
    return output.only(chosen.has_stream) if len(output.streams) > 1 else output


def _renderer() -> Callable[["Evaluation", Sequence["SystemScores"], Json], str]:
    try:
        from virgule.scoring.report import render
    except ModuleNotFoundError as error:
        fix = "install the eval extra with `pip install '.[eval]'` in Virgule's folder"
        raise SettingsError(f"--html needs {error.name}; {fix}") from None
    return render
