"""`virgule api`"""

import asyncio
import logging
import signal
import sys
from typing import Any

import click

from virgule.cli.options import FILE, RestoreOptions, restoring_options

_COUNT = click.IntRange(min=1)
_SWITCH_S = 0.0005
"""How soon a thread that is reading a long file must let the live streams have the interpreter."""


@click.command()
@click.option("--web-port", type=click.IntRange(0, 65535), default=8000, help="0 is any.")
@click.option("--web-host", default="127.0.0.1", help="Any other needs a token, and TLS.")
@click.option("--token-file", type=FILE, help="Requests must bear the token in this file.")
@click.option("--web-cert", type=FILE, help="Serve TLS with this certificate.")
@click.option("--web-key", type=FILE, help="Its key, unless that is in the same file.")
@click.option("--behind-proxy", is_flag=True, help="A proxy provides TLS.")
@click.option(
    "--allow-origin", "origins", multiple=True, metavar="URL", help="Let this origin's web pages in."
)
@click.option("--max-streams", type=_COUNT, default=1000, help="Open streams to hold.")
@click.option("--max-requests", type=_COUNT, default=32, help="Posted bodies to hold.")
@click.option("--max-body", type=_COUNT, default=32, help="Mebibytes in one, unpacked.")
@restoring_options(None, messages_only=True)
def command(
    restoring: RestoreOptions, max_streams: int, max_requests: int, max_body: int, **web: Any
) -> None:
    """Restore files that are posted over HTTP, and live streams on WebSockets. It needs no broker.

    The options for restoring are the defaults, which a request's query may change.
    """
    from virgule.model.device import usable_cores
    from virgule.web.access import Access
    from virgule.web.files import divert_warnings
    from virgule.web.service import Capacity, Service

    access, configs = Access(**web), restoring.load()
    capacity = Capacity(restoring.threads or usable_cores(), max_streams, max_requests, max_body << 20)
    for handler in logging.getLogger().handlers:
        handler.addFilter(divert_warnings)
    logging.getLogger("aiohttp").setLevel(logging.CRITICAL)  # it quotes malformed requests, tokens and all
    sys.setswitchinterval(_SWITCH_S)

    async def serve() -> None:
        service = Service(configs, access, capacity)
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, service.stop)
        await service.run(lambda address: click.echo(f"Web service: {address}", err=True))

    asyncio.run(serve())
