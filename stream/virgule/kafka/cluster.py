"""Where the cluster is, how to prove who we are to it, and what the topics are called."""

import re
import ssl
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from virgule.errors import SettingsError, quoted

OAUTHBEARER = "OAUTHBEARER"
SASL_MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", OAUTHBEARER)
COMPRESSIONS = ("lz4", "zstd", "snappy", "gzip", "none")

_ADDRESS = re.compile(r"(\[[0-9a-fA-F:.]+\]|[\w.-]+)(?::(\d{1,5}))?")
_TOKEN_URL = re.compile(rf"https?://{_ADDRESS.pattern}(?:/|$)")
_TOPIC = re.compile(r"[A-Za-z0-9._-]{1,249}")
_EXTENSION = re.compile(r"(?!auth=)[A-Za-z]+=[ -~]+")


class LoopbackOnly(str):
    """A security protocol that would show a secret to the network, so no connection may leave the machine."""


def refuse_cleartext(host: str, fix: str = "add --tls") -> None:
    """Raise `SettingsError` unless a secret that is sent to `host` unencrypted stays on this machine."""
    from virgule.listening import is_loopback  # it imports aiohttp, which most commands never need

    if not is_loopback(host):
        raise SettingsError(
            f"the password or token would go to {quoted(host)} unencrypted; {fix}, "
            "or --allow-cleartext if that network is safe"
        )


def _host_in(address: re.Match[str] | None) -> str | None:
    """The host, if there is an address and any port that it has can be one."""
    return address[1] if address and int(address[2] or 0) <= 65535 else None


@dataclass(frozen=True, slots=True)
class Topics:
    """The names of a deployment's four topics."""

    hypotheses: str
    updates: str
    rejected: str
    state: str

    def __post_init__(self) -> None:
        for name in self.all():
            if not _TOPIC.fullmatch(name):
                raise SettingsError(f"{quoted(name)} is no topic name; use letters, digits and . _ -")
        if len(set(self.all())) < len(self.all()):
            raise SettingsError("two topics have the same name; each needs its own")

    @classmethod
    def under(cls, prefix: str = "virgule", **names: str | None) -> Self:
        """`virgule.hypotheses` and so on, except for those that are named."""
        return cls(*(names.get(role) or f"{prefix}.{role}" for role in cls.__match_args__))

    def all(self) -> tuple[str, ...]:
        return self.hypotheses, self.updates, self.rejected, self.state


@dataclass(frozen=True, slots=True)
class TopicSettings:
    """How missing topics are made."""

    partitions: int = 4
    replication: int | None = None
    """By default 3, or as many as the cluster can hold."""
    retention_days: float = 30


