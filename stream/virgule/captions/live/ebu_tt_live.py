"""Roll-up as an EBU-TT Live sequence (EBU Tech 3370), published over a WebSocket.

Each change of the screen is one document, which holds all that is on it. A document has no times of its own,
so it is shown on arrival and replaces the one before. Its `dur` clears the screen if no other follows.
"""

import asyncio
import math
import re
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from html import escape
from typing import NoReturn, Self

import aiohttp
from yarl import URL

from virgule.captions.cues import COLOURS
from virgule.captions.live.link import CLOSED, Device, device_url
from virgule.captions.live.output import TIMEOUT_S, TargetError
from virgule.captions.roll_up import RollUp, Screen, ScreenChange
from virgule.captions.timeline import printable
from virgule.captions.writers.ttml import xml_language
from virgule.errors import SettingsError

_SETTING = re.compile(r"(.+?)=(wss?://\S+)")
_STYLES = "".join(
    f'\n      <style xml:id="{name}" tts:color="{value}" tts:backgroundColor="#000000"/>'
    for name, value in COLOURS.items()
)
_DOCUMENT = """\
<?xml version="1.0" encoding="UTF-8"?>
<tt xmlns="http://www.w3.org/ns/ttml" xmlns:ttp="http://www.w3.org/ns/ttml#parameter"
    xmlns:tts="http://www.w3.org/ns/ttml#styling" xmlns:ebuttp="urn:ebu:tt:parameters"
    xmlns:ebuttm="urn:ebu:tt:metadata" ttp:timeBase="clock" ttp:clockMode="utc" xml:lang="{language}"
    ebuttp:sequenceIdentifier="{sequence}" ebuttp:sequenceNumber="{number}">
  <head>
    <metadata><ebuttm:documentMetadata/></metadata>
    <styling>
      <style xml:id="rows" tts:fontFamily="proportionalSansSerif" tts:fontSize="80%" tts:lineHeight="125%"
             tts:textAlign="start"/>{styles}
    </styling>
    <layout>
      <region xml:id="low" tts:origin="10% 60%" tts:extent="80% 30%" tts:displayAlign="after"/>
    </layout>
  </head>
  {body}
</tt>
"""


class EbuTtLiveNode(Device):
    """The node to which one stream's sequence is published."""

    name = "EBU-TT-Live"

    def __init__(self, stream: str, url: URL) -> None:
        super().__init__(stream, url)
        self.has_secret = bool(url.user or url.password or url.query_string)
        *_, name, action = ("", "", *url.parts[1:])
        self._sequence = name if name and action == "publish" else stream
        """The sequence's identifier. A node that is addressed as `/NAME/publish` expects that name."""
        # A node ignores a number that it has had, so the count must go on rising when the process restarts.
        self._number = time.time_ns() // 1_000_000

    @classmethod
    def parse(cls, setting: str) -> Self:
        """From `STREAM=URL`. The setting is not quoted back, in case the URL holds a password."""
        with suppress(ValueError):
            if match := _SETTING.fullmatch(setting):
                return cls(match[1], device_url(match[2]))
        raise SettingsError("--ebu-tt-live takes STREAM=URL, as news=ws://192.0.2.7:9000/news/publish")

    @asynccontextmanager
    async def connected(self, roll_up: RollUp) -> AsyncIterator[None]:
        async with aiohttp.ClientSession() as session:
            async with asyncio.timeout(TIMEOUT_S):
                self._socket = await session.ws_connect(self.url, heartbeat=TIMEOUT_S)
            if roll_up.rows and time.time() < roll_up.clears_at:
                await self.send(ScreenChange(), roll_up)  # the node may have restarted, and lost them
            yield

    async def listen(self) -> NoReturn:
        async for _ in self._socket:
            pass
        error = self._socket.exception()
        raise error if isinstance(error, TimeoutError) else TargetError(CLOSED)

    async def send(self, change: ScreenChange, roll_up: RollUp) -> None:
        self._number += 1
        seconds = max(1, math.ceil(roll_up.clears_at - time.time()))
        await self._socket.send_str(document(self._sequence, self._number, roll_up.screen, seconds))


def document(sequence: str, number: int, screen: Screen, seconds: int) -> str:
    """A document that shows the rows for so many seconds at most. With no rows it clears the screen."""
    spans = (f'<span style="{row.colour}">{escape(row.text, quote=False)}</span>' for row in screen.rows)
    paragraph = f'<p xml:id="p1" region="low" style="rows">{"<br/>".join(spans)}</p>'
    return _DOCUMENT.format(
        language=xml_language(screen.language),
        sequence=escape(printable(sequence) or "stream"),
        number=number,
        styles=_STYLES,
        body=f'<body dur="{seconds}s"><div>{paragraph}</div></body>' if screen.rows else "<body/>",
    )
