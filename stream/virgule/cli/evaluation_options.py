"""What `replay`, `evaluate` and `agreement` share: choosing a range, and telling the user how it goes."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from tqdm import tqdm

from virgule.cli.options import RestoreOptions, option_group
from virgule.errors import SettingsError
from virgule.kafka.cluster import Cluster
from virgule.kafka.history import Offsets, Range, parse_time
from virgule.wire import Json, dump_json

if TYPE_CHECKING:
    from virgule.replay.sources import FileSource, TopicSource

FIGURES_VERSION = 1

json_option = click.option("--json", "as_json", is_flag=True, help="Print all figures as one JSON object.")
force_option = click.option(
    "--force", is_flag=True, help="Replace an output that is edited or not Virgule's."
)


def _range(since: str | None, until: str | None, offsets: tuple[str, ...], **others: Any) -> Range:
    start, end = (parse_time(text) if text else None for text in (since, until))
    return Range(start, end, [*map(Offsets.parse, offsets)], **others)


range_options = option_group(
    "chosen",
    _range,
    click.option("--since", metavar="TIME", help="2026-03-01T18:00Z, or 12h ago.  [default: the oldest]"),
    click.option("--until", metavar="TIME", help="[default: now]"),
    click.option(
        "--offsets", multiple=True, metavar="[PARTITION:]FIRST-LAST", help="Either may be left out."
    ),
    click.option("--stream", "streams", multiple=True, metavar="NAME", help="Or a pattern.  [default: all]"),
    click.option(
        "--warm-up",
        "warm_up_s",
        type=click.FloatRange(0, 1e9),
        default=120,
        help="Seconds before the range to run unseen, for context.",
    ),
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

    tqdm.write(printable(text), sys.stderr)


@contextmanager
def progress(doing: str) -> Iterator[Callable[[float], Any]]:
    """Show the share that is done, as a bar on a terminal."""
    with tqdm(None, doing, 1, False, bar_format="{l_bar}{bar}| {elapsed}", miniters=0, disable=None) as bar:
        yield lambda share: bar.update(min(share, 1) - bar.n)


def stamp() -> Json:
    return {"version": FIGURES_VERSION, "virgule": version("virgule")}


def print_json(scores: Json) -> None:
    from virgule.scoring.tables import plain_json

    click.echo(dump_json(plain_json(stamp() | scores)))
