"""A real broker that is set up like a managed one: with TLS, SASL, ACLs and limits on topics' settings."""

import base64
import json
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qs

import pytest
from confluent_kafka.admin import AclBinding

from broker import Broker, compile_plugin, free_port
from support import rigged
from support.commands import error_line, virgule, wait_until
from support.kafka import Deployment
from support.rigged import Rigged
from support.studio import Studio, saying
from virgule.errors import SettingsError
from virgule.kafka.cluster import Cluster

PASSWORD, KEY_PASSWORD = "correct-horse", "battery-staple"
MECHANISMS = ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"]


def bearer_token(life_s, scope="kafka"):
    """An unsigned JWT, which is what the broker's own validator takes."""
    parts = (
        {"alg": "none"},
        {"sub": "virgule", "scope": scope, "iat": time.time() - 1, "exp": time.time() + life_s},
    )
    return "".join(
        base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") + "." for part in parts
    )


TOKEN = bearer_token(86_400)


def make_certificates(folder):
    def certify(name, *options):
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-keyout", f"{name}.key"]
        command = ["openssl", "req", "-x509", *key, "-subj", f"/CN={name}", "-out", f"{name}.pem", *options]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)

    signed = ["-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"]
    certify("ca", "-noenc", "-addext", "keyUsage=keyCertSign")
    certify("stranger", "-noenc")
    certify("broker", "-noenc", *signed, "-addext", "subjectAltName=IP:127.0.0.1")
    certify("client", "-passout", f"pass:{KEY_PASSWORD}", *signed)
    (folder / "both.pem").write_text(
        "".join((folder / f"broker.{part}").read_text() for part in ("key", "pem"))
    )
    (folder / "password").write_text(f"{PASSWORD}\n")
    (folder / "token").write_text(f"{TOKEN}\n")
    (folder / "expired").write_text(bearer_token(-0.5))


@pytest.fixture(scope="module")
def managed(java, tmp_path_factory):
    """A broker, its folder of certificates, and its addresses by protocol."""
    folder = tmp_path_factory.mktemp("managed")
    make_certificates(folder)
    ports = {protocol: free_port() for protocol in ("SSL", "SASL_SSL", "SASL_PLAINTEXT")}
    properties = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": folder / "both.pem",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": folder / "ca.pem",
        "listener.name.ssl.ssl.client.auth": "required",
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS;User:CN=client",
        "sasl.enabled.mechanisms": ",".join([*MECHANISMS, "OAUTHBEARER"]),
        "connections.max.reauth.ms": 3_600_000,  # so that a connection ends when its token does
        "create.topic.policy.class.name": "ManagedLimits",
    }
    logins = dict.fromkeys(MECHANISMS, "scram.ScramLoginModule required") | {
        "PLAIN": f'plain.PlainLoginModule required user_virgule="{PASSWORD}"',
        "OAUTHBEARER": 'oauthbearer.OAuthBearerLoginModule required unsecuredValidatorRequiredScope="kafka" '
        'unsecuredLoginStringClaim_sub="broker"',
    }
    for listener in ("sasl_ssl", "sasl_plaintext"):
        for mechanism, login in logins.items():
            name = f"listener.name.{listener}.{mechanism.lower()}.sasl.jaas.config"
            properties[name] = f"org.apache.kafka.common.security.{login};"
    compile_plugin(Path(__file__).with_name("ManagedLimits.java"), folder)
    broker = Broker(folder / "kafka", listeners=ports, properties=properties, plugins=folder)
    broker.start(*(f"--add-scram={name}=[name=virgule,password={PASSWORD}]" for name in MECHANISMS[1:]))
    yield broker, folder, {protocol: f"127.0.0.1:{port}" for protocol, port in ports.items()}
    broker.stop(kill=True)


def grant(deployment):
    """What docs/deployment.md lists and no more, but for `virgule feed` writing hypotheses."""
    prefix = deployment.prefix
    topics = {"hypotheses": "READ WRITE", "state": "READ WRITE", "updates": "WRITE", "rejected": "WRITE"}
    rights = [
        ("GROUP", prefix, "LITERAL", "READ"),
        ("TRANSACTIONAL_ID", f"{prefix}.state", "PREFIXED", "WRITE"),
    ]
    for role, own in topics.items():
        rights += [
            ("TOPIC", f"{prefix}.{role}", "LITERAL", right)
            for right in f"CREATE DESCRIBE_CONFIGS {own}".split()
        ]
    admin = deployment.admin()
    bindings = [AclBinding(*where, "User:virgule", "*", operation, "ALLOW") for *where, operation in rights]
    for granted in admin.create_acls(bindings).values():
        granted.result()


def sasl(mechanism):
    return f"--sasl-mechanism {mechanism} --sasl-username virgule"


OAUTH = "--sasl-mechanism OAUTHBEARER"

