"""Which hosts are this machine, and which web pages may read a port."""

import asyncio

import aiohttp
import pytest
from aiohttp import web
from prometheus_client import CollectorRegistry

from virgule.errors import SettingsError
from virgule.listening import Origins, is_loopback, listening, probe_routes


@pytest.mark.parametrize(
    "host", ["127.0.0.1", "127.8.0.2", "::1", "[::1]", "::ffff:127.0.0.1", "localhost", "LocalHost."]
)
def test_loopback(host):
    assert is_loopback(host)


@pytest.mark.parametrize(
    "host", ["", "0.0.0.0", "::", "192.0.2.7", "kafka", "127.0.0.1.example.com", "localhost.example.com"]
)
def test_not_loopback(host):
    assert not is_loopback(host)


def ask(headers, origins=None, path="/words", method="GET"):
    async def words(_):
        return web.Response(text="secret")

    async def run():
        routes = [web.get("/words", words), *probe_routes(list, list, CollectorRegistry())]
        async with (
            listening(routes, "127.0.0.1", 0, origins) as port,
            aiohttp.request(method, f"http://127.0.0.1:{port}{path}", headers=headers) as answer,
        ):
            return answer.status, await answer.text(), answer.headers.get("Access-Control-Allow-Origin")

    return asyncio.run(run())


@pytest.mark.parametrize(
    "headers",
    [
        {},
        {"Host": "localhost:80", "Origin": "http://localhost:80"},
        {"Host": "[::1]:80"},
        {"Host": "192.0.2.7"},
        {"Host": "captions:8765"},
        {"Host": "captions.news.svc.cluster.local"},
        {"X-Forwarded-Host": "captions.example.com", "Origin": "https://captions.example.com"},
    ],
)
def test_programs_and_the_servers_own_pages_are_answered(headers):
    assert ask(headers) == (200, "secret", None)


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "https://player.example:8443"},
        {"Host": "rebound.example"},
        {"Host": "rebound.example", "Origin": "http://rebound.example"},
        {"Host": "rebound.example", "X-Forwarded-Host": "localhost"},
        {"Host": "localhost.rebound.example"},
        {"Host": "[no:address"},
    ],
)
def test_other_pages_are_refused_and_the_option_is_named(headers, caplog):
    status, text, shared = ask(headers, Origins(["https://player.example"]))
    assert (status, shared) == (403, None)
    assert "--allow-origin" in text
    assert "--allow-origin" in caplog.text


@pytest.mark.parametrize("allowed", ["https://player.example", "HTTPS://Player.example:443/", "*"])
def test_an_allowed_origin_may_read_and_may_be_the_servers_name(allowed):
    page, origins = "https://player.example", Origins([allowed])
    assert ask({"Origin": page}, origins) == (200, "secret", page)
    assert ask({"Host": "player.example"}, origins) == (200, "secret", None)
    preflight = {"Origin": page, "Access-Control-Request-Method": "POST"}
    assert ask(preflight, origins, method="OPTIONS") == (204, "", page)


def test_monitoring_may_use_any_name():
    assert ask({"Host": "worker-1.example.com"}, path="/healthz")[0] == 200


@pytest.mark.parametrize(
    "text", ["player.example", "https://a.example/page", "https://*.example", "null", ""]
)
def test_what_is_no_origin_is_refused_as_a_setting(text):
    with pytest.raises(SettingsError, match="--allow-origin takes"):
        Origins([text])
