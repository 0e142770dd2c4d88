"""What the worker's benchmarks share: the tests' tools, and brokers of their own."""

import platform
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil

ROOT = Path(__file__).resolve().parents[1]
sys.path[:0] = [str(ROOT / "tests"), str(ROOT / "deploy" / "kafka")]

from broker import Broker, running_cluster  # noqa: E402
from support import rigged, studio  # noqa: E402
from support.commands import wait_until  # noqa: E402
from support.kafka import Deployment, WorkerProcess  # noqa: E402
from support.web import Api  # noqa: E402

__all__ = ["Api", "Broker", "Deployment", "WorkerProcess", "rigged", "studio", "wait_until"]


@contextmanager
def deployed(
    logs: Path | None, address: str | None = None, brokers: int = 1
) -> Iterator[tuple[list[Broker], Deployment]]:
    """Topics of their own on the cluster at `address`, or else on so many new brokers.

    The workers' logs go to `logs`, or else are removed with the brokers' data.
    """
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="virgule-")))
        nodes = [] if address else stack.enter_context(running_cluster(folder, brokers))
        (logs := logs or folder).mkdir(parents=True, exist_ok=True)
        with Deployment(address or ",".join(node.address for node in nodes), logs) as deployment:
            yield nodes, deployment


def resident_mib(pid: int | None = None) -> float:
    return float(psutil.Process(pid).memory_info().rss / 2**20)


def machine() -> str:
    load = psutil.getloadavg()[1]
    return f"{psutil.cpu_count()} cores, load {load:.1f}, Python {platform.python_version()}"
