"""Roll-up for a caption encoder, in the Smart Encoder protocol of EEG and Evertz, over TCP.

Control-A starts a command, and Control-C ends the mode that a command began. In pass-through mode (`^A3`) the
encoder takes CEA-608 itself, and blocks the captions that come with the video, such as an advert's. So the
link holds that mode only while it has rows on screen. EEG's encoders let those captions pass again at `^C`,
but Evertz's only at `^A7`.

No word can become a command, since CEA-608 has no byte for Control-A, Control-C or Telnet's escape.
"""

import asyncio
import re
import socket
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from typing import NoReturn, Self

from yarl import URL

from virgule.captions.cues import Captions
from virgule.captions.live.link import CLOSED, Device, device_url, wait_for
from virgule.captions.live.output import TIMEOUT_S, RefusalError, TargetError
from virgule.captions.profiles import CaptionProfile
from virgule.captions.roll_up import RollUp, ScreenChange
from virgule.captions.writers import cea608
from virgule.errors import SettingsError, quoted

_PASS_THROUGH, _HAND_BACK = b"\x013 F%d\r", b"\x03\x017 F%d\r"
_XON, _XOFF = b"\x11", b"\x13"
_ARGUMENTS = re.compile(
    r"(?: *(?:cc?(?P<channel>[1-4])|(?P<rows>[2-4])|b(?P<base>1[0-5]|[1-9])|word|line)\b)* *", re.IGNORECASE
)
_ERRORS = {
    "E1": "it does not know the command",
    "E2": "it does not take the command's parameters",
    "E9": "another port has the channel, or this one is not allowed it",
}
_ANSWER_S = 0.3
"""A word waits this long for the encoder to accept pass-through mode, since not every model says so."""
_HAND_BACK_S = 1
_LONGEST_PAUSE_S = 10


class Encoder(Device):
    """A caption encoder's Telnet port. `arguments` name the channel, the number of rows and the lowest."""

    name = "encoder"

    def __init__(self, stream: str, url: URL, arguments: str = "") -> None:
        super().__init__(stream, url)
        if not (named := _ARGUMENTS.fullmatch(arguments)):
            advice = "give a channel, a number of rows and the lowest row, as 'cc1 2 b15'"
            raise SettingsError(f"--encoder-args cannot be {quoted(arguments)}; {advice}")
        self._channel, self._rows = int(named["channel"] or 1), int(named["rows"] or 0)
        self._base_row, self._field = int(named["base"] or 15), (self._channel + 1) // 2
        self._replaced: dict[str, str] = {}
        self._answered, self._may_send = asyncio.Event(), asyncio.Event()
        self._has_channel: bool | None = None
        """Whether it is in pass-through mode. An earlier connection may have left it in any."""
        self._last_pair = 0

    @classmethod
    def parse(cls, setting: str, arguments: str = "") -> Self:
        """From `STREAM=HOST:PORT`."""
        stream, _, address = setting.rpartition("=")
        url = None
        with suppress(ValueError):
            url = device_url(f"tcp://{address.removeprefix('tcp://')}")
        if stream and url and url.path in ("", "/"):
            return cls(stream, url, arguments)
        raise SettingsError(f"--encoder takes STREAM=HOST:PORT, as news=192.0.2.7:23, not {quoted(setting)}")

    def fitted(self, profile: CaptionProfile) -> CaptionProfile:
        columns, lines = min(profile.line_length, cea608.COLUMNS), self._rows or profile.lines
        return replace(profile, line_length=columns, lines=lines, speaker_mark=cea608.SPEAKER_MARK)

    def respelt(self, captions: Captions) -> Captions:
        return cea608.respelt(captions, self._replaced)

    @asynccontextmanager
    async def connected(self, roll_up: RollUp) -> AsyncIterator[None]:
        async with asyncio.timeout(TIMEOUT_S):
            self._reader, self._writer = await asyncio.open_connection(self.url.raw_host, self.url.port)
        self._has_channel = None
        self._may_send.set()
        try:
            _give_up_quickly(self._writer.get_extra_info("socket"))
            yield
        except asyncio.CancelledError:  # the process is ending, and must not leave words on screen
            if self._has_channel:
                self._writer.write(self._bytes([cea608.ERASE]) + _HAND_BACK % self._field)
            raise
        finally:
            self._writer.transport.abort()
            roll_up.end_row()

    async def listen(self) -> NoReturn:
        """The encoder answers a command with a prompt or an error's code, and sends XOFF when it is full."""
        reply = b""
        while data := await self._reader.read(4096):
            if _XON in data or _XOFF in data:
                (self._may_send.set if data.rfind(_XON) > data.rfind(_XOFF) else self._may_send.clear)()
            reply = reply[-1:] + data
            error = re.search(rb"E\d", reply)
            if error and self._has_channel:  # only Evertz's need the command that hands the channel back
                self.is_refusing, code = True, error[0].decode()
                raise RefusalError(
                    f"it refused the captions with {code} ({_ERRORS.get(code, 'see its manual')})"
                )
            if error or b"*" in data or b":" in data:
                self._answered.set()
        raise TargetError(CLOSED)

    async def prepare(self, roll_up: RollUp) -> None:
        """Hold the channel while there is something to show, and no longer. Words wait for the answer."""
        while not self._may_send.is_set() or self._has_channel != bool(roll_up.rows or roll_up.words_waiting):
            if not self._may_send.is_set():
                if not await wait_for(self._may_send, _LONGEST_PAUSE_S):
                    raise TargetError(f"it has taken nothing for {_LONGEST_PAUSE_S} s, since its XOFF")
            elif self._has_channel is False:
                self._has_channel = True
                await self._command(_PASS_THROUGH, TIMEOUT_S if self.is_refusing else _ANSWER_S)
                self.is_refusing = False
            else:
                self._has_channel = False
                await self._command(_HAND_BACK, _HAND_BACK_S)
                await asyncio.sleep(0.1)  # those are two commands, and each may have an answer

    async def send(self, change: ScreenChange, roll_up: RollUp) -> None:
        pairs, depth = [cea608.ERASE] * change.cleared, roll_up.profile.depth
        for placement in change.placements:
            pairs += cea608.encode(placement, depth, max(self._base_row, depth))
        self._writer.write(self._bytes(pairs))
        await self._writer.drain()

    async def _command(self, command: bytes, patience_s: float) -> None:
        self._answered.clear()
        self._writer.write(command % self._field)
        await wait_for(self._answered, patience_s)

    def _bytes(self, pairs: list[int]) -> bytes:
        """The encoder doubles control codes itself. Padding keeps `♪♪` from being taken for a doubled one."""
        padded = []
        for pair in pairs:
            padded += [0] * (pair == self._last_pair and cea608.is_control(pair))
            padded.append(cea608.on_channel(pair, self._channel))
            self._last_pair = pair
        return cea608.with_parity(padded)


def _give_up_quickly(connection: socket.socket) -> None:
    """Left to itself, TCP waits a quarter of an hour for a dead encoder, and then delivers stale words."""
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    if sys.platform == "linux":
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, TIMEOUT_S * 1000)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, 1)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPINTVL, 1)
