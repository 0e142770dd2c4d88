"""Opening a web port, keeping other sites' pages out of it, and the probes and metrics served on it."""

import ipaddress
import logging
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterable, Sequence
from contextlib import asynccontextmanager
from functools import lru_cache
from importlib import resources
from importlib.resources.abc import Traversable
from urllib.request import getproxies, proxy_bypass

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest
from yarl import URL

from virgule.errors import SettingsError, quoted

log = logging.getLogger(__name__)

Check = Callable[[], Sequence[str]]
"""A function that lists what is wrong, if anything is."""

PROBES = ("/healthz", "/readyz", "/metrics")
"""These hold nobody's words, so monitoring may ask for them by any of the machine's names."""

_PRIVATE_DOMAINS = (".localhost", ".local", ".internal", ".home.arpa", ".svc")
"""Nobody can register a name under these."""

_CONTENT_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript"}
_PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def is_loopback(host: str) -> bool:
    """Whether a name or address, with no port, can only be this machine. No name is looked up."""
    address = _address(host)
    return address.is_loopback if address else host.lower().removesuffix(".") == "localhost"


def proxy_for(url: URL) -> str | None:
    """The proxy that `HTTPS_PROXY` and its like name for a request, if any.

    aiohttp's `trust_env` would also take a login from .netrc, and send loopback's secrets to a proxy.
    """
    host = url.host or ""
    proxy = None if is_loopback(host) or proxy_bypass(host) else getproxies().get(url.scheme)
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        address = ipaddress.ip_address(host.removeprefix("[").removesuffix("]"))
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


class Origins:
    """The web pages that may read a server: its own, and those of `--allow-origin`, where `*` is any.

    A stranger's page can pass for the server's own, by pointing its site's name at the server's address (DNS
    rebinding). So a `Host` that a stranger could have registered must be allowed as well, unless `any_host`
    says that something else, such as a token, keeps strangers out.
    """

    def __init__(self, allowed: Collection[str] = (), *, any_host: bool = False) -> None:
        self._any_origin, self._any_host = "*" in allowed, any_host or "*" in allowed
        self._allowed = set()
        for text in set(allowed) - {"*"}:
            if not (origin := _origin(text)):
                raise SettingsError(f"--allow-origin takes https://HOST[:PORT] or *, not {quoted(text)}")
            self._allowed.add(origin)

    def allows(self, origin: str) -> bool:
        return self._any_origin or _origin(origin) in self._allowed

    def refusal(self, request: web.Request) -> str | None:
        """Why the request may not be answered, if it may not."""
        if request.path not in PROBES and not self._is_own_name(request.host):
            address = f"{request.scheme}://{request.host[:100]}"
            return f"this server is not known by that name; if it is right, add --allow-origin {address!r}"
        origin = request.headers.get("Origin")
        own = (request.host, request.headers.get("X-Forwarded-Host"))
        if origin is None or origin.partition("://")[2] in own or self.allows(origin):
            return None
        return f"pages of another origin may not read this; to let them, add --allow-origin {origin[:100]!r}"

    def _is_own_name(self, host: str) -> bool:
        if self._any_host:
            return True
        if not (url := _origin(f"http://{host}")) or not (name := url.host):
            return False
        is_private = bool(_address(name)) or "." not in name or name.endswith(_PRIVATE_DOMAINS)
        return is_private or any(origin.host == name for origin in self._allowed)


def _origin(text: str) -> URL | None:
    """The origin in the one form that browsers send, or `None` if the text is anything more or less."""
    try:
        url = URL(text)
        is_bare = url.scheme and url.host and url.path_qs == "/" and not url.user and "*" not in url.host
        return URL(str(url.origin())) if is_bare else None
    except ValueError:
        return None


@asynccontextmanager
async def listening(
    routes: Iterable[web.RouteDef],
    host: str,
    port: int,
    origins: Origins | None = None,
    *,
    middlewares: Iterable[Middleware] = (),
    tls: ssl.SSLContext | None = None,
) -> AsyncIterator[int]:
    """Serve the routes to those origins, and give the port in use. Port 0 is any that is free."""
    app = web.Application()
    _guard(app, origins or Origins())
    app.middlewares.extend(middlewares)
    app.add_routes(routes)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.5)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port, ssl_context=tls).start()
        except OSError as error:
            fix = "set --web-port or --web-host"
            raise SettingsError(f"cannot listen on {host}:{port} ({error.strerror}); {fix}") from None
        yield runner.addresses[0][1]
    finally:
        await runner.cleanup()


def url_of(host: str, port: int, *, is_secure: bool = False) -> str:
    return str(
        URL.build(scheme="https" if is_secure else "http", host=host or "localhost", port=port, path="/")
    )


def _guard(app: web.Application, origins: Origins) -> None:
    """Refuse other origins on every route, and tell browsers which are allowed (CORS)."""

    @lru_cache(maxsize=64)
    def warn_once(refusal: str) -> None:  # a browser shows the refused page nothing of the answer
        log.warning("%s", refusal)

    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        if refusal := origins.refusal(request):
            warn_once(refusal)
            return web.json_response({"error": refusal}, status=403)
        if request.method == "OPTIONS" and "Access-Control-Request-Method" in request.headers:
            allowed = "Authorization, Content-Type, Range"
            return web.Response(status=204, headers={"Access-Control-Allow-Headers": allowed})
        return await handler(request)

    async def share(request: web.Request, response: web.StreamResponse) -> None:
        response.headers.add("Vary", "Origin")
        if (origin := request.headers.get("Origin")) and origins.allows(origin):
            response.headers["Access-Control-Allow-Origin"] = origin
            response.headers["Access-Control-Expose-Headers"] = "*"

    app.middlewares.append(check)
    app.on_response_prepare.append(share)


def page_routes(package: str) -> list[web.RouteDef]:
    """A route for each file in the package's `static` folder. `index.html` is `/`, and `x.html` is `/x`."""

    def route(file: Traversable) -> web.RouteDef:
        text, content_type = file.read_text(encoding="utf-8"), _CONTENT_TYPES[file.name.rpartition(".")[2]]

        async def answer(_: web.Request) -> web.Response:
            return web.Response(text=text, content_type=content_type, headers=_PAGE_HEADERS)

        return web.get("/" + file.name.removesuffix(".html").removesuffix("index"), answer)

    files = resources.files(package).joinpath("static").iterdir()
    return [route(file) for file in files if file.name.rpartition(".")[2] in _CONTENT_TYPES]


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
