"""Bearer tokens for SASL OAUTHBEARER. A token is asked for whenever a client opens a connection."""

import asyncio
import re
import time
from base64 import b64encode
from typing import TYPE_CHECKING
from urllib.parse import quote_plus

import aiohttp
import orjson
from aiokafka.abc import AbstractTokenProvider
from yarl import URL

from virgule.listening import proxy_for

if TYPE_CHECKING:
    from virgule.kafka.cluster import Cluster

_TOKEN = re.compile(r"[\w.~+/-]+=*", re.ASCII)
_TIMEOUT_S = 10
_USED_SHARE = 0.5
"""How much of a token's life may pass before a new one is fetched."""


class TokenProvider(AbstractTokenProvider):  # type: ignore[misc]
    """Reads the token from a file that something else renews, or fetches it with client credentials.

    A failure is an `OSError`, which aiokafka takes for a failed connection and tries again later.
    """

    def __init__(self, cluster: "Cluster") -> None:
        self._cluster = cluster
        self._token, self._renew_at = "", 0.0

    def extensions(self) -> dict[str, str]:
        return dict(extension.split("=", 1) for extension in self._cluster.sasl_extensions)

    async def token(self) -> str:
        if path := self._cluster.sasl_token_file:
            try:
                token = (await asyncio.to_thread(path.read_text, "utf-8-sig", "replace")).strip()
            except OSError as error:
                raise OSError(f"cannot read --sasl-token-file {path}: {error.strerror}") from None
            if not _TOKEN.fullmatch(token):
                raise OSError(f"--sasl-token-file {path} must hold a bearer token and nothing else")
            return token
        if time.time() >= self._renew_at:
            self._token, life_s = await self._fetch()
            self._renew_at = time.time() + _USED_SHARE * life_s
        return self._token

    async def _fetch(self) -> tuple[str, float]:
        """A token and the seconds that it lasts, by the client credentials grant of RFC 6749."""
        cluster = self._cluster
        url = URL(str(cluster.sasl_token_url))
        proxy = proxy_for(url)
        login = ":".join(quote_plus(part or "") for part in (cluster.sasl_username, cluster.sasl_password))
        form = {"grant_type": "client_credentials"} | (
            {"scope": cluster.sasl_scope} if cluster.sasl_scope else {}
        )
        try:
            async with aiohttp.request(
                "POST",
                url,
                proxy=proxy,
                data=form,
                headers={"Authorization": f"Basic {b64encode(login.encode()).decode()}"},
                allow_redirects=False,
                timeout=aiohttp.ClientTimeout(_TIMEOUT_S),
            ) as response:
                body = await response.read()
        except (aiohttp.ClientError, TimeoutError) as error:
            fix = "check it and HTTPS_PROXY" if proxy else "check it"
            raise OSError(f"--sasl-token-url cannot be reached ({type(error).__name__}); {fix}") from None
        try:
            answer = orjson.loads(body)
            if _TOKEN.fullmatch(answer["access_token"]):
                return answer["access_token"], float(answer.get("expires_in", 60))
        except (ValueError, LookupError, TypeError):
            pass
        fix = "check it, --sasl-username, the password and --sasl-scope"
        raise OSError(f"--sasl-token-url gave no token (HTTP {response.status}); {fix}")