WAYS_IN = {
    "a token file": (
        "SASL_SSL",
        f"--tls-ca {{}}/ca.pem {OAUTH} --sasl-token-file {{}}/token --sasl-extension logicalCluster=lkc-1",
    ),
    "mutual TLS": ("SSL", "--tls-ca {}/ca.pem --tls-cert {}/client.pem --tls-key {}/client.key"),
    "PLAIN over TLS": ("SASL_SSL", f"--tls-ca {{}}/ca.pem {sasl('PLAIN')}"),
    "SCRAM-256": ("SASL_PLAINTEXT", sasl("SCRAM-SHA-256")),
    "SCRAM-512 over TLS": ("SASL_SSL", f"--tls-ca {{}}/ca.pem {sasl('SCRAM-SHA-512')}"),
}


def options_for(managed, protocol, options):
    _, folder, addresses = managed
    return ["--broker", addresses[protocol], *(word.replace("{}", str(folder)) for word in options.split())]


@pytest.mark.parametrize("way", WAYS_IN)
def test_feed_serve_and_doctor_get_in_and_log_no_secret(managed, tmp_path, way):
    """The worker opens every kind of client: admin, group consumer, plain consumer and producer."""
    broker, folder, _ = managed
    (tmp_path / "key-password").write_text(KEY_PASSWORD)
    files = [
        "--sasl-password-file",
        folder / "password",
        "--tls-key-password-file",
        tmp_path / "key-password",
    ]
    variables = {"VIRGULE_SASL_PASSWORD": PASSWORD, "VIRGULE_TLS_KEY_PASSWORD": KEY_PASSWORD}
    deployment = Deployment(broker.address, tmp_path)
    options = [*deployment.options, *options_for(managed, *WAYS_IN[way]), "--partitions", 1]
    with deployment:
        grant(deployment)
        worker = rigged.start(deployment, *options, *files, "--log-level", "debug").until_ready()
        message = {"stream": "news", "words": [{"word": "embargoed"}], "close": True}
        fed = virgule("feed", "-", *options, stdin=[message], env=variables)
        deployment.read_until_closed("news")
        checked = virgule("doctor", *options[:-2], "--model", "fast", "--threads", 1, env=variables)
        assert worker.stop() == 0

    assert (fed.returncode, checked.returncode) == (0, 0), fed.stderr + checked.stdout
    assert deployment.words("news")[0].source.word == "embargoed"
    output = worker.log.read_text() + fed.stderr + checked.stdout + checked.stderr
    assert not [secret for secret in (PASSWORD, KEY_PASSWORD, TOKEN, "embargoed") if secret in output]


REFUSALS = {
    "a wrong PLAIN password": ("SASL_PLAINTEXT", sasl("PLAIN"), "and the password"),
    "a wrong SCRAM password": ("SASL_PLAINTEXT", sasl("SCRAM-SHA-512"), "and the password"),
    "another authority": ("SASL_SSL", f"--tls-ca {{}}/stranger.pem {sasl('PLAIN')}", "with --tls-ca"),
    "no certificate": ("SSL", "--tls-ca {}/ca.pem", "TLS and SASL options"),
    "no TLS": ("SSL", "", "TLS and SASL options"),
    "no SASL": ("SASL_PLAINTEXT", "", "TLS and SASL options"),
    "an expired token": ("SASL_PLAINTEXT", f"{OAUTH} --sasl-token-file {{}}/expired", "the token is valid"),
    "no token file": (
        "SASL_PLAINTEXT",
        f"{OAUTH} --sasl-token-file {{}}/absent",
        "cannot read --sasl-token-file",
    ),
    "a file that is no token": (
        "SASL_PLAINTEXT",
        f"{OAUTH} --sasl-token-file {{}}/ca.pem",
        "and nothing else",
    ),
    "a wrong key password": (*WAYS_IN["mutual TLS"], "VIRGULE_TLS_KEY_PASSWORD"),
}


@pytest.mark.parametrize("case", REFUSALS)
def test_a_refusal_says_what_to_check(managed, case):
    protocol, options, advice = REFUSALS[case]
    variables = {"VIRGULE_SASL_PASSWORD": "mistyped", "VIRGULE_TLS_KEY_PASSWORD": "mistyped"}

    line = error_line(virgule("feed", "-", *options_for(managed, protocol, options), env=variables))

    assert advice in line
    assert "mistyped" not in line


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({}, "either --sasl-token-file or"),
        ({"sasl_token_url": "https://127.0.0.1/token"}, "needs --sasl-username"),
        ({"sasl_token_url": "https://me:secret@127.0.0.1/token"}, "hold no password"),
        ({"sasl_token_url": "https://127.0.0.1:99999/token"}, "must be https://HOST"),
        ({"sasl_token_file": "token", "sasl_extensions": ("pool",)}, "NAME=VALUE"),
        ({"sasl_token_file": "token", "sasl_extensions": ("pool=a\x01b",)}, "NAME=VALUE"),
        ({"sasl_token_file": "token", "sasl_mechanism": None}, "needs --sasl-mechanism OAUTHBEARER"),
    ],
)
def test_oauth_options_that_cannot_work_are_refused(options, advice):
    with pytest.raises(SettingsError, match=advice):
        Cluster(**{"sasl_mechanism": "OAUTHBEARER"} | options)


