"""`virgule stream`"""

import os
import signal
import stat
import sys

import click

from virgule.cli.failure import write_out
from virgule.cli.options import (
    RestoreOptions,
    encoding_option,
    expire_after_option,
    max_streams_option,
    restoring_options,
)
from virgule.formats.files import read_blocks, standard_input
from virgule.formats.recordings import read_pipe
from virgule.messages import Update
from virgule.wire import dump_json, update_to_json


@click.command()
@restoring_options("live")
@click.option("--stream", default="default", help="The name for messages that give none.")
@encoding_option
@max_streams_option
@expire_after_option
def command(
    restoring: RestoreOptions, stream: str, encoding: str | None, max_streams: int, expire_after_s: float
) -> None:
    """Read hypotheses on standard input, and write updates on standard output, one JSON object a line.

    The end of the input, or Ctrl-C, closes every stream. A line that cannot be used is reported on
    standard error; the rest is processed, and the exit status is 1.
    """
    from virgule.pipe import Pipe

    pipe = Pipe(restoring.load(), stream, max_streams, expire_after_s)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: pipe.stop())
    source = standard_input()
    is_file = stat.S_ISREG(os.fstat(source.fileno()).st_mode)
    rejected = False
    items = read_pipe(read_blocks(source, encoding), stream, restoring.profiles.for_stream(stream).format)
    for outcomes in pipe.run(items, live=not is_file):
        updates = []
        for outcome in outcomes:
            if isinstance(outcome, Update):
                updates.append(dump_json(update_to_json(outcome)))
            else:
                click.echo(outcome, err=True)
                rejected = True
        write_out([b"\n".join([*updates, b""])])
    sys.exit(int(rejected))
