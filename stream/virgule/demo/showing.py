"""The demo's two screens: the terminal and the live page."""

import logging
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress

import click

from virgule.captions.page.model import PageModel
from virgule.captions.page.server import serving
from virgule.captions.profiles import PROFILES
from virgule.demo.routes import Show
from virgule.demo.view import View
from virgule.errors import SettingsError
from virgule.messages import Update

log = logging.getLogger(__name__)


@asynccontextmanager
async def showing(port: int) -> AsyncIterator[Show]:
    board = PageModel(PROFILES["bbc"])
    async with AsyncExitStack() as stack:
        for choice in (port, 0):
            with suppress(SettingsError):
                address = await stack.enter_async_context(serving(board, "127.0.0.1", choice))
                click.echo(f"Live page: {address}\n")
                break
        else:
            log.warning("no port could be opened, so there is no live page")
        view = View()

        def show(update: Update) -> None:
            board.show(update)
            view.show(update)

        yield show
