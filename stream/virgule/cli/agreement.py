"""`virgule agreement`"""

from pathlib import Path
from typing import get_args

import click

from virgule.cli.evaluation_options import json_option, print_json, tell
from virgule.cli.options import INPUT, encoding_option
from virgule.config import Profile, Profiles
from virgule.errors import SettingsError, quoted
from virgule.settings import Settings, Style


@click.command()
@click.argument("files", metavar="FILE FILE...", nargs=-1, type=INPUT)
@click.option(
    "--genre",
    "genres",
    multiple=True,
    metavar="NAME=PATTERN",
    help="Group the streams whose names fit.  [default: by what precedes a / in the name]",
)
@click.option("--language", default="en", help="For files that name none.")
@click.option(
    "--style",
    type=click.Choice(get_args(Style)),
    default="full",
    help="Rewrite every version in this style first.",
)
@json_option
@encoding_option
def command(
    files: tuple[Path, ...],
    genres: tuple[str, ...],
    language: str,
    style: Style,
    as_json: bool,
    encoding: str | None,
) -> None:
    """Measure how far two or more punctuated versions of the same speech agree, and where they do not."""
    from virgule.replay.files import read_system_output
    from virgule.scoring import tables
    from virgule.scoring.agreement import agreement

    if len(files) < 2:
        raise SettingsError("give two or more files, each a version of the same speech")
    profiles = Profiles(Profile(Settings(language=language, style=style)))
    patterns = dict(map(_genre, genres))
    result = agreement([read_system_output(path, encoding=encoding) for path in files], profiles, patterns)
    for warning in tables.warnings(result):
        tell(f"Warning: {warning}")
    if as_json:
        print_json(result.to_json() | {"style": style})
    else:
        click.echo("\n\n".join(table.text() for table in tables.agreement_tables(result)))


def _genre(text: str) -> tuple[str, str]:
    name, _, pattern = text.partition("=")
    if not name or not pattern:
        raise SettingsError(f"--genre must be NAME=PATTERN, as in 'news=bulletin-*', not {quoted(text)}")
    return pattern, name
