"""`virgule doctor`"""

import asyncio
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import click

from virgule.cli.kafka_options import cluster_options
from virgule.cli.options import RestoreOptions, restoring_options
from virgule.errors import VirguleError
from virgule.kafka.cluster import Cluster

Finding = tuple[bool, str]
"""Whether all is well, and what was found or must be done."""


@click.command()
@restoring_options("live", messages_only=True)
@cluster_options
def command(restoring: RestoreOptions, cluster: Cluster) -> None:
    """Check what `virgule serve` would need with the same options, and say what to fix. Changes nothing."""
    findings: list[Finding] = []
    checks: list[Callable[[], Iterable[Finding]]] = [
        lambda: _check_gpu(restoring.device),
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


def _check_gpu(device: str) -> Iterator[Finding]:
    """`auto` falls back to the CPU, which is worth fixing only on a machine that has a GPU to use."""
    from virgule.model import cuda

    if device == "cuda" or (device == "auto" and cuda.has_card()):
        faults = cuda.obstacles() or filter(None, [cuda.cache_warning()])
        yield from ((False, f"GPU: {fault}") for fault in faults)


def _check_models(restoring: RestoreOptions) -> Iterator[Finding]:
    from virgule.model import cuda
    from virgule.pipeline.bundles import BEST_BUNDLES
    from virgule.worker.inference import try_out

    if restoring.device != "cpu" and cuda.obstacles():  # `_check_gpu` reports those
        restoring = replace(restoring, device="cpu")
    bundles = restoring.load().bundles
    uses = dict.fromkeys((profile.model, profile.settings.language) for profile in restoring.profiles.all())
    for choice, own_language in uses:
        # A stream may name any language, so `auto` may come to need any of its bundles.
        for language in (*BEST_BUNDLES, ""):
            bundles.model_for(choice, language)
        if own_language not in (model := bundles.model_for(choice, own_language)).language_ids:
            fault = f"model {model.name} does not know {own_language}, which would pass through; set --model"
            yield False, fault
    for model in bundles.loaded.values():
        try_out(model)
        yield True, f"model {model.name} ({', '.join(model.language_ids)}) runs on {model.device}"


async def _check_kafka(cluster: Cluster) -> list[Finding]:
    from virgule.kafka.topics import survey

    brokers, counts, faults, risks = await survey(cluster)
    findings = [(True, f"Kafka at {cluster.brokers} answers, with {brokers} broker{'s' * (brokers > 1)}")]
    for topic in cluster.topics.all():
        missing = f"topic {topic} is missing; `virgule serve` creates it if it is allowed to"
        findings.append(
            (topic in counts, f"topic {topic} has {counts[topic]} partitions" if topic in counts else missing)
        )
    return findings + [(False, fault) for fault in faults + risks]
