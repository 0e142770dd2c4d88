"""The web service's routes, its errors and metrics, and how it stops."""

import asyncio
import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib import resources
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client import CollectorRegistry, Gauge, Histogram, ProcessCollector

from virgule.errors import InputError, ModelError, SettingsError
from virgule.listening import listening, page_routes, probe_routes, url_of
from virgule.pipeline.processor import CRASHED, log_crash
from virgule.pipeline.stream_configs import StreamConfigs
from virgule.web.access import Access
from virgule.web.choices import Choices
from virgule.web.files import Files
from virgule.web.sockets import Sockets
from virgule.web.turns import ModelInTurns, Turns

_GRACE_S = 10
"""After a signal, work that is in hand has this long to finish."""
_ABANDONING_S = 2
_TICK_S = 0.25
_GPU_TURN_WINDOWS = 256
_REQUEST_SECONDS = (0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30, 120, 600)
_ERROR_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}, 503: {"Retry-After": "5"}}


@dataclass(frozen=True, slots=True)
class Capacity:
    """How much the service takes on at once."""

    cores: int
    max_streams: int
    max_requests: int
    max_body_bytes: int


class Service:
    """Make it inside the event loop that is to run it."""

    def __init__(self, configs: StreamConfigs, access: Access, capacity: Capacity) -> None:
        self._configs, self._access = configs, access
        self._stopped_at: float | None = None
        is_on_cpu = all(model.device == "cpu" for model in configs.models.values())
        self._turns = turns = Turns(max(2, capacity.cores) if is_on_cpu else _GPU_TURN_WINDOWS)
        loop = asyncio.get_running_loop()
        self._choices = Choices(configs, lambda model: ModelInTurns(model, turns, loop))
        self._files = Files(
            capacity.max_requests,
            capacity.max_body_bytes,
            lambda: self._stopping_s() > _GRACE_S,
            lambda: bool(self._sockets.open),
        )
        self._sockets = Sockets(capacity.max_streams, configs.bundles, turns, self._stopping_s)

        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        for name, about, count in (
            ("sockets", "Open sockets.", lambda: len(self._sockets.open)),
            ("streams", "Open streams, of which a socket may have several.", lambda: self._sockets.streams),
            ("requests", "Posted bodies that are in hand.", lambda: self._files.in_hand),
        ):
            Gauge(f"virgule_api_{name}", about, registry=registry).set_function(count)
        self._seconds = Histogram(
            "virgule_api_request_seconds",
            "Time to answer a request, or for which a socket was open.",
            ("route", "status"),
            buckets=_REQUEST_SECONDS,
            registry=registry,
        )

    def stop(self) -> None:
        self._stopped_at = self._stopped_at or time.monotonic()

    async def run(self, announce: Callable[[str], object]) -> None:
        """Serve until `stop` is called and the work in hand is done. `announce` is given the address."""
        access, description = self._access, openapi()

        async def restore(request: web.Request) -> web.Response:
            return await self._files.answer(request, self._choices.choose(request.query, live=False))

        async def stream(request: web.Request) -> web.WebSocketResponse:
            return await self._sockets.answer(request, self._choices.choose(request.query, live=True))

        async def choices(_: web.Request) -> web.Response:
            return web.json_response(self._choices.listed())

        async def describe(_: web.Request) -> web.Response:
            return web.json_response(description)

        @web.middleware
        async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
            started, response = time.monotonic(), await self._answer(request, handler)
            if request.path.startswith("/v1/") and request.match_info.http_exception is None:
                self._seconds.labels(request.path, response.status).observe(time.monotonic() - started)
            return response

        routes = [
            web.post("/v1/restore", restore),
            web.get("/v1/stream", stream),
            web.get("/v1/choices", choices),
            web.get("/openapi.json", describe),
            *probe_routes(list, lambda: ["the service is stopping"] * bool(self._stopped_at), self._registry),
            *page_routes(__package__),
        ]
        options: dict[str, Any] = {"middlewares": [guard], "tls": access.tls}
        async with listening(routes, access.host, access.port, access.origins, **options) as port:
            announce(url_of(access.host, port, is_secure=bool(access.tls)))
            while not self._stopped_at or self._sockets.open or self._files.in_hand:
                if self._stopping_s() > _GRACE_S + _ABANDONING_S:
                    break
                await asyncio.sleep(_TICK_S)
                await asyncio.to_thread(self._configs.refresh_files)
            self._turns.is_closed = True

    def _stopping_s(self) -> float:
        """How long ago the service was told to stop, or else 0."""
        return time.monotonic() - self._stopped_at if self._stopped_at else 0.0

    async def _answer(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        """Check the token, and turn whatever goes wrong into JSON."""
        try:
            if request.path.startswith("/v1/") and not self._access.admits(request):
                return _error(401, "this needs the service's token; send `Authorization: Bearer TOKEN`")
            if request.path.startswith("/v1/") and self._stopped_at:
                return _error(503, "the service is stopping")
            return await handler(request)
        except (web.HTTPNotFound, web.HTTPMethodNotAllowed) as error:
            return _error(error.status, "there is no such route; /openapi.json lists them")
        except web.HTTPException as error:
            return _error(error.status, error.text or error.reason)
        except (InputError, SettingsError) as error:
            return _error(400, str(error))
        except ModelError as error:
            return _error(503, str(error))
        except MemoryError:
            return _error(503, "the service is out of memory; wait, or send less at once")
        except Exception as error:
            log_crash("a request crashed", error)
            return _error(500, CRASHED)


def openapi() -> Any:
    """The routes' description, with the messages' published schemas as its components."""
    folder = resources.files(__package__).joinpath("schema")
    document = json.loads(folder.joinpath("openapi.json").read_bytes())
    for name in ("hypothesis", "update"):
        text = folder.joinpath(f"{name}.json").read_text(encoding="utf-8")
        moved = text.replace('"#/$defs/', f'"#/components/schemas/{name}/$defs/')
        document["components"]["schemas"][name] = json.loads(moved)
    return document


def _error(status: int, message: str) -> web.Response:
    return web.json_response({"error": message}, status=status, headers=_ERROR_HEADERS.get(status))
