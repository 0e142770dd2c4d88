"""Random faults against live streams on real workers and real brokers, and an audit of every word.

    python benchmarks/faults.py --seed 1
    python benchmarks/faults.py --seed 1 --brokers 3

With several brokers, every topic has three replicas, and the brokers that are struck are the leader of a
partition or the coordinator of the transactions or of the group. Each stays down until all streams go on.

The seed fixes the speech, the faults and their victims, but not the step at which each strikes. The model
is scripted, so that one machine can hold it all, and so that any loss of context changes the text.
"""

import json
import random
import signal
import statistics
import sys
import time
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path

import click
from confluent_kafka import ElectionType
from harness import Broker, Deployment, WorkerProcess, deployed, machine, rigged, studio, wait_until

PARTITIONS = 6
WEIGHTS = {"kill": 22, "stop": 28, "join": 20, "freeze": 12, "refuse": 10, "stop_broker": 4, "kill_broker": 4}
CLUSTER_WEIGHTS = {
    "kill_leader": 4,
    "kill_transaction_coordinator": 4,
    "kill_group_coordinator": 2,
    "stop_leader": 2,
    "kill": 2,
    "stop": 1,
}


class Faults:
    """Each fault returns the seconds until every stream had an update for speech from after it struck.

    For one that lasts, the seconds count from its end: the broker is back, or takes updates again.
    """

    def __init__(
        self, brokers: list[Broker], deployment: Deployment, talk: studio.Studio, seed: int, gated: bool
    ) -> None:
        self.brokers, self.deployment, self.talk = brokers, deployment, talk
        self.start_worker = partial(rigged.start, deployment, "--partitions", PARTITIONS, gated=gated)
        self.chance = random.Random(seed)
        self.workers: list[WorkerProcess] = []

    def staff(self, count: int) -> None:
        """Bring the group to so many workers, each with its share. None may have died unasked."""
        while len(self.workers) < count:
            self.workers.append(self.start_worker())
        self.deployment.until_shared(self.workers, PARTITIONS)

    def kill(self) -> float:
        self._victim().stop(signal.SIGKILL)
        return self.talk.until_live()

    def stop(self) -> float:
        """From the signal until the others have the streams, however long the leaver still serves them."""
        victim, started = self._victim(), time.monotonic()
        victim.process.terminate()
        self.deployment.read(lambda: '"stopped"' in victim.log.read_text(), "the worker to stop")
        self.talk.until_live()
        seconds = time.monotonic() - started
        assert victim.process.wait() == 0
        return seconds

    def join(self) -> float:
        """A fourth worker, timed from its assignment. Then one of the four leaves."""
        self.workers.append(newcomer := self.start_worker())
        self.deployment.read(lambda: newcomer.metric("virgule_partitions"), "the assignment")
        seconds = self.talk.until_live()
        assert self._victim().stop() == 0
        return seconds

    def freeze(self) -> float:
        sleeper = self.chance.choice(self.workers)
        sleeper.process.send_signal(signal.SIGSTOP)
        seconds = self.talk.until_live()
        sleeper.process.send_signal(signal.SIGCONT)
        return seconds

    def refuse(self) -> float:
        before = self.workers[0].metric("virgule_recoveries_total")
        self.deployment.configure("updates", {"max.message.bytes": 100})
        wait_until(lambda: self.workers[0].metric("virgule_recoveries_total") > before, "a refusal")
        self.deployment.configure("updates", {"max.message.bytes": 1 << 20})
        return self.talk.until_live()

    def stop_broker(self, *, kill: bool = False) -> float:
        self.brokers[0].stop(kill=kill)
        self.brokers[0].start()
        return self.talk.until_live()

    def kill_broker(self) -> float:
        return self.stop_broker(kill=True)

    def kill_leader(self, *, kill: bool = True) -> float:
        role = self.chance.choice(["hypotheses", "state", "updates"])
        return self._fail_over(
            f"{self.deployment.prefix}.{role}", self.chance.randrange(PARTITIONS), kill=kill
        )

    def stop_leader(self) -> float:
        return self.kill_leader(kill=False)

    def kill_transaction_coordinator(self) -> float:
        """Kafka's own topics have one partition each here, so their leader coordinates for everyone."""
        return self._fail_over("__transaction_state", 0, kill=True)

    def kill_group_coordinator(self) -> float:
        return self._fail_over("__consumer_offsets", 0, kill=True)

    def _fail_over(self, topic: str, partition: int, *, kill: bool) -> float:
        """Take a partition's leader down, and bring it back once the streams have gone on without it."""
        admin = self.deployment.admin()
        leader = self.brokers[admin.list_topics().topics[topic].partitions[partition].leader - 1]
        started = time.monotonic()
        leader.stop(kill=kill)
        self.talk.until_live()
        seconds = time.monotonic() - started
        leader.start()

        def is_in_sync() -> bool:
            topics = admin.list_topics().topics.values()
            return all(len(own.isrs) == 3 for topic in topics for own in topic.partitions.values())

        self.deployment.read(is_in_sync, "every partition to have three replicas in sync")
        admin.elect_leaders(ElectionType.PREFERRED).result()  # as Kafka would after five minutes
        return seconds

    def _victim(self) -> WorkerProcess:
        return self.workers.pop(self.chance.randrange(len(self.workers)))