@dataclass(frozen=True)
class Cluster:
    """All that a client needs to reach Kafka. Each field is the option of the same name."""

    brokers: str = "127.0.0.1:9092"
    """`HOST:PORT`, or several with commas between."""
    topics: Topics = field(default_factory=Topics.under)
    tls: bool = False
    tls_ca: Path | None = None
    tls_cert: Path | None = None
    tls_key: Path | None = None
    tls_key_password: str | None = field(default=None, repr=False)
    sasl_mechanism: str | None = None
    sasl_username: str | None = None
    sasl_password: str | None = field(default=None, repr=False)
    sasl_token_file: Path | None = None
    sasl_token_url: str | None = field(default=None, repr=False)
    sasl_scope: str | None = None
    sasl_extensions: tuple[str, ...] = ()
    """Each is `NAME=VALUE`."""
    allow_cleartext: bool = False
    compression: str = "lz4"

    def __post_init__(self) -> None:
        for address in self.brokers.split(","):
            if not (host := _host_in(_ADDRESS.fullmatch(address.strip()))):
                # Not quoted back, since an address written as a URL may hold a password.
                raise SettingsError("--broker must be HOST:PORT, or several with commas between")
            if self._is_loopback_only:
                refuse_cleartext(host)
        self._check_oauth()
        if (
            self.sasl_mechanism
            and not self.sasl_token_file
            and not (self.sasl_username and self.sasl_password)
        ):
            raise SettingsError(
                "SASL needs --sasl-username, and --sasl-password-file or VIRGULE_SASL_PASSWORD"
            )
        if self.sasl_username and not self.sasl_mechanism:
            raise SettingsError(f"--sasl-username needs --sasl-mechanism: {', '.join(SASL_MECHANISMS)}")
        if self.tls_key and not self.tls_cert:
            raise SettingsError("--tls-key needs --tls-cert")

    def _check_oauth(self) -> None:
        url = self.sasl_token_url or ""
        host = _host_in(_TOKEN_URL.match(url))
        if self.sasl_mechanism != OAUTHBEARER:
            if self.sasl_token_file or url or self.sasl_scope or self.sasl_extensions:
                raise SettingsError(f"a token, scope or extension needs --sasl-mechanism {OAUTHBEARER}")
        elif bool(self.sasl_token_file) == bool(url):
            raise SettingsError(f"{OAUTHBEARER} needs either --sasl-token-file or --sasl-token-url")
        elif url and not host:
            raise SettingsError("--sasl-token-url must be https://HOST[:PORT]/PATH, and hold no password")
        elif not all(map(_EXTENSION.fullmatch, self.sasl_extensions)):
            raise SettingsError("--sasl-extension must be NAME=VALUE, with only letters in the name")
        elif host and url.startswith("http:") and not self.allow_cleartext:
            refuse_cleartext(host, "use https:// in --sasl-token-url")

    @property
    def _is_encrypted(self) -> bool:
        return bool(self.tls or self.tls_ca or self.tls_cert)

    @property
    def _is_loopback_only(self) -> bool:
        """SCRAM proves that we know the password without sending it."""
        sends_secret = self.sasl_mechanism in ("PLAIN", OAUTHBEARER)
        return sends_secret and not self._is_encrypted and not self.allow_cleartext

    @cached_property
    def client_options(self) -> dict[str, Any]:
        """The arguments that every aiokafka client is made with."""
        protocol = ("SASL_" if self.sasl_mechanism else "") + ("SSL" if self._is_encrypted else "PLAINTEXT")
        options: dict[str, Any] = {
            "bootstrap_servers": [address.strip() for address in self.brokers.split(",")],
            "client_id": "virgule",
            "security_protocol": LoopbackOnly(protocol) if self._is_loopback_only else protocol,
            "ssl_context": self._tls_context() if self._is_encrypted else None,
            # Event Hubs needs over 20 s for a request, and silently drops a link that is idle for 240.
            "request_timeout_ms": 21_000,
            "connections_max_idle_ms": 180_000,
            "metadata_max_age_ms": 180_000,
        }
        if self.sasl_mechanism:
            options |= {
                "sasl_mechanism": self.sasl_mechanism,
                "sasl_plain_username": self.sasl_username,
                "sasl_plain_password": self.sasl_password,
            }
        if self.sasl_mechanism == OAUTHBEARER:
            from virgule.kafka.oauth import TokenProvider  # most commands never need aiokafka

            options["sasl_oauth_token_provider"] = TokenProvider(self)
        return options

    def _tls_context(self) -> ssl.SSLContext:
        try:
            context = ssl.create_default_context(cafile=self.tls_ca)
        except OSError as error:
            raise SettingsError(
                f"cannot use --tls-ca {self.tls_ca}: {error.strerror}; give a PEM file"
            ) from None
        if self.tls_cert:
            try:
                context.load_cert_chain(self.tls_cert, self.tls_key, lambda: self.tls_key_password or "")
            except OSError as error:
                fix = "give PEM files, and VIRGULE_TLS_KEY_PASSWORD if the key is encrypted"
                raise SettingsError(
                    f"cannot use --tls-cert {self.tls_cert}: {error.strerror}; {fix}"
                ) from None
        return context
