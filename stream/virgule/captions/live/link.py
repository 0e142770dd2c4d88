"""A connection that carries one stream's roll-up to a device in the playout chain, and mends itself.

Each link has its own screen and its own task, so one that is down or stalled holds up nothing else.
"""

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, suppress
from typing import NoReturn

import aiohttp
from yarl import URL

from virgule.captions.cues import Captions
from virgule.captions.live.batch import TICK_S
from virgule.captions.live.output import TIMEOUT_S, CaptionOutput, OutputMonitor, Target
from virgule.captions.profiles import CaptionProfile
from virgule.captions.roll_up import RollUp, ScreenChange

CLOSED = "the connection was closed"

_FIRST_WAIT_S = 0.1
_LONGEST_WAIT_S = 2
_STEADY_S = 1
"""A connection counts as working once it has lasted this long. A busy port may accept and then hang up."""


class Device(Target, ABC):
    """One protocol's side of a link. Its methods raise `OSError` when the connection is of no more use."""

    is_refusing = False
    """It refused the last command, so that a connection to it proves nothing."""

    def fitted(self, profile: CaptionProfile) -> CaptionProfile:
        """The profile, with the rows in the shape in which the device shows them."""
        return profile

    def respelt(self, captions: Captions) -> Captions:
        return captions

    @abstractmethod
    def connected(self, roll_up: RollUp) -> AbstractAsyncContextManager[None]:
        """Hold a connection open, for the other methods to use."""

    @abstractmethod
    async def listen(self) -> NoReturn:
        """Read what the device says."""

    async def prepare(self, roll_up: RollUp) -> None:
        """Wait until the device can take the next change."""

    @abstractmethod
    async def send(self, change: ScreenChange, roll_up: RollUp) -> None: ...


class Link(CaptionOutput):
    """Paces words, drops late ones, and reconnects. `save` stores the screen, each time that it changes."""

    unit = "words"

    def __init__(
        self, device: Device, roll_up: RollUp, save: Callable[[], None], monitor: OutputMonitor
    ) -> None:
        self._device, self._roll_up, self._save, self.monitor = device, roll_up, save, monitor
        self._has_news = asyncio.Event()
        self._is_sending = False

    @property
    def waiting(self) -> int:
        """The number of words, and of commands to clear the screen, that have yet to be sent."""
        return self._roll_up.waiting + self._is_sending

    @property
    def unsent(self) -> int:
        return self._roll_up.words_waiting

    def take(self, captions: Captions) -> bool:
        if captions.has_roll_up:
            self._roll_up.add(self._device.respelt(captions))
            self._has_news.set()
        return captions.has_roll_up

    def end(self) -> None:
        """Clear the screen after the last word, since no more will come."""
        if self._roll_up.rows or self._roll_up.waiting:
            self._roll_up.clear()

    async def run(self) -> NoReturn:
        wait_s = _FIRST_WAIT_S
        while True:
            try:
                async with self._device.connected(self._roll_up), asyncio.TaskGroup() as tasks:
                    tasks.create_task(self._device.listen())
                    await self._send_changes()
            except* (OSError, aiohttp.ClientError) as errors:
                wait_s = min(2 * wait_s, _LONGEST_WAIT_S) if self.monitor.failure else _FIRST_WAIT_S
                self.monitor.note_failure(errors.exceptions[0])
            self._is_sending = False
            self.monitor.note_dropped(self._roll_up.drop_late(time.time()))
            await asyncio.sleep(wait_s)

    async def _send_changes(self) -> NoReturn:
        steady_at = time.monotonic() + _STEADY_S
        await asyncio.sleep(2 * TICK_S)  # so that no word is spent on a device that hangs up at once
        while True:
            await self._device.prepare(self._roll_up)
            self._has_news.clear()
            if time.monotonic() >= steady_at and not self._device.is_refusing:
                self.monitor.note_success()
            change = self._roll_up.advance(time.time())
            self.monitor.note_dropped(change.dropped)
            if change:
                self._is_sending = True
                async with asyncio.timeout(TIMEOUT_S):
                    await self._device.send(change, self._roll_up)
                self._is_sending = False
                self.monitor.note_sent(*(placement.word.committed_at for placement in change.placements))
                self._save()
            await wait_for(self._has_news, TICK_S)


async def wait_for(event: asyncio.Event, seconds: float) -> bool:
    """Wait so long at most, and say whether the event came."""
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    return event.is_set()


def device_url(text: str) -> URL:
    """Parse an address, and raise `ValueError` unless it has a port and a host that could be looked up."""
    url = URL(text)
    if not (url.raw_host and url.raw_host.encode("idna") and url.port):
        raise ValueError(text)
    return url
