"""One worker with a real model, on air for a long time: its memory, and what a successor would have to read.

    python benchmarks/soak.py --minutes 30

Streams close and open all the while, so that state which outlived them would show.
"""

import asyncio
import itertools
import json
import sys
import time
from pathlib import Path

import click
from aiokafka import TopicPartition
from harness import Deployment, deployed, machine, resident_mib, studio

from virgule.kafka import clients
from virgule.kafka.clients import read_range
from virgule.kafka.cluster import Cluster, Topics

PARTITIONS = 2
REPLACE_EVERY_S = 5


async def read_state(deployment: Deployment) -> dict[str, float]:
    """Read the state topic as a worker that takes over does, but without fencing its owner."""
    cluster = Cluster(deployment.address, Topics.under(deployment.prefix))
    written = kept = 0
    started = time.process_time()
    async with clients.consumer(cluster, fetch_max_wait_ms=10) as consumer:
        partitions = [TopicPartition(cluster.topics.state, number) for number in range(PARTITIONS)]
        for partition, end in (await consumer.end_offsets(partitions)).items():
            written += end
            kept += sum([len(batch) async for batch in read_range(consumer, partition, 0, end)])
    cpu_s = round(time.process_time() - started, 2)
    return {"state_offsets": written, "state_records": kept, "state_read_cpu_s": cpu_s}


@click.command(help=__doc__)
@click.option("--minutes", default=30, show_default=True)
@click.option("--streams", default=6, show_default=True)
@click.option("--model", default="fast", show_default=True)
@click.option("--logs", type=click.Path(file_okay=False, path_type=Path), help="Keep the worker's log here.")
def main(minutes: int, streams: int, model: str, logs: Path | None) -> None:
    with deployed(logs) as (_, deployment):
        worker = deployment.start_worker("--model", model, "--partitions", PARTITIONS).until_ready()
        talk = studio.Studio(deployment, streams, words_per_s=2.5).start()
        started, ticks = time.monotonic(), itertools.count(1)
        for minute in range(1, minutes + 1):
            for tick in itertools.islice(ticks, 60 // REPLACE_EVERY_S):
                due = started + tick * REPLACE_EVERY_S
                deployment.read(lambda due=due: time.monotonic() > due)
                talk.replace(list(talk.voices)[streams // 2], f"programme-{tick}")  # half of them never end
            sample = {
                "minute": minute,
                "resident_mib": round(resident_mib(worker.process.pid), 1),
                "words": worker.metric("virgule_words_total"),
                "streams": worker.metric("virgule_streams"),
                "open_files": worker.metric("process_open_fds"),
                "lag": worker.metric("virgule_lag_records"),
            }
            print(json.dumps(sample | asyncio.run(read_state(deployment))), flush=True)
        audit = talk.finish()
        ending = {"streams_left": worker.metric("virgule_streams"), "streams": len(talk.sent)}
        print(json.dumps({"machine": machine(), **audit._asdict(), **ending}))
    sys.exit(not audit.is_clean)


if __name__ == "__main__":
    main()
