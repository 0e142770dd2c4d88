"""Opening a web port, and the probes and metrics that the worker and the captions serve on theirs."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from contextlib import asynccontextmanager

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest

from virgule.errors import SettingsError

Check = Callable[[], Sequence[str]]
"""A function that lists what is wrong, if anything is."""


@asynccontextmanager
async def listening(routes: Iterable[web.RouteDef], host: str, port: int) -> AsyncIterator[int]:
    """Serve the routes, and give the port in use. Port 0 is any that is free."""
    app = web.Application()
    app.add_routes(routes)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.5)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            fix = "set --web-port or --web-host"
            raise SettingsError(f"cannot listen on {host}:{port} ({error.strerror}); {fix}") from None
        yield runner.addresses[0][1]
    finally:
        await runner.cleanup()


def probe_routes(live: Check, ready: Check, registry: CollectorRegistry) -> list[web.RouteDef]:
    """The routes `/healthz`, `/readyz` and `/metrics`."""

    async def metrics(_: web.Request) -> web.Response:
        return web.Response(body=generate_latest(registry), headers={"Content-Type": CONTENT_TYPE_LATEST})

    return [
        web.get("/healthz", _probe(live)),
        web.get("/readyz", _probe(ready)),
        web.get("/metrics", metrics),
    ]


def _probe(check: Check) -> Callable[[web.Request], Awaitable[web.Response]]:
    async def answer(_: web.Request) -> web.Response:
        problems = list(check())
        return web.json_response({"ok": not problems, "problems": problems}, status=503 if problems else 200)

    return answer
