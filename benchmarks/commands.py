"""The cost of `virgule stream` and `virgule serve`, measured from outside, so that any checkout can be run.

Starting the program and loading its model are not counted.
"""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import orjson
import psutil

from virgule.wire import dump_json, update_to_json

ROOT = Path(__file__).resolve().parents[1]
VIRGULE = (sys.executable, "-m", "virgule")

_WARM_UP = {"stream": "warm-up", "words": [{"word": "good"}, {"word": "evening"}], "close": True}


class Cost(NamedTuple):
    cpu_s: float
    wall_s: float
    peak_mb: float


class Meter:
    """Measures what a running process and its children use from the moment that the meter is made."""

    def __init__(self, pid: int) -> None:
        process = psutil.Process(pid)
        self._processes = [process, *process.children(recursive=True)]
        self._cpu_s, self._wall_s = self._used_s(), time.monotonic()

    def read(self) -> Cost:
        peak_mb = sum(_peak_mb(process.pid) for process in self._processes)
        return Cost(self._used_s() - self._cpu_s, time.monotonic() - self._wall_s, peak_mb)

    def _used_s(self) -> float:
        return sum(sum(process.cpu_times()[:2]) for process in self._processes)


def _peak_mb(pid: int) -> float:
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return int(status.get("VmHWM", status["VmRSS"]).split()[0]) * 1024 / 1e6


def importing_from(checkout: Path) -> dict[str, str]:
    """The environment variable that makes `python -m virgule` run a checkout's code and bundles."""
    folders = [str(checkout.resolve() / name) for name in ("stream", "models")]
    return {"PYTHONPATH": os.pathsep.join(filter(None, [*folders, os.environ.get("PYTHONPATH")]))}


def through_pipe(
    hypotheses: Sequence[bytes],
    options: Sequence[str],
    checkout: Path = ROOT,
    program: Sequence[str] = VIRGULE,
) -> tuple[Cost, list[bytes]]:
    """Send lines that close every stream they open, as fast as they are read. Return the updates too."""
    streams = len({orjson.loads(line)["stream"] for line in hypotheses})
    with subprocess.Popen(
        [*program, "stream", *options],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | importing_from(checkout),
    ) as process:
        source, output = process.stdin, process.stdout
        assert source
        assert output

        def send(lines: Sequence[bytes]) -> None:
            source.write(b"\n".join([*lines, b""]))
            source.flush()

        def read_until_closed(count: int) -> list[bytes]:
            updates = []
            while count:
                if not (line := output.readline()):
                    raise RuntimeError(f"`virgule stream` ended early, with status {process.wait()}")
                updates.append(line)
                count -= b'"closed":true' in line
            return updates

        send([orjson.dumps(_WARM_UP)])
        read_until_closed(1)
        meter = Meter(process.pid)
        threading.Thread(target=send, args=(hypotheses,), daemon=True).start()
        updates = read_until_closed(streams)
        return meter.read(), updates


def through_kafka(
    hypotheses: Sequence[bytes], options: Sequence[str], checkout: Path = ROOT
) -> tuple[Cost, list[bytes]]:
    """The same through a worker that may skip no inference. VIRGULE_TEST_BROKER names a broker to use."""
    from harness import deployed  # it needs Kafka's client, which the pipe's figures can do without

    messages = list(map(orjson.loads, hypotheses))
    streams = {message["stream"] for message in messages}
    with deployed(None, os.environ.get("VIRGULE_TEST_BROKER")) as (_, deployment):
        worker = deployment.start_worker(*options, "--overload-after", 86400, env=importing_from(checkout))
        worker.until_ready()
        deployment.send(_WARM_UP)
        deployment.read_until_closed("warm-up")
        meter = Meter(worker.process.pid)
        deployment.send(*messages)
        deployment.read_until_closed(*streams)
        cost = meter.read()
        updates = (update for stream in streams for update in deployment.updates[stream])
        return cost, [dump_json(update_to_json(update)) + b"\n" for update in updates]
