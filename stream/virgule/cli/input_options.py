"""The option that says how input is encoded, shared by every command that reads files or a pipe."""

import click

from virgule.errors import SettingsError
from virgule.formats.files import check_encoding


def _checked(ctx: click.Context, param: click.Parameter, name: str | None) -> str | None:
    try:
        return name and check_encoding(name)
    except SettingsError as error:
        raise click.ClickException(str(error)) from None


encoding_option = click.option(
    "--encoding", metavar="NAME", callback=_checked, help="For input that is not Unicode: windows-1250, say."
)