@click.command(help=__doc__)
@click.option("--seed", default=1, show_default=True)
@click.option("--faults", "count", default=100, show_default=True)
@click.option("--minutes", default=60.0, show_default=True, help="Start no fault after so long.")
@click.option("--streams", default=50, show_default=True)
@click.option("--workers", default=3, show_default=True)
@click.option("--brokers", type=click.Choice([1, 3]), default=1, show_default=True)
@click.option("--gate/--no-gate", default=True, help="Give the model a gate.  [default: on]")
@click.option("--logs", type=click.Path(file_okay=False, path_type=Path), help="Keep the workers' logs here.")
def main(
    seed: int,
    count: int,
    minutes: float,
    streams: int,
    workers: int,
    brokers: int,
    gate: bool,
    logs: Path | None,
) -> None:
    resumed, started = defaultdict(list), time.monotonic()
    weights = WEIGHTS if brokers == 1 else CLUSTER_WEIGHTS
    with deployed(logs, brokers=brokers) as (nodes, deployment):
        talk = studio.Studio(deployment, streams, words_per_s=2.5, seed=seed)
        faults = Faults(nodes, deployment, talk, seed, gate)
        faults.staff(workers)
        talk.start()
        for number, name in enumerate(faults.chance.choices(list(weights), weights.values(), k=count), 1):
            if time.monotonic() - started > 60 * minutes:
                break
            faults.staff(workers)
            talk.until_live()
            time.sleep(faults.chance.random())
            resumed[name].append(getattr(faults, name)())
            print(f"{number:3} {name:11} {resumed[name][-1]:5.1f} s", file=sys.stderr)
        faults.staff(workers)
        spent_s, where = time.monotonic() - started, machine()
        audit = talk.finish(rigged.Rigged(gated=gate))
    report = {
        "machine": where,
        "brokers": brokers,
        "gate": gate,
        "minutes": round(spent_s / 60, 1),
        "faults": sum(map(len, resumed.values())),
        **audit._asdict(),
        "repeated_updates": deployment.repeats,
        "updates": Counter(update.cause for updates in deployment.updates.values() for update in updates),
        "resumed_s": {
            name: {
                "faults": len(times),
                "median": round(statistics.median(times), 1),
                "most": round(max(times), 1),
            }
            for name, times in sorted(resumed.items())
        },
    }
    print(json.dumps(report, indent=2))
    sys.exit(not audit.is_clean)


if __name__ == "__main__":
    main()
