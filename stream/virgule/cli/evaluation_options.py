"""What `replay`, `evaluate` and `agreement` share: choosing a range, and telling the user how it goes."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from virgule.cli.options import RestoreOptions, option_group
from virgule.errors import SettingsError
from virgule.kafka.cluster import Cluster
from virgule.kafka.history import Offsets, Range, parse_time
from virgule.wire import Json, dump_json

if TYPE_CHECKING:
    from virgule.replay.sources import FileSource, TopicSource

FIGURES_VERSION = 1

INPUT = click.Path(dir_okay=False, allow_dash=True, path_type=Path)

json_option = click.option("--json", "as_json", is_flag=True, help="Print all figures as one JSON object.")
force_option = click.option(
    "--force", is_flag=True, help="Replace an output that is edited or not Virgule's."
)


def _range(values: dict[str, Any]) -> Range:
    since, until = (parse_time(text) if (text := values.pop(name)) else None for name in ("since", "until"))
    offsets = [Offsets.parse(text) for text in values.pop("offsets")]
    return Range(since, until, offsets, values.pop("streams"), values.pop("warm_up_s"))


range_options = option_group(
    "chosen",
    [
        click.option("--since", metavar="TIME", help="2026-03-01T18:00Z, or 12h ago.  [default: the oldest]"),
        click.option("--until", metavar="TIME", help="[default: now]"),
        click.option(
            "--offsets", multiple=True, metavar="[PARTITION:]FIRST-LAST", help="Either may be left out."
        ),
        click.option(
            "--stream", "streams", multiple=True, metavar="NAME", help="Or a pattern.  [default: all]"
        ),
        click.option(
            "--warm-up",
            "warm_up_s",
            type=click.FloatRange(0, 1e9),
            default=120,
            show_default=True,
            help="Seconds before the range to run unseen, for context.",
        ),
    ],
    _range,
)


def source_from(
    file: Path | None, cluster: Cluster | None, chosen: Range, restoring: RestoreOptions, encoding: str | None
) -> "FileSource | TopicSource":
    """Choose the file if there is one, and else the broker, which may well have come from a variable."""
    from virgule.replay.sources import FileSource, TopicSource

    if file:
        return FileSource(file, restoring.profiles.default.format, encoding, chosen)
    if cluster:
        return TopicSource(cluster, chosen)
    raise SettingsError("give a file, or --broker HOST:PORT to read the topics")


def tell(text: str) -> None:
    from virgule.scoring.tables import printable

    click.echo("\r\x1b[K" * sys.stderr.isatty() + printable(text), err=True)


@contextmanager
def progress(doing: str) -> Iterator[Callable[[float], None]]:
    """Show the share that is done: in place on a terminal, and as a line now and then in a log."""
    is_terminal = sys.stderr.isatty()
    every_s, started = 0.2 if is_terminal else 15, time.monotonic()
    shown = started

    def show(share: float) -> None:
        nonlocal shown
        if (now := time.monotonic()) - shown >= every_s:
            shown = now
            text = f"{doing}: {f'{share:.0%} in ' if share else ''}{now - started:.0f} s"
            click.echo(f"\r\x1b[K{text}" if is_terminal else text, err=True, nl=not is_terminal)

    try:
        yield show
    finally:
        if is_terminal:
            click.echo("\r\x1b[K", err=True, nl=False)


def stamp() -> Json:
    return {"version": FIGURES_VERSION, "virgule": version("virgule")}


def print_json(scores: Json) -> None:
    from virgule.scoring.tables import plain_json

    click.echo(dump_json(plain_json(stamp() | scores)))
