"""Serving the live page. It talks over a WebSocket, since a browser allows a host only six event streams."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import NoReturn

import msgspec
from aiohttp import web

from virgule.captions.page.model import KEPT_WORDS, PageModel, StreamView
from virgule.listening import Origins, listening, page_routes, url_of
from virgule.wire import Json

_FRAME_S = 0.05
_LIST_S = 0.5
_SIGN_OF_LIFE_S = 3
_PING_S = 20


@asynccontextmanager
async def serving(
    model: PageModel,
    host: str,
    port: int,
    other_routes: Iterable[web.RouteDef] = (),
    origins: Origins | None = None,
) -> AsyncIterator[str]:
    """Serve the page, and give its address. Port 0 is any that is free."""
    closing = asyncio.Event()

    async def keep_time() -> NoReturn:
        while True:
            await asyncio.sleep(_FRAME_S)
            model.advance()

    routes = [web.get("/feed", partial(_feed, model, closing)), *page_routes(__package__), *other_routes]
    async with listening(routes, host, port, origins) as open_port:
        clock = asyncio.create_task(keep_time())
        try:
            yield url_of(host, open_port)
        finally:
            clock.cancel()
            closing.set()
            await asyncio.sleep(2 * _FRAME_S)  # for the last words to go out


async def _feed(model: PageModel, closing: asyncio.Event, request: web.Request) -> web.WebSocketResponse:
    socket = web.WebSocketResponse(heartbeat=_PING_S, compress=False, max_msg_size=1024)
    await socket.prepare(request)
    viewer = _Viewer(model, request.query)
    sending = asyncio.create_task(_send(socket, viewer, closing))
    try:
        async for _ in socket:  # a viewer says nothing, but its pongs and its leaving arrive here
            pass
    finally:
        sending.cancel()
        viewer.leave()
    return socket


async def _send(socket: web.WebSocketResponse, viewer: "_Viewer", closing: asyncio.Event) -> None:
    sent_at = 0.0
    with suppress(ConnectionError):
        while True:
            is_last = closing.is_set()
            news = viewer.news(is_last=is_last)
            if news or time.monotonic() - sent_at > _SIGN_OF_LIFE_S:
                await socket.send_str(msgspec.json.encode(news).decode())
                sent_at = time.monotonic()
            if is_last:
                break
            await asyncio.sleep(_FRAME_S)
        await socket.close()


class _Viewer:
    """What one browser has been told. If it names no stream it is given the first, and keeps it."""

    def __init__(self, model: PageModel, query: Mapping[str, str]) -> None:
        self._model, self._stream = model, query.get("stream")
        self._wants_list, self._is_overlay = "list" in query, "overlay" in query
        self._view: StreamView | None = None
        self._count, self._version = 0, -1
        self._screen: Json | None = None
        self._listed: list[tuple[str, int]] | None = None
        self._listed_at = 0.0

    def news(self, *, is_last: bool) -> Json:
        """What has changed since the last call."""
        news = self._follow_stream()
        if (view := self._view) and self._is_overlay:
            if (screen := view.screen()) != self._screen:
                news["screen"], self._screen = screen | {"now": time.time()}, screen
        elif view and view.version != self._version:
            news["stream"] = view.summary() | {
                "entries": view.transcript.since(self._count),
                "pending": view.pending,
            }
            self._count, self._version = view.transcript.count, view.version
        if self._wants_list and (is_last or time.monotonic() - self._listed_at >= _LIST_S):
            views = self._model.streams.values()
            listed = [(view.name, view.version) for view in views]
            if listed != self._listed:
                news["streams"] = [view.summary() for view in views]
            self._listed, self._listed_at = listed, time.monotonic()
        return news

    def leave(self) -> None:
        if self._view and self._is_overlay:
            self._model.overlays -= Counter([self._view.name])

    def _follow_stream(self) -> Json:
        """The `begin` message, if the stream has only now appeared."""
        streams, profile = self._model.streams, self._model.profile
        if self._stream is None and streams:
            self._stream = min(streams.values(), key=lambda view: view.closed).name
        view = streams.get(self._stream or "")
        if view is None or view is self._view:
            return {}
        self.leave()
        self._view, self._count, self._version = view, 0, -1
        if self._is_overlay:
            self._model.overlays[view.name] += 1
        return {
            "begin": {
                "name": view.name,
                "id": view.id,
                "columns": profile.line_length,
                "depth": profile.depth,
                "kept": KEPT_WORDS,
            }
        }
