"""The `virgule` command. Each subcommand is a module with a `command`, imported only when it is run."""

import gc
import importlib
import logging
import os

import click

from virgule.cli.failure import reporting_errors
from virgule.cli.sources import add_sources

COMMANDS = {
    "punctuate": "Restore whole files.",
    "stream": "Restore hypotheses from standard input as they come.",
    "serve": "Run the Kafka worker.",
    "api": "Run the web service, for files by HTTP and streams by WebSocket.",
    "feed": "Send a recording, or standard input, to Kafka.",
    "captions": "Turn updates into caption files, live feeds and a web page.",
    "replay": "Run saved hypotheses again, with any model and settings.",
    "evaluate": "Score restored text against references.",
    "agreement": "Compare punctuated versions of the same speech.",
    "doctor": "Check the broker, topics, model and device.",
    "demo": "Play a short bulletin, raw words beside restored text.",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        return add_sources(importlib.import_module(f"{__name__}.{cmd_name}").command, self)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        """Refuse a second `--model`, of which click would quietly keep the last."""
        name, command, rest = super().resolve_command(ctx, args)
        given = command.make_parser(click.Context(command, ctx)).parse_args(list(rest))[2] if command else []
        if sum(param.name == "model" for param in given) > 1:
            raise click.UsageError(
                "--model is given more than once; to compare two models, replay with each "
                "and give both outputs to `virgule evaluate --baseline`"
            )
        return name, command, rest

    @reporting_errors
    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            error.ctx = None  # one line, as for every other error, without the usage above it
            raise

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110, "show_default": True},
)
@click.version_option(package_name="virgule")
def main() -> None:
    """Punctuation and capitals for speech recognisers' words.

    Every option can also be set by a VIRGULE_* variable (VIRGULE_MAX_WORDS for --max-words), or in a TOML
    file named by --config.
    """
    logging.basicConfig(format="Warning: %(message)s", level=logging.WARNING)
    logging.getLogger("aiokafka").addHandler(logging.NullHandler())  # its failures come as our own errors
    logging.getLogger("aiokafka").propagate = False
    # NumPy's products are tiny here, and its idle threads would only spin beside the encoder's.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A batch holds thousands of small objects and no cycles, which Python would search over and over.
    gc.set_threshold(50_000, 20, 100)
