"""Where a password, a client secret or a token may go. No test here can reach another machine."""

import asyncio
import socket
import threading
from socketserver import StreamRequestHandler, TCPServer

import pytest
from aiohttp import ThreadedResolver
from aiokafka.conn import create_conn
from click.testing import CliRunner

from virgule.cli import main
from virgule.errors import SettingsError
from virgule.kafka import clients  # noqa: F401 - importing it mends aiokafka
from virgule.kafka.cluster import Cluster

LOGIN = {"sasl_username": "me", "sasl_password": "hunter2"}
PLAIN = LOGIN | {"sasl_mechanism": "PLAIN"}
OAUTH = LOGIN | {"sasl_mechanism": "OAUTHBEARER"}
FAR = "kafka.invalid:9092"


@pytest.fixture(autouse=True)
def looked_up(monkeypatch):
    """The names that a connection was begun to. None is looked up, and each fails."""
    names = []

    def refuse(host, *_, **__):
        names.append(host)
        raise socket.gaierror("this test has no network")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr("aiohttp.connector.DefaultResolver", ThreadedResolver)
    return names


@pytest.mark.parametrize(
    "options",
    [
        PLAIN | {"brokers": FAR},
        PLAIN | {"brokers": f"localhost,{FAR}"},
        PLAIN | {"brokers": "127.0.0.1.invalid"},
        {"brokers": FAR, "sasl_mechanism": "OAUTHBEARER", "sasl_token_file": "token"},
        OAUTH | {"brokers": FAR, "sasl_token_url": "https://login.invalid/token"},
        OAUTH | {"tls": True, "sasl_token_url": "http://login.invalid/token"},
    ],
)
def test_a_secret_leaves_the_machine_in_the_clear_only_if_that_is_allowed(options):
    with pytest.raises(SettingsError, match=r"invalid' unencrypted; .* --allow-cleartext"):
        Cluster(**options)
    assert Cluster(**options, allow_cleartext=True).client_options["sasl_mechanism"]


@pytest.mark.parametrize(
    "options",
    [
        PLAIN | {"brokers": "localhost:9092,127.0.0.2,[::1]:9093"},
        PLAIN | {"brokers": FAR, "tls": True},
        LOGIN | {"brokers": FAR, "sasl_mechanism": "SCRAM-SHA-512"},
        OAUTH | {"brokers": FAR, "tls": True, "sasl_token_url": "http://[::1]:8080/token"},
    ],
)
def test_what_shows_no_secret_to_the_network_needs_no_option(options):
    assert Cluster(**options).client_options["sasl_mechanism"]


@pytest.mark.parametrize("command", [["serve"], ["doctor"], ["feed", "-"], ["captions"], ["replay"]])
def test_each_command_refuses_before_it_connects(command, looked_up):
    options = ["--broker", FAR, "--sasl-mechanism", "PLAIN", "--sasl-username", "me"]
    done = CliRunner().invoke(main, [*command, *options], env={"VIRGULE_SASL_PASSWORD": "hunter2"})

    assert (done.exit_code, looked_up) == (1, [])
    assert "--allow-cleartext" in done.output


@pytest.mark.parametrize(("allowed", "error"), [(False, SettingsError), (True, socket.gaierror)])
def test_a_broker_on_loopback_cannot_send_the_password_on_to_another(looked_up, allowed, error):
    protocol = Cluster(**PLAIN, allow_cleartext=allowed).client_options["security_protocol"]

    with pytest.raises(error):
        asyncio.run(create_conn("advertised.invalid", 9092, security_protocol=protocol))
    assert looked_up == ["advertised.invalid"] * allowed


@pytest.fixture
def proxy(monkeypatch):
    """A proxy that the usual variables name. It refuses everything, and keeps the head of each request."""
    heads = []

    class Handler(StreamRequestHandler):
        def handle(self):
            heads.append(b"".join(iter(self.rfile.readline, b"\r\n")))
            self.wfile.write(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n")

    with TCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        for name in ("http_proxy", "https_proxy", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
            monkeypatch.setenv(name.upper(), f"http://127.0.0.1:{server.server_address[1]}")
        monkeypatch.setenv("NO_PROXY", "inside.invalid")
        yield heads
        server.shutdown()


def fail_to_get_a_token(url):
    provider = Cluster(**OAUTH, sasl_token_url=url).client_options["sasl_oauth_token_provider"]
    with pytest.raises(OSError, match="--sasl-token-url cannot be reached"):
        asyncio.run(provider.token())


def test_a_token_request_goes_through_the_proxy_which_sees_no_secret(proxy, looked_up):
    fail_to_get_a_token("https://login.invalid/token")

    [head] = proxy
    assert head.startswith(b"CONNECT login.invalid:443 ")
    assert (b"authorization" in head.lower(), looked_up) == (False, [])


@pytest.mark.parametrize("url", ["https://inside.invalid/token", "http://localhost/token"])
def test_loopback_and_no_proxy_hosts_are_asked_directly(proxy, looked_up, url):
    fail_to_get_a_token(url)

    assert (proxy, looked_up) == ([], [url.split("/")[2]])
