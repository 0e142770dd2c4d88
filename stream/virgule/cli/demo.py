"""`virgule demo`"""

import asyncio
import sys
from contextlib import suppress
from dataclasses import replace

import click

from virgule.cli.kafka_options import cluster_options
from virgule.cli.options import RestoreOptions, restoring_options
from virgule.kafka.cluster import Cluster


@click.command()
@click.option("--speed", type=click.FloatRange(min=0), default=1, help="0 is all at once.")
@click.option(
    "--kafka", is_flag=True, help="Go through --broker, with topics and a worker of the demo's own."
)
@click.option(
    "--web-port",
    type=click.IntRange(0, 65535),
    default=8765,
    help="For the live page. If it is taken, another is used.",
)
@restoring_options("live", display="news")
@cluster_options
def command(speed: float, kafka: bool, web_port: int, restoring: RestoreOptions, cluster: Cluster) -> None:
    """Play a short bulletin at speaking pace, with the recogniser's words beside the restored text.

    Part of it is read from a script, unless --script names another. In a terminal, the live page then
    stays up until Ctrl-C.
    """
    from virgule.demo.bulletin import SCRIPT
    from virgule.demo.routes import play_directly, play_through_kafka
    from virgule.demo.view import showing

    profiles = restoring.profiles
    scripted = replace(profiles.default, script=profiles.default.script or SCRIPT)
    configs = replace(restoring, profiles=replace(profiles, default=scripted)).load()

    async def play() -> None:
        async with showing(web_port) as show:
            if kafka:
                await play_through_kafka(cluster, configs, speed, show)
            else:
                await play_directly(configs, speed, show)
            if sys.stdout.isatty():
                click.echo("\nThe live page stays up. Press Ctrl-C to stop.")
                await asyncio.Event().wait()

    with suppress(KeyboardInterrupt):
        asyncio.run(play())
