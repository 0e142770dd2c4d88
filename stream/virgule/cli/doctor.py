"""`virgule doctor`"""

import asyncio
import sys
from collections.abc import Callable, Iterable, Iterator

import click

from virgule.cli.failure import reporting_errors
from virgule.cli.kafka_options import cluster_options
from virgule.cli.options import RestoreOptions, restoring_options
from virgule.errors import VirguleError
from virgule.kafka.cluster import Cluster

Finding = tuple[bool, str]
"""Whether all is well, and what was found or must be done."""


@click.command()
@reporting_errors
@restoring_options("live", messages_only=True)
@cluster_options
def command(restoring: RestoreOptions, cluster: Cluster) -> None:
    """Check what `virgule serve` would need with the same options, and say what to fix. Changes nothing."""
    findings: list[Finding] = []
    checks: list[Callable[[], Iterable[Finding]]] = [
        lambda: _check_models(restoring),
        lambda: asyncio.run(_check_kafka(cluster)),
    ]
    for check in checks:
        try:
            findings += check()
        except (VirguleError, OSError) as error:
            findings.append((False, str(error)))
    for is_well, finding in findings:
        click.echo(f"{'ok ' if is_well else 'FIX'}  {finding}")
    sys.exit(0 if all(is_well for is_well, _ in findings) else 1)


def _check_models(restoring: RestoreOptions) -> Iterator[Finding]:
    from virgule.worker.inference import try_out

    setups = restoring.load()
    for model in setups.models.values():
        try_out(model)
        yield True, f"model {model.name} ({', '.join(model.language_ids)}) runs on {model.device}"
    for model_name, language in dict.fromkeys(
        (it.model, it.settings.language) for it in restoring.profiles.all()
    ):
        if language not in (model := setups.bundles.model_for(model_name, language)).language_ids:
            yield False, f"model {model.name} does not know {language}, which would pass through; set --model"


async def _check_kafka(cluster: Cluster) -> list[Finding]:
    from virgule.kafka import clients
    from virgule.kafka.topics import faults_in, partition_counts, risks_in

    async with clients.admin(cluster) as admin:
        brokers = len((await admin.describe_cluster())["brokers"])
        counts = await partition_counts(admin, cluster.topics)
    findings = [(True, f"Kafka at {cluster.brokers} answers, with {brokers} broker{'s' * (brokers > 1)}")]
    for topic in cluster.topics.all():
        missing = f"topic {topic} is missing; `virgule serve` creates it if it is allowed to"
        findings.append(
            (topic in counts, f"topic {topic} has {counts[topic]} partitions" if topic in counts else missing)
        )
    return findings + [(False, fault) for fault in await faults_in(cluster) + await risks_in(cluster)]
