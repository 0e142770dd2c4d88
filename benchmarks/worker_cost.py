"""The CPU time that a worker spends on a word when the model costs next to nothing.

    python benchmarks/worker_cost.py [--against CHECKOUT]

Each stream sends partials, heartbeats and finals, at speaking pace. The last row is a backlog of the same.
It starts a broker, unless VIRGULE_TEST_BROKER names one.
"""

import os
import time
from itertools import takewhile
from pathlib import Path

import click
from commands import ROOT, Meter, importing_from
from harness import Deployment, deployed, machine
from workload import Workload

from virgule.wire import dump_json, hypothesis_to_json

TOY = ROOT / "tests" / "samples" / "training" / "bundle-1"
BACKLOG_STREAMS = 32


def cost_ms(address: str, checkout: Path, workload: Workload, seconds: float | None) -> float:
    """Send so many seconds of the workload as it is spoken, or else all of it at once, to a new worker."""
    schedule = [
        (at if seconds else 0.0, sent.stream, dump_json(hypothesis_to_json(sent)))
        for at, sent in takewhile(lambda entry: not seconds or entry[0] < seconds, workload.schedule())
    ]
    with deployed(None, address) as (_, deployment):
        options = ("--model", TOY, "--device", "cpu", "--overload-after", 86400)
        worker = deployment.start_worker(*options, env=importing_from(checkout)).until_ready()
        meter = Meter(worker.process.pid)
        send(deployment, schedule)
        while worker.metric("virgule_records_total") < len(schedule):
            time.sleep(1)  # each look at the metrics costs the worker some time
        return float(1000 * meter.read().cpu_s / worker.metric("virgule_words_total"))


def send(deployment: Deployment, schedule: list[tuple[float, str, bytes]]) -> None:
    producer, started = deployment.producer(), time.monotonic()
    for at, key, value in schedule:
        if (wait_s := started + at - time.monotonic()) > 0:
            time.sleep(wait_s)
        producer.produce(f"{deployment.prefix}.hypotheses", value, key)
    producer.flush()


@click.command(help=__doc__)
@click.option("--streams", "counts", multiple=True, default=[20, 100], show_default=True)
@click.option("--seconds", default=20.0, show_default=True, help="For each number of streams.")
@click.option("--words", default=600, show_default=True, help="In each stream of the backlog.")
@click.option(
    "--against",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Another checkout of Virgule, whose worker is given the same.",
)
def main(counts: tuple[int, ...], seconds: float, words: int, against: Path | None) -> None:
    loads = [(f"{count} live streams", count, round(5 * seconds), seconds) for count in counts]
    checkouts = [ROOT, against] if against else [ROOT]
    click.echo(f"| Load | CPU ms a word |{' The other checkout |' * bool(against)}")
    click.echo(f"| --- |{' ---: |' * len(checkouts)}")
    with deployed(None, os.environ.get("VIRGULE_TEST_BROKER")) as (_, cluster):
        for load, streams, length, live_s in (*loads, ("A backlog", BACKLOG_STREAMS, words, None)):
            workload = Workload.of_bulletin(streams, length)
            costs = (cost_ms(cluster.address, checkout, workload, live_s) for checkout in checkouts)
            click.echo(f"| {load} | {' | '.join(f'{cost:.2f}' for cost in costs)} |")
    click.echo(f"\n{machine()}")


if __name__ == "__main__":
    main()
