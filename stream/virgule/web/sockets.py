"""`GET /v1/stream`: a WebSocket of messages in, and of updates and rejections out."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, suppress

from aiohttp import WSCloseCode, WSMsgType, web

from virgule import limits
from virgule.api import follow
from virgule.formats.live import source_of
from virgule.messages import Update
from virgule.pipeline.bundles import Bundles
from virgule.pipeline.processor import CRASHED, Processor, log_crash
from virgule.web.access import BEARER
from virgule.web.choices import Chosen
from virgule.web.turns import Turns
from virgule.wire import dump_json, update_to_json

_EXPIRE_AFTER_S = 3600
_QUIET_S = 0.5
_PING_S = 20
_STALLED_S = 60
_LAST_READING_S = 1
"""Once the service is stopping, a socket is read for this long at most, for the messages already sent."""


class Sockets:
    """The open sockets. Each has a processor of its own, so their streams' names never meet."""

    def __init__(
        self, max_streams: int, bundles: Bundles, turns: Turns, stopping_s: Callable[[], float]
    ) -> None:
        self.open: set[Processor] = set()
        self._max_streams, self._bundles = max_streams, bundles
        self._turns, self._stopping_s = turns, stopping_s

    @property
    def streams(self) -> int:
        return sum(len(processor.streams) for processor in tuple(self.open))

    async def answer(self, request: web.Request, chosen: Chosen) -> web.WebSocketResponse:
        stream = source_of(None, request.query.get("stream", "default"))
        profile_for = chosen.profiles.for_stream
        socket = web.WebSocketResponse(
            autoclose=False,
            compress=False,
            max_msg_size=limits.RECORD_BYTES + 1,
            protocols=[BEARER],
            timeout=1,
        )
        if not socket.can_prepare(request):
            raise web.HTTPBadRequest(
                text="this route is a WebSocket; for a whole text or file, post to /v1/restore"
            )
        if max(len(self.open), self.streams) >= self._max_streams:
            raise web.HTTPTooManyRequests(
                text=f"{self._max_streams} streams are open; wait, or raise --max-streams"
            )
        processor = Processor(
            chosen.config_for,
            lambda source: profile_for(source).format,
            lambda name, language: self._bundles.is_loaded(profile_for(name).model, language),
            has_room=lambda: self.streams < self._max_streams,
            expire_after_s=_EXPIRE_AFTER_S,
        )
        self.open.add(processor)
        try:
            await socket.prepare(request)
            await self._follow(socket, processor, stream)
        except (ConnectionError, TimeoutError):  # the client has gone, or has stopped reading
            if request.transport:
                request.transport.abort()
        except Exception as error:
            log_crash("a socket crashed", error)
            await socket.close(code=WSCloseCode.INTERNAL_ERROR, message=CRASHED.encode())
        finally:
            self.open.remove(processor)
        return socket

    async def _follow(self, socket: web.WebSocketResponse, processor: Processor, stream: str) -> None:
        async with aclosing(follow(self._messages(socket), processor, self._turns, stream)) as outcomes:
            async for outcome in outcomes:
                if isinstance(outcome, Update):
                    sent = update_to_json(outcome)
                else:
                    sent = {"rejected": outcome.reason, "offset": outcome.offset}
                async with asyncio.timeout(_STALLED_S):
                    await socket.send_str(dump_json(sent).decode())
        if self._stopping_s():
            await socket.close(code=WSCloseCode.GOING_AWAY, message=b"the service is stopping")
        await socket.close()

    async def _messages(self, socket: web.WebSocketResponse) -> AsyncIterator[str | bytes]:
        """Yield messages until the client or the service stops. Pings keep a quiet socket open in proxies."""
        ping_at = time.monotonic() + _PING_S
        while self._stopping_s() < _LAST_READING_S:
            with suppress(TimeoutError):
                message = await socket.receive(_QUIET_S)
                if message.type not in (WSMsgType.TEXT, WSMsgType.BINARY):
                    return
                yield message.data
            if time.monotonic() > ping_at:
                ping_at = time.monotonic() + _PING_S
                await socket.ping()