@pytest.fixture
def token_server():
    """An OAuth server's options, and the tokens that it has issued. Each lasts four seconds."""
    issued = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
            login = "Basic " + base64.b64encode(f"virgule:{PASSWORD}".encode()).decode()
            is_known = self.headers["Authorization"] == login and form["grant_type"] == ["client_credentials"]
            issued.append(bearer_token(4, *form["scope"]))
            self.send_response_only(200 if is_known else 401)
            self.end_headers()
            self.wfile.write(
                json.dumps({"access_token": issued[-1], "expires_in": 4} if is_known else {}).encode()
            )

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/token"
        yield f"{sasl('OAUTHBEARER')} --sasl-token-url {url} --sasl-scope kafka", issued
        server.shutdown()


def test_a_worker_outlives_its_tokens(managed, token_server, tmp_path):
    (broker, folder, _), (options, issued) = managed, token_server
    options = options_for(managed, "SASL_PLAINTEXT", options)
    refused = virgule("feed", "-", *options, env={"VIRGULE_SASL_PASSWORD": "mistyped"})
    with Deployment(broker.address, tmp_path) as deployment:
        grant(deployment)
        worker = rigged.start(
            deployment, *options, "--sasl-password-file", folder / "password", "--partitions", 1
        ).until_ready()
        studio = Studio(deployment, streams=2).start()
        studio.until_live()
        first, recoveries = len(issued), worker.metric("virgule_recoveries_total")
        deployment.read(lambda: len(issued) >= first + 3, "three more tokens")
        studio.until_live()

        assert studio.finish(Rigged()).is_clean
        assert worker.metric("virgule_recoveries_total") == recoveries
    assert not [token for token in issued if token in worker.log.read_text()]
    assert "--sasl-token-url gave no token (HTTP 401)" in error_line(refused)


@pytest.mark.parametrize(
    ("service", "codec", "code", "segment_ms"),
    [("confluent", "zstd", 4, 600_000), ("msk", "gzip", 1, 7 * 86_400_000)],
)
def test_topics_get_the_best_settings_that_a_service_allows(
    managed, tmp_path, service, codec, code, segment_ms
):
    broker = managed[0]
    with Deployment(broker.address, tmp_path, service) as deployment:
        worker = rigged.start(deployment, "--partitions", 1, "--compression", codec).until_ready()
        deployment.send(saying("news", "again " * 50, close=True))
        deployment.read_until_closed("news")

        input, state = (
            deployment.settings("topic", f"{deployment.prefix}.{role}") for role in ("hypotheses", "state")
        )
    assert input["max.message.bytes"] == str(8 << 20)
    assert (state["cleanup.policy"], state["max.message.bytes"]) == ("compact", str(2 << 20))
    assert state["segment.ms"] == str(segment_ms)
    assert f"refuses segment.ms=20000, so {deployment.prefix}.state has" in worker.log.read_text()
    [segment] = (broker.data / "log" / f"{deployment.prefix}.updates-0").glob("*.log")
    assert segment.read_bytes()[22] & 7 == code  # the codec's bits in the first batch's attributes


def test_a_topic_that_the_cluster_will_not_make_is_named_with_the_reason(managed):
    line = error_line(virgule("feed", "-", "--broker", managed[0].address, "--topic-prefix", "replicated"))

    assert "cannot create the topic replicated." in line
    assert "replication factor must be 3" in line


def test_a_worker_that_may_not_extend_the_state_topic_asks_for_it(managed, tmp_path):
    broker = managed[0]
    options = options_for(managed, "SASL_PLAINTEXT", f"{OAUTH} --sasl-token-file {{}}/token")
    with Deployment(broker.address, tmp_path) as deployment:
        grant(deployment)
        worker = rigged.start(deployment, *options, "--partitions", 1).until_ready()

        deployment.add_partitions("hypotheses", 2)
        advice = f"{deployment.prefix}.state has 1 partitions and {deployment.prefix}.hypotheses has 2; raise"
        wait_until(lambda: advice in worker.get("/readyz")[1], "readiness to say so")
        deployment.add_partitions("state", 2)
        deployment.send_raw(json.dumps(saying("news", "hello", close=True)), "news", partition=1)

        deployment.read_until_closed("news")
        worker.until_ready()
