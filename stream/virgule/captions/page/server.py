"""Serving the live page. It talks over a WebSocket, since a browser allows a host only six event streams."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from importlib import resources
from urllib.parse import urlsplit

from aiohttp import web

from virgule.captions.page.model import PageModel, StreamView
from virgule.listening import listening
from virgule.wire import Json, dump_json

_FILES = {
    "/": ("index.html", "text/html"),
    "/overlay": ("overlay.html", "text/html"),
    "/page.css": ("page.css", "text/css"),
    "/feed.js": ("feed.js", "text/javascript"),
    "/page.js": ("page.js", "text/javascript"),
    "/overlay.js": ("overlay.js", "text/javascript"),
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}
_FRAME_S = 0.05
_LIST_S = 0.5
_SIGN_OF_LIFE_S = 3
_PING_S = 20


@asynccontextmanager
async def serving(model: PageModel, host: str, port: int) -> AsyncIterator[str]:
    """Gives the page's address. Port 0 is any that is free."""
    closing = asyncio.Event()

    async def feed(request: web.Request) -> web.WebSocketResponse:
        return await _feed(request, model, closing)

    routes = [web.get("/feed", feed), *(web.get(path, _file(*it)) for path, it in _FILES.items())]
    async with listening(routes, host, port) as open_port:
        try:
            yield f"http://{f'[{host}]' if ':' in host else host}:{open_port}/"
        finally:
            closing.set()
            await asyncio.sleep(2 * _FRAME_S)  # for the last words to go out


def _file(name: str, content_type: str) -> Callable[[web.Request], Awaitable[web.Response]]:
    text = resources.files(__package__).joinpath("static", name).read_text(encoding="utf-8")

    async def answer(_: web.Request) -> web.Response:
        return web.Response(text=text, content_type=content_type, headers=_HEADERS)

    return answer


async def _feed(request: web.Request, model: PageModel, closing: asyncio.Event) -> web.WebSocketResponse:
    origin = request.headers.get("Origin")
    if origin and urlsplit(origin).netloc not in (request.host, request.headers.get("X-Forwarded-Host")):
        raise web.HTTPForbidden(text="Only the live page itself may read this feed.")
    socket = web.WebSocketResponse(heartbeat=_PING_S, compress=False, max_msg_size=1024)
    await socket.prepare(request)
    viewer = _Viewer(model, request.query.get("stream"), wants_list="list" in request.query)
    sending = asyncio.create_task(_send(socket, viewer, closing))
    try:
        async for _ in socket:  # a viewer says nothing, but its pongs and its leaving arrive here
            pass
    finally:
        sending.cancel()
    return socket


async def _send(socket: web.WebSocketResponse, viewer: "_Viewer", closing: asyncio.Event) -> None:
    sent_at = 0.0
    with suppress(ConnectionError):
        while True:
            is_last = closing.is_set()
            news = viewer.news(with_list=is_last)
            if news or time.monotonic() - sent_at > _SIGN_OF_LIFE_S:
                await socket.send_str(dump_json(news).decode())
                sent_at = time.monotonic()
            if is_last:
                break
            await asyncio.sleep(_FRAME_S)
        await socket.close()


class _Viewer:
    """What one browser has been told. With no stream named, it watches the first that is open."""

    def __init__(self, model: PageModel, stream: str | None, *, wants_list: bool) -> None:
        self._model, self._stream, self._wants_list = model, stream, wants_list
        self._view: StreamView | None = None
        self._count = self._version = 0
        self._listed: list[Json] | None = None
        self._listed_at = 0.0

    def news(self, *, with_list: bool) -> Json:
        news: Json = {}
        view, profile = self._watched(), self._model.profile
        if view is not self._view:
            self._view, self._count, self._version = view, 0, 0
            news["begin"] = {"lineLength": profile.line_length, "speakerMark": profile.speaker_mark}
        if view and view.version != self._version:
            news["stream"] = view.summary() | view.since(self._count)
            self._count, self._version = view.count, view.version
        if self._wants_list and (with_list or time.monotonic() - self._listed_at >= _LIST_S):
            listed = [it.summary() for it in self._model.streams.values()]
            if listed != self._listed:
                news["streams"] = listed
            self._listed, self._listed_at = listed, time.monotonic()
        return news

    def _watched(self) -> StreamView | None:
        streams = self._model.streams
        if self._stream is not None:
            return streams.get(self._stream)
        if self._view and not self._view.closed:
            return self._view
        return next(
            (it for it in streams.values() if not it.closed), self._view or next(iter(streams.values()), None)
        )
