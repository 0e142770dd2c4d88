"""Random faults against live streams on real workers and a real broker, and an audit of every word.

    python benchmarks/faults.py --seed 1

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
from pathlib import Path

import click
from harness import Broker, Deployment, WorkerProcess, deployed, machine, rigged, studio, wait_until

PARTITIONS = 6
WEIGHTS = {"kill": 22, "stop": 28, "join": 20, "freeze": 12, "refuse": 10, "stop_broker": 4, "kill_broker": 4}


class Faults:
    """Each fault returns the seconds until every stream had an update for speech from after it struck.

    For one that lasts, the seconds count from its end: the broker is back, or takes updates again.
    """

    def __init__(self, broker: Broker, deployment: Deployment, talk: studio.Studio, seed: int) -> None:
        self.broker, self.deployment, self.talk = broker, deployment, talk
        self.chance = random.Random(seed)
        self.workers: list[WorkerProcess] = []

    def staff(self, count: int) -> None:
        """Bring the group to so many workers, each with its share. None may have died unasked."""
        while len(self.workers) < count:
            self.workers.append(rigged.start(self.deployment, "--partitions", PARTITIONS))

        def is_shared() -> bool:
            shares = [worker.until_ready().metric("virgule_partitions") for worker in self.workers]
            return all(shares) and sum(shares) == PARTITIONS

        self.deployment.read(is_shared, "the workers to share the partitions")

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
        self.workers.append(newcomer := rigged.start(self.deployment))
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
        self.broker.stop(kill=kill)
        self.broker.start()
        return self.talk.until_live()

    def kill_broker(self) -> float:
        return self.stop_broker(kill=True)

    def _victim(self) -> WorkerProcess:
        return self.workers.pop(self.chance.randrange(len(self.workers)))


@click.command(help=__doc__)
@click.option("--seed", default=1, show_default=True)
@click.option("--faults", "count", default=100, show_default=True)
@click.option("--minutes", default=60.0, show_default=True, help="Start no fault after so long.")
@click.option("--streams", default=50, show_default=True)
@click.option("--workers", default=3, show_default=True)
@click.option("--logs", type=click.Path(file_okay=False, path_type=Path), help="Keep the workers' logs here.")
def main(seed: int, count: int, minutes: float, streams: int, workers: int, logs: Path | None) -> None:
    resumed, started = defaultdict(list), time.monotonic()
    with deployed(logs) as ([broker], deployment):
        talk = studio.Studio(deployment, streams, words_per_s=2.5, seed=seed)
        faults = Faults(broker, deployment, talk, seed)
        faults.staff(workers)
        talk.start()
        for number, name in enumerate(faults.chance.choices(list(WEIGHTS), WEIGHTS.values(), k=count), 1):
            if time.monotonic() - started > 60 * minutes:
                break
            faults.staff(workers)
            talk.until_live()
            time.sleep(faults.chance.random())
            resumed[name].append(getattr(faults, name)())
            print(f"{number:3} {name:11} {resumed[name][-1]:5.1f} s", file=sys.stderr)
        faults.staff(workers)
        spent_s, where = time.monotonic() - started, machine()
        audit = talk.finish(rigged.Rigged())
    report = {
        "machine": where,
        "minutes": round(spent_s / 60, 1),
        "faults": sum(map(len, resumed.values())),
        **audit._asdict(),
        "repeated_updates": deployment.repeats,
        "updates": Counter(it.cause for updates in deployment.updates.values() for it in updates),
        "resumed_s": {
            name: {"faults": len(it), "median": round(statistics.median(it), 1), "most": round(max(it), 1)}
            for name, it in sorted(resumed.items())
        },
    }
    print(json.dumps(report, indent=2))
    sys.exit(not audit.is_clean)


if __name__ == "__main__":
    main()
