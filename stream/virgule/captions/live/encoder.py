"""Roll-up for a caption encoder, in the Smart Encoder protocol of EEG and Evertz, over TCP.

Control-A starts a command, and Control-C ends the mode that a command began. In RealTime mode (`^A2`) the
encoder takes plain text, and a carriage return rolls the rows. That mode has no command to erase the screen,
so CEA-608's own is sent in pass-through mode (`^A3`). RealTime mode is entered again only with the next word,
because the encoder blocks the captions that come with the video, such as an advert's, while it is in it.
"""

import asyncio
import re
import socket
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import ClassVar, NoReturn, Self

from virgule.captions.live.link import TIMEOUT_S, Link, LinkClosedError, device_url
from virgule.captions.live.output import CaptionMetrics
from virgule.captions.profiles import CaptionProfile
from virgule.captions.roll_up import RollUp, ScreenChange
from virgule.captions.writers import cea608
from virgule.errors import SettingsError, quoted

_END_MODE = "\x03"
_REAL_TIME = "\x03\x012"
_PASS_THROUGH = "\x03\x013"
_SECOND_CHANNEL = 0x0800
"""This bit of a control code selects the second channel of its field: CC2 or CC4."""
_DEFAULT_DEPTH = 3
"""The number of rows that both makers' encoders show if the arguments name none."""


@dataclass(frozen=True, slots=True)
class EncoderAddress:
    """Where one stream's captions are sent, and the arguments with which RealTime mode is entered there."""

    name: ClassVar[str] = "encoder"

    stream: str
    host: str
    port: int
    arguments: str | None = None

    @classmethod
    def parse(cls, setting: str, arguments: str | None = None) -> Self:
        """From `STREAM=HOST:PORT`."""
        if arguments is not None and not re.fullmatch("[A-Za-z0-9 ]*", arguments):
            raise SettingsError(
                f"--encoder-args cannot be {quoted(arguments)}; give letters and digits, as 'C1 2 B15'"
            )
        stream, _, address = setting.rpartition("=")
        with suppress(ValueError):
            url = device_url(f"tcp://{address.removeprefix('tcp://')}")
            if stream and url.raw_host and url.port and url.path in ("", "/"):
                return cls(stream, url.raw_host, url.port, arguments)
        raise SettingsError(f"--encoder takes STREAM=HOST:PORT, as news=192.0.2.7:23, not {quoted(setting)}")

    def open(self, profile: CaptionProfile, max_age_s: float, metrics: CaptionMetrics) -> "EncoderLink":
        return EncoderLink(self, profile, max_age_s, metrics)


class EncoderLink(Link):
    """The connection to one caption encoder."""

    def __init__(
        self, address: EncoderAddress, profile: CaptionProfile, max_age_s: float, metrics: CaptionMetrics
    ) -> None:
        arguments = f"cc1 {profile.depth} b15 word" if address.arguments is None else address.arguments
        depth = re.search(r"\b[234]\b", arguments)
        # Only printable ASCII is left, so no word can hold a command, even for a port that drops the 8th bit.
        respell = partial(cea608.respell, stream=address.stream, replaced={}, letters=cea608.ASCII_LETTERS)
        columns = min(profile.line_length, cea608.COLUMNS)
        super().__init__(
            address.stream,
            RollUp(
                columns, int(depth[0]) if depth else _DEFAULT_DEPTH, cea608.SPEAKER_MARK, max_age_s, respell
            ),
            metrics.monitor(address.name, address.stream, f"{address.host}:{address.port}"),
        )
        self._address = address
        self._opening = " ".join([_REAL_TIME, *arguments.split()]) + "\r"
        self._erasure = _erasure(arguments)
        self._column: int | None = None
        """How many characters the encoder's bottom row has been sent, or None outside RealTime mode."""

    @asynccontextmanager
    async def _connected(self) -> AsyncIterator[None]:
        async with asyncio.timeout(TIMEOUT_S):
            self._reader, self._writer = await asyncio.open_connection(self._address.host, self._address.port)
        try:
            _give_up_quickly(self._writer.get_extra_info("socket"))
            yield
        except asyncio.CancelledError:  # the process is ending, and must not leave words on screen
            if self._column is not None:
                self._writer.write(self._erasure.encode("ascii"))
            raise
        finally:
            self._writer.transport.abort()
            self._column = None
            self._roll_up.end_row()

    async def _listen(self) -> NoReturn:
        while await self._reader.read(4096):
            pass
        raise LinkClosedError

    async def _send(self, change: ScreenChange) -> None:
        text = ""
        if change.cleared:
            text, self._column = self._erasure, None
        for placement in change.placements:
            if self._column is None:
                text, self._column = text + self._opening, 0
            if placement.starts_row and self._column:
                text, self._column = text + "\r", 0
            text += placement.text
            self._column += len(placement.text)
            if self._column >= self._roll_up.columns:  # a space would overwrite the row's last letter
                text, self._column = text + "\r", 0
            elif not placement.word.join:  # the encoder holds a word back until the space after it
                text, self._column = text + " ", self._column + 1
        self._writer.write(text.encode("ascii"))
        await self._writer.drain()


def _erasure(arguments: str) -> str:
    """The commands that clear the channel which the arguments name, and then hand it back."""
    named = re.search(r"\bcc?([1-4])\b", arguments, re.IGNORECASE)
    field, is_second = divmod(int(named[1]) - 1 if named else 0, 2)
    code = (cea608.ERASE | _SECOND_CHANNEL * is_second).to_bytes(2).decode("ascii")
    return f"{_PASS_THROUGH}{' F2' * field}\r{code}{_END_MODE}"


def _give_up_quickly(connection: socket.socket) -> None:
    """Left to itself, TCP waits a quarter of an hour for a dead encoder, and then delivers stale words."""
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    if sys.platform == "linux":
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, TIMEOUT_S * 1000)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, 1)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPINTVL, 1)
