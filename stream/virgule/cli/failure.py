"""How a command fails: one line on standard error, and no traceback."""

import functools
import os
import sys
from collections.abc import Callable, Iterable
from typing import ParamSpec, TypeVar

import click

from virgule.errors import VirguleError, describe_os_error, naming_path

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def reporting_errors(command: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    @functools.wraps(command)
    def reporting(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        try:
            return command(*args, **kwargs)
        except BrokenPipeError:
            raise  # the reader has gone, and click leaves quietly
        except VirguleError as error:
            raise click.ClickException(str(error)) from None
        except OSError as error:
            raise click.ClickException(describe_os_error(error)) from None

    return reporting


def write_out(pieces: Iterable[bytes]) -> None:
    """Write to standard output and flush it, so that a full disk is reported here, once and by name."""
    try:
        with naming_path("standard output"):
            sys.stdout.buffer.writelines(pieces)
            sys.stdout.buffer.flush()
    except OSError as error:
        if error.filename == "standard output":  # or Python would try the rest again on its way out
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise
