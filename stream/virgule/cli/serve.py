"""`virgule serve`"""

from dataclasses import replace
from typing import Any

import click
from click.core import ParameterSource

from virgule.cli.kafka_options import cluster_options, topic_options
from virgule.cli.options import RestoreOptions, expire_after_option, max_streams_option, restoring_options
from virgule.kafka.cluster import Cluster

_SECONDS = click.FloatRange(min=0.1)


@click.command()
@restoring_options("live", messages_only=True)
@cluster_options
@topic_options
@click.option("--group", default="virgule", help="Workers in one group share the streams.")
@click.option(
    "--processes", type=click.IntRange(1, 256), default=1, help="Workers to run, which share out --threads."
)
@click.option("--web-port", type=click.IntRange(1, 65535), help="Serve /healthz, /readyz and /metrics here.")
@click.option("--web-host", default="127.0.0.1")
@max_streams_option
@expire_after_option
@click.option(
    "--overload-after",
    "overload_after_s",
    type=_SECONDS,
    default=5,
    help="Skip steps when so many seconds behind.",
)
@click.option(
    "--linger",
    "linger_s",
    type=click.FloatRange(0, 0.3),
    default=0.05,
    help="Gather input for so many seconds, so that it shares batches and transactions.",
)
@click.option("--log-format", type=click.Choice(["json", "text"]), default="json")
@click.option("--log-level", type=click.Choice(["debug", "info", "warning", "error"]), default="info")
def command(
    restoring: RestoreOptions,
    cluster: Cluster,
    processes: int,
    log_format: str,
    log_level: str,
    **options: Any,
) -> None:
    """Read hypotheses from Kafka and write updates to it, creating any topics that are missing."""
    from virgule.model.device import usable_cores
    from virgule.worker.logs import configure_logging
    from virgule.worker.processes import serve_in_processes
    from virgule.worker.service import Worker, WorkerOptions, run_until_signalled

    configure_logging(log_format, log_level)
    whole = WorkerOptions(**options)
    if processes == 1:
        worker = Worker(cluster, restoring.load(), whole)
        run_until_signalled(worker.run(), worker.stop)
        return
    own = replace(whole, web_port=None)
    if click.get_current_context().get_parameter_source("partitions") is ParameterSource.DEFAULT:
        topics = replace(own.topic_settings, partitions=max(own.topic_settings.partitions, processes))
        own = replace(own, topic_settings=topics)
    share = replace(restoring, threads=max(1, (restoring.threads or usable_cores()) // processes))
    serve_in_processes(lambda: Worker(cluster, share.load(), own), processes, whole)
