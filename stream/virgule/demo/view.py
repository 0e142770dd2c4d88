"""The demo's two screens: the live page, and raw words beside restored text in a terminal or a log."""

import logging
import shutil
import sys
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress

import click

from virgule.captions.page.model import PageModel
from virgule.captions.page.server import serving
from virgule.captions.profiles import PROFILES
from virgule.captions.timeline import Timeline
from virgule.demo.routes import Show
from virgule.errors import SettingsError
from virgule.messages import RestoredWord, Update, text_of

_BETWEEN = " | "

log = logging.getLogger(__name__)


@asynccontextmanager
async def showing(port: int) -> AsyncIterator[Show]:
    page = PageModel(PROFILES["bbc"])
    async with AsyncExitStack() as stack:
        for choice in (port, 0):
            with suppress(SettingsError):
                address = await stack.enter_async_context(serving(page, "127.0.0.1", choice))
                click.echo(f"Live page: {address}\n")
                break
        else:
            log.warning("no port could be opened, so there is no live page")
        view, timeline = TerminalView(), Timeline()

        def show(update: Update) -> None:
            now = time.time()
            page.take(timeline.place(update, page.profile, now, now))
            view.show(update)

        yield show


class TerminalView:
    """On a terminal, the last row is redrawn until it is full. Elsewhere, each update is a row."""

    def __init__(self) -> None:
        self._redraws = sys.stdout.isatty()
        self._width = (min(shutil.get_terminal_size((120, 24)).columns, 160) - len(_BETWEEN) - 1) // 2
        self._row: list[RestoredWord] = []
        self._text: list[RestoredWord] = []
        click.echo(f"{'RECOGNISER':{self._width}}{_BETWEEN}COMMITTED [pending]")

    def show(self, update: Update) -> None:
        self._text += update.committed
        for word in update.committed:
            self._row.append(word)
            if word.sentence_end or len(text_of(self._row)) > 0.6 * self._width:
                self._draw([], keep=True)
                self._row = []
        if self._row or update.pending:
            self._draw(update.pending, keep=not self._redraws)
        if update.closed:
            click.echo(f"\n{text_of(self._text)}")

    def _draw(self, pending: Sequence[RestoredWord], *, keep: bool) -> None:
        raw = " ".join(word.source.word for word in (*self._row, *pending))[: self._width]
        committed = text_of(self._row)[: self._width]
        waiting = f"{' ' * bool(committed)}[{text_of(pending)}]" if pending else ""
        waiting = waiting[: self._width - len(committed)]
        restored = click.style(committed, bold=True) + click.style(waiting, dim=True)
        line = f"{raw:{self._width}}{_BETWEEN}{restored}"
        click.echo(f"\r\x1b[K{line}" if self._redraws else line, nl=keep)
