"""`POST /v1/restore`: a body in, and out what `virgule punctuate` would print for it."""

import asyncio
import json
import logging
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from contextvars import ContextVar, copy_context
from itertools import chain
from tempfile import SpooledTemporaryFile
from typing import IO, Any, NoReturn

from aiohttp import web
from xopen import xopen

from virgule.archive.printing import printed
from virgule.archive.reading import FileReader
from virgule.archive.writing import Output
from virgule.captions.profiles import PROFILES
from virgule.errors import InputError
from virgule.formats.files import STDIN
from virgule.records import Rejection
from virgule.web.choices import Chosen
from virgule.web.turns import standing_aside

CONTENT_TYPES = {
    ".json": "application/json",
    ".jsonl": "application/x-ndjson",
    ".vtt": "text/vtt",
    ".srt": "application/x-subrip",
    ".ttml": "application/ttml+xml",
}
"""By an output's suffix. The rest are plain text."""

_SHORT_BYTES = 128 * 1024
"""A longer body waits on disk, since reading it takes many times its size in memory."""
_LONG_AT_ONCE = 2
_STALLED_S = 30
_TICK_S = 0.25
_MOST_WARNINGS = 5

_warnings: ContextVar[list[str]] = ContextVar("warnings")


class Files:
    """Restores bodies on threads.

    `is_abandoned` says when the service can wait for them no longer, and `is_on_air` whether it has sockets.
    """

    def __init__(
        self,
        max_requests: int,
        max_body_bytes: int,
        is_abandoned: Callable[[], bool],
        is_on_air: Callable[[], bool],
    ) -> None:
        self._is_on_air = is_on_air
        self.in_hand = 0
        """The number of requests that are being read, are waiting or are being restored."""
        self._max_requests, self._max_bytes, self._is_abandoned = max_requests, max_body_bytes, is_abandoned
        self._short = ThreadPoolExecutor(max_requests, "virgule-short-files")
        self._long = ThreadPoolExecutor(_LONG_AT_ONCE, "virgule-long-files")

    async def answer(self, request: web.Request, chosen: Chosen) -> web.Response:
        output = Output(request.query.get("to") or "text", PROFILES["bbc"])
        if request.content_type.startswith("multipart/"):
            raise web.HTTPBadRequest(
                text="send the file itself as the body, not a form: curl --data-binary @FILE"
            )
        self._check_size(request.content_length or 0)
        if self.in_hand >= self._max_requests:
            raise web.HTTPTooManyRequests(
                text=f"{self.in_hand} requests are in hand; wait, or raise --max-requests"
            )

        def go_on(_: int = 0) -> None:
            if request.transport is None or self._is_abandoned():
                raise web.HTTPServiceUnavailable(text="the service is stopping")

        def restore(body: IO[bytes], longest: int) -> bytes | None:
            """Give `None` for a body that, unpacked, is longer than this thread is for."""
            self._check_size(size := _unpacked_size(body, self._max_bytes))
            if size > longest:
                return None
            _warnings.set(warnings)
            reader = FileReader(chosen.profiles, content=body.read())
            recordings = printed([STDIN], reader, output, chosen.config_for, _refuse, go_on)
            with standing_aside() if size > _SHORT_BYTES and self._is_on_air() else nullcontext():
                return b"".join(chain.from_iterable(recordings))

        async def restore_on(threads: ThreadPoolExecutor, longest: int) -> bytes | None:
            work = asyncio.wrap_future(threads.submit(copy_context().run, restore, body, longest))
            try:
                while (await asyncio.wait([work], timeout=_TICK_S))[1]:
                    go_on()
                return work.result()
            finally:
                work.cancel()

        self.in_hand, warnings = self.in_hand + 1, list[str]()
        try:
            with SpooledTemporaryFile(_SHORT_BYTES) as body:
                await self._receive(request, body)
                if (answer := await restore_on(self._short, _SHORT_BYTES)) is None:
                    answer = await restore_on(self._long, self._max_bytes) or b""
        finally:
            self.in_hand -= 1
        headers = {"Virgule-Warnings": json.dumps(warnings)} if warnings else {}
        is_lines = output.format == "json" and answer.count(b"\n") != 1  # each recording has a line
        content_type = CONTENT_TYPES.get(".jsonl" if is_lines else output.suffix, "text/plain")
        return web.Response(body=answer, content_type=content_type, charset="utf-8", headers=headers)

    async def _receive(self, request: web.Request, body: IO[bytes]) -> None:
        try:
            while True:
                async with asyncio.timeout(_STALLED_S):
                    if not body.write(await request.content.readany()):
                        break
                self._check_size(body.tell())
        except TimeoutError:
            raise web.HTTPRequestTimeout(text=f"none of the body has come for {_STALLED_S} s") from None
        except (ConnectionError, web.RequestPayloadError):
            raise web.HTTPBadRequest(text="the body is damaged or cut short") from None

    def _check_size(self, size: int) -> None:
        if size > self._max_bytes:
            text = f"the body, unpacked, is over {self._max_bytes} bytes; split it or raise --max-body"
            raise web.HTTPRequestEntityTooLarge(self._max_bytes, size, text=text)


def _refuse(rejection: Rejection) -> NoReturn:
    raise InputError(rejection.reason if rejection.offset is None else str(rejection))


def _unpacked_size(body: Any, most: int) -> int:
    """Count no further than just past `most`, and leave the body at its start."""
    packed_size, size = body.seek(0, os.SEEK_END), body.seek(0)
    with suppress(Exception):  # each decompressor has errors of its own, and the reader will report them
        data = xopen(body, "rb", threads=0)
        while size <= most and (piece := data.read(1 << 16)):
            size += len(piece)
    body.seek(0)
    return int(max(size, packed_size))


def divert_warnings(record: logging.LogRecord) -> bool:
    """A filter for the log. A warning about a body may quote it, and is for its sender and nobody else."""
    warnings = _warnings.get(None)
    if warnings is None or record.levelno != logging.WARNING:
        return True
    if len(warnings) < _MOST_WARNINGS:
        warnings.append(record.getMessage().removeprefix("standard input: ")[:300])
    return False
