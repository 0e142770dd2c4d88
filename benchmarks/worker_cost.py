"""The CPU time that a worker spends on a word when the model costs next to nothing.

    python benchmarks/worker_cost.py --streams 20 --streams 100

Each stream sends one revised partial a word, at speaking pace. The last row is a backlog of the same speech.
"""

import time

import click
import psutil
from harness import Deployment, WorkerProcess, deployed, machine, rigged, studio, wait_until

BACKLOG_STREAMS, BACKLOG_WORDS = 50, 300


def usage(worker: WorkerProcess) -> tuple[float, float]:
    """The CPU-seconds and the words so far."""
    return sum(psutil.Process(worker.process.pid).cpu_times()[:2]), worker.metric("virgule_words_total")


def report(load: str, before: tuple[float, float], after: tuple[float, float]) -> None:
    cpu_s, words = after[0] - before[0], after[1] - before[1]
    click.echo(f"| {load} | {words:.0f} | {1000 * cpu_s / words:.2f} |")


def live(deployment: Deployment, worker: WorkerProcess, streams: int, seconds: float) -> None:
    talk = studio.Studio(deployment, streams, words_per_s=2.5).start()
    time.sleep(3)
    before = usage(worker)
    time.sleep(seconds)
    report(f"{streams} live streams", before, usage(worker))
    talk.close_streams()
    wait_until(lambda: worker.metric("virgule_streams") == 0, "the streams to close")


def backlog(deployment: Deployment, worker: WorkerProcess) -> None:
    streams = [studio.take(f"late-{number}", BACKLOG_WORDS) for number in range(BACKLOG_STREAMS)]
    before, records = usage(worker), worker.metric("virgule_records_total") + BACKLOG_STREAMS * BACKLOG_WORDS
    deployment.send(*(message for turn in zip(*streams, strict=True) for message in turn))
    while worker.metric("virgule_records_total") < records:
        time.sleep(1)  # each look at the metrics costs the worker some time
    report("A backlog", before, usage(worker))


@click.command(help=__doc__)
@click.option("--streams", "counts", multiple=True, default=[20, 100], show_default=True)
@click.option("--seconds", default=20.0, show_default=True, help="For each number of streams.")
@click.option("--broker", "address", metavar="HOST:PORT", help="Use this broker.  [default: start one]")
def main(counts: tuple[int, ...], seconds: float, address: str | None) -> None:
    with deployed(None, address) as (_, deployment):
        worker = rigged.start(deployment, toy=True).until_ready()
        click.echo("| Load | Words | CPU ms a word |\n| --- | ---: | ---: |")
        for streams in counts:
            live(deployment, worker, streams, seconds)
        backlog(deployment, worker)
    click.echo(f"\n{machine()}")


if __name__ == "__main__":
    main()
