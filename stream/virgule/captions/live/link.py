"""A connection that carries one stream's roll-up to a device in the playout chain, and mends itself.

Each link has its own screen and its own task, so one that is down or stalled holds up nothing else.
"""

import asyncio
import errno
import os
import time
from abc import ABC, abstractmethod
from contextlib import AbstractAsyncContextManager, suppress
from typing import NoReturn

import aiohttp
from yarl import URL

from virgule.captions.cues import Captions
from virgule.captions.live.batch import TICK_S
from virgule.captions.live.output import OutputMonitor
from virgule.captions.roll_up import RollUp, ScreenChange

TIMEOUT_S = 3
"""A device that takes longer than this to answer, or to take what is sent, has stalled."""

_FIRST_WAIT_S = 0.1
_LONGEST_WAIT_S = 2
_STEADY_S = 1
"""A connection counts as working once it has lasted this long. A busy port may accept and then hang up."""
_SYSTEM_ERRORS = (errno.ECONNREFUSED, errno.ECONNRESET, errno.EHOSTUNREACH, errno.ENETUNREACH)


class LinkClosedError(ConnectionError):
    """The device ended the connection."""


class Link(ABC):
    """The part of a link that is the same for every protocol: pacing, dropping and reconnecting."""

    takes_cues = False

    def __init__(self, stream: str, roll_up: RollUp, monitor: OutputMonitor) -> None:
        self.stream, self.monitor, self._roll_up = stream, monitor, roll_up
        self._has_news = asyncio.Event()
        self._is_sending = False

    @property
    def waiting(self) -> int:
        """The number of words, and of commands to clear the screen, that have yet to be sent."""
        return self._roll_up.waiting + self._is_sending

    @property
    def unsent_words(self) -> int:
        return self._roll_up.words_waiting

    def take(self, captions: Captions) -> None:
        self._roll_up.add(captions)

    def publish(self) -> None:
        self._has_news.set()

    def end(self) -> None:
        """Clear the screen after the last word, since no more will come."""
        if self._roll_up.rows or self._roll_up.waiting:
            self._roll_up.clear()

    async def run(self) -> NoReturn:
        wait_s = _FIRST_WAIT_S
        while True:
            try:
                async with self._connected(), asyncio.TaskGroup() as tasks:
                    tasks.create_task(self._listen())
                    await self._send_changes()
            except* (OSError, aiohttp.ClientError) as errors:
                wait_s = min(2 * wait_s, _LONGEST_WAIT_S) if self.monitor.failure else _FIRST_WAIT_S
                self.monitor.note_failure(_reason(errors.exceptions[0]))
            self._is_sending = False
            self.monitor.note_dropped(self._roll_up.drop_late(time.time()))
            await asyncio.sleep(wait_s)

    async def _send_changes(self) -> NoReturn:
        steady_at = time.monotonic() + _STEADY_S
        await asyncio.sleep(2 * TICK_S)  # so that no word is spent on a device that hangs up at once
        while True:
            self._has_news.clear()
            if time.monotonic() >= steady_at:
                self.monitor.note_success()
            change = self._roll_up.advance(time.time())
            self.monitor.note_dropped(change.dropped)
            if change:
                self._is_sending = True
                async with asyncio.timeout(TIMEOUT_S):
                    await self._send(change)
                self._is_sending = False
                for placement in change.placements:
                    self.monitor.note_sent(placement.word.committed_at)
            with suppress(TimeoutError):
                async with asyncio.timeout(TICK_S):
                    await self._has_news.wait()

    @abstractmethod
    def _connected(self) -> AbstractAsyncContextManager[None]:
        """Hold a connection open, for `_listen` and `_send` to use."""

    @abstractmethod
    async def _listen(self) -> NoReturn:
        """Read and ignore what the device says, and raise an `OSError` when the connection ends."""

    @abstractmethod
    async def _send(self, change: ScreenChange) -> None: ...


def device_url(text: str) -> URL:
    """Parse an address, and raise `ValueError` unless it has a port and a host that could be looked up."""
    url = URL(text)
    if not (url.raw_host and url.raw_host.encode("idna") and url.port):
        raise ValueError(text)
    return url


def _reason(error: BaseException) -> str:
    """What went wrong, without the URL, which aiohttp's errors hold and which may have a password in it."""
    if isinstance(error, LinkClosedError):
        return "the connection was closed"
    if isinstance(error, TimeoutError):
        return f"no answer in {TIMEOUT_S} s"
    if isinstance(error, aiohttp.WSServerHandshakeError):
        return f"HTTP {error.status} in place of a WebSocket"
    if isinstance(error, OSError) and error.errno in _SYSTEM_ERRORS:
        return f"the connection failed ({os.strerror(error.errno)})"
    return f"the connection failed ({type(error).__name__})"
