"""The most live streams that one worker holds: python benchmarks/capacity.py CORPORA [-- SERVE-OPTIONS]

It starts a worker, and a broker unless VIRGULE_TEST_BROKER names one, and sends real recogniser output at
speaking pace. A number of streams is held if 95% of updates arrive within 250 ms of when their hypothesis
was due to be sent, and no step was skipped. The sender shares the machine, so the figure errs low.
"""

import math
import os
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import takewhile
from pathlib import Path
from statistics import quantiles

import click
from commands import ROOT, importing_from
from confluent_kafka import Consumer, TopicPartition
from harness import Deployment, WorkerProcess, deployed, machine
from workload import Workload

from virgule.messages import Hypothesis, Word
from virgule.wire import dump_json, hypothesis_to_json, load_json

LIMIT_S = 0.25
WARM_UP_S = 2


def open_streams(deployment: Deployment, consumer: Consumer, streams: Mapping[str, Sequence[Word]]) -> None:
    """Give each stream a sentence or two, since one with no context has cheap windows, and wait for that."""
    openings = (
        Hypothesis([Word(word.word) for word in words[-30:]], stream=name) for name, words in streams.items()
    )
    deployment.send(*map(hypothesis_to_json, openings))
    waiting = set(streams)
    while waiting:
        if (record := consumer.poll(1)) and not record.error():
            waiting.discard(load_json(record.value())["stream"])


def delays(deployment: Deployment, consumer: Consumer, workload: Workload, seconds: float) -> list[float]:
    """For each update after the warm-up, the time from its hypothesis's turn until it was read."""
    run = f"{time.monotonic_ns()}/"
    on_time = takewhile(lambda entry: entry[0] < WARM_UP_S + seconds, workload.schedule())
    schedule = [(at, replace(sent, stream=run + sent.stream, close=False)) for at, sent in on_time]
    schedule += [
        (WARM_UP_S + seconds, Hypothesis(stream=run + name, close=True)) for name in workload.streams
    ]
    records = [(at, sent.stream, dump_json(hypothesis_to_json(sent))) for at, sent in schedule]
    due = {(sent.stream, sent.time): at for at, sent in schedule}
    producer = deployment.producer(**{"linger.ms": 0})
    open_streams(deployment, consumer, {run + name: words for name, words in workload.streams.items()})
    started = time.monotonic()

    def send() -> None:
        for at, key, value in records:
            time.sleep(max(0.0, started + at - time.monotonic()))
            producer.produce(f"{deployment.prefix}.hypotheses", value, key)
        producer.flush()

    threading.Thread(target=send).start()
    found, still_open = [], len(workload.streams)
    while still_open:
        if (record := consumer.poll(1)) is None or record.error():
            continue
        now, update = time.monotonic(), load_json(record.value())
        still_open -= update["closed"]
        if (at := due.get((update["stream"], update["time"]), 0.0)) > WARM_UP_S and not update["closed"]:
            found.append(now - started - at if update["cause"] == "input" else float("inf"))
    return found


def holds(
    deployment: Deployment,
    consumer: Consumer,
    worker: WorkerProcess,
    corpora: Path,
    streams: int,
    seconds: float,
) -> bool:
    def engine() -> list[float]:
        return [worker.metric(f"virgule_inference_seconds_{part}") or 0.0 for part in ("sum", "count")]

    before = engine()
    found = delays(
        deployment, consumer, Workload.read(corpora, streams, max(300, round(5 * seconds))), seconds
    )
    spent_s, batches = (now - then for now, then in zip(engine(), before, strict=True))
    percentiles = quantiles((min(delay, 99.0) for delay in found), n=20)
    cells = (percentiles[9], percentiles[18], spent_s / batches)
    click.echo(f"| {streams} | {' | '.join(f'{1000 * cell:.0f} ms' for cell in cells)} |")
    return percentiles[18] < LIMIT_S


def most_held(trial: Callable[[int], bool], start: int, growth: float) -> int:
    """The most streams for which the trial passes, to within an eighth."""
    held, failed, streams = 0, math.inf, start
    while failed - held > max(1, held // 8):
        if trial(streams):
            held = streams
        else:
            failed = streams
        if failed == math.inf:
            streams = math.ceil(held * growth)
        else:
            streams = int((held + failed) / 2 if held else max(1, failed / growth))
    return held


@click.command(help=__doc__)
@click.argument("corpora", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("serve_options", nargs=-1)
@click.option("--seconds", default=20.0, show_default=True, help="For each number of streams.")
@click.option("--start", default=16, show_default=True, help="The first number of streams to try.")
@click.option("--growth", default=2.0, show_default=True, help="The step from one number to the next.")
@click.option(
    "--checkout",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    default=ROOT,
    help="Another checkout of Virgule, whose worker and bundles to measure.",
)
def main(
    corpora: Path, serve_options: Sequence[str], seconds: float, start: int, growth: float, checkout: Path
) -> None:
    with deployed(None, os.environ.get("VIRGULE_TEST_BROKER")) as (_, deployment):
        worker = deployment.start_worker(*serve_options, env=importing_from(checkout)).until_ready()
        consumer = Consumer({"bootstrap.servers": deployment.address, "group.id": "unused"})
        topic = f"{deployment.prefix}.updates"
        partitions = consumer.list_topics(topic).topics[topic].partitions
        consumer.assign([TopicPartition(topic, number, 0) for number in partitions])
        trial = partial(holds, deployment, consumer, worker, corpora, seconds=seconds)
        delays(deployment, consumer, Workload.read(corpora, start, 50), 1)  # the broker compiles its code
        click.echo("| Streams | p50 | p95 | Mean work on a batch |\n| ---: | ---: | ---: | ---: |")
        held = most_held(trial, start, growth)
        consumer.close()
    click.echo(f"\nOne worker holds {held} streams ({machine()}).")


if __name__ == "__main__":
    main()
