"""The options that say how to reach Kafka, and how to make its topics."""

import os
from pathlib import Path
from typing import Any

import click

from virgule.cli.options import FILE, Decorator, option_group
from virgule.kafka.cluster import COMPRESSIONS, SASL_MECHANISMS, Cluster, Topics, TopicSettings

_ROLES = Topics.__match_args__


def _cluster(broker: str | None, topic_prefix: str, **options: Any) -> Cluster | None:
    topics = Topics.under(topic_prefix, **{role: options.pop(f"{role}_topic") for role in _ROLES})
    for name in ("sasl_password", "tls_key_password"):
        options[name] = _secret(name, options.pop(f"{name}_file"))
    return None if broker is None else Cluster(broker, topics, **options)


def _secret(name: str, path: Path | None) -> str | None:
    """There is no option for the secret itself, since other users can read a command line."""
    if path is None:
        return os.environ.get(f"VIRGULE_{name.upper()}")
    return path.read_text(encoding="utf-8-sig", errors="replace").rstrip("\r\n")


def _cluster_options(default: str | None) -> Decorator:
    options = [
        click.option("--broker", default=default, metavar="HOST:PORT", help="Separate several with commas."),
        click.option("--topic-prefix", default="virgule"),
        *(
            click.option(f"--{role}-topic", metavar="NAME", help=f"[default: PREFIX.{role}]")
            for role in _ROLES
        ),
        click.option("--tls", is_flag=True, help="Encrypt. --tls-ca and --tls-cert imply it."),
        click.option("--tls-ca", type=FILE, help="The broker's authority.  [default: the system's]"),
        click.option("--tls-cert", type=FILE, help="Our certificate, for mutual TLS."),
        click.option("--tls-key", type=FILE, help="Its key, unless that is in the same file."),
        click.option("--tls-key-password-file", type=FILE, help="Or set VIRGULE_TLS_KEY_PASSWORD."),
        click.option("--sasl-mechanism", type=click.Choice(SASL_MECHANISMS)),
        click.option("--sasl-username"),
        click.option("--sasl-password-file", type=FILE, help="Or set VIRGULE_SASL_PASSWORD."),
        click.option("--sasl-token-file", type=FILE, help="An OAUTHBEARER token, read for each connection."),
        click.option(
            "--sasl-token-url", metavar="URL", help="Or fetch tokens here, with the username and password."
        ),
        click.option("--sasl-scope", help="The scope to ask that URL for."),
        click.option(
            "--sasl-extension",
            "sasl_extensions",
            multiple=True,
            metavar="NAME=VALUE",
            help="Sent with the token.",
        ),
        click.option(
            "--allow-cleartext", is_flag=True, help="Send a password or token to other machines unencrypted."
        ),
        click.option(
            "--compression",
            type=click.Choice(COMPRESSIONS),
            default=Cluster.compression,
            help="For the records written.",
        ),
    ]
    return option_group("cluster", _cluster, *options)


cluster_options = _cluster_options(Cluster.brokers)
"""Passes the command a `cluster`."""

optional_cluster_options = _cluster_options(None)
"""The same, but `cluster` is None unless a broker is named."""

topic_options = option_group(
    "topic_settings",
    TopicSettings,
    click.option("--partitions", type=click.IntRange(min=1), default=4, help="For new topics."),
    click.option(
        "--replication", type=click.IntRange(min=1), help="For new topics.  [default: 3, if it can]"
    ),
    click.option("--retention-days", type=click.FloatRange(0.001, 36500), default=30),
)
