"""Who may reach the service: this machine, or else those who have the token, over TLS."""

import hmac
import ssl
from collections.abc import Sequence
from pathlib import Path

from aiohttp import web

from virgule.errors import SettingsError
from virgule.listening import Origins, is_loopback

BEARER = "bearer"
"""A browser cannot give a WebSocket a header, so it offers this and then the token as subprotocols."""

_SHORTEST_TOKEN = 16


class Access:
    """Where the service listens, and what it asks of a request."""

    def __init__(
        self,
        web_host: str,
        web_port: int,
        origins: Sequence[str],
        token_file: Path | None,
        web_cert: Path | None,
        web_key: Path | None,
        behind_proxy: bool,
    ) -> None:
        """Take the command's options, and refuse any that would leave words or the token exposed."""
        if not token_file and (behind_proxy or not is_loopback(web_host)):
            raise SettingsError(
                "other machines could reach the service, so it needs a token; give --token-file"
            )
        if not (web_cert or behind_proxy or is_loopback(web_host)):
            fix = "give --web-cert, or --behind-proxy if a proxy provides TLS"
            raise SettingsError(f"the token and the words would cross the network in the clear; {fix}")
        if web_key and not web_cert:
            raise SettingsError("--web-key is the key of a certificate; give --web-cert too")
        token = token_file.read_bytes().strip() if token_file else None
        if token is not None and (
            len(token) < _SHORTEST_TOKEN or not all(33 <= byte < 127 for byte in token)
        ):
            fix = "make one with `openssl rand -hex 24`"
            raise SettingsError(
                f"{token_file} must hold one word of {_SHORTEST_TOKEN} or more ASCII characters; {fix}"
            )
        self.host, self.port, self._token = web_host, web_port, token
        self.tls = _tls(web_cert, web_key) if web_cert else None
        self.origins = Origins(origins, any_host=bool(token))

    def admits(self, request: web.Request) -> bool:
        if self._token is None:
            return True
        given = request.headers.get("Authorization") or request.headers.get("Sec-WebSocket-Protocol", "")
        scheme, _, token = given.partition(" " if "Authorization" in request.headers else ",")
        is_right = hmac.compare_digest(token.strip().encode(errors="replace"), self._token)
        return is_right and scheme.lower() == BEARER


def _tls(certificate: Path, key: Path | None) -> ssl.SSLContext:
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(certificate, key, password="")
    except OSError as error:
        files = " and ".join(str(path) for path in (certificate, key) if path)
        raise SettingsError(
            f"cannot read a PEM certificate and its unencrypted key in {files}: {error.strerror}"
        ) from None
    return context
