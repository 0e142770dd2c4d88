"""Several workers under one command, since one Python process cannot keep more than a core or two busy.

Each child is a whole member of the consumer group, and sends its parent a report twice a second. The parent
serves their sum on the web port. They stop together: a child when its parent is gone, and the parent, with
the other children, when a child is. The service manager then starts the command again, as for one worker.
"""

import asyncio
import logging
import math
import multiprocessing
import signal
import socket
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AsyncExitStack, suppress

import msgspec
from prometheus_client import CollectorRegistry, Metric

from virgule.errors import VirguleError, describe_os_error
from virgule.listening import listening, probe_routes
from virgule.worker.service import STOP_SIGNALS, STUCK_S, Worker, WorkerOptions, run_until_signalled

_REPORT_S = 0.5
_SILENT_S = 5
_STOP_S = 15
_REPORT_BYTES = 1 << 24
_NOT_SUMMED = ("_created", "_start_time_seconds")

log = logging.getLogger(__name__)


class _Report(msgspec.Struct):
    """How a child is doing."""

    unhealthy: list[str] = []
    unready: list[str] = []
    families: list[tuple[str, str, str, list[tuple[str, dict[str, str], float]]]] = []
    """Each metric's name, description, type and samples."""
    failure: str | None = None


def serve_in_processes(new_worker: Callable[[], Worker], count: int, options: WorkerOptions) -> None:
    """Serve until a signal, or raise what ended a child. Call it before any thread or model is started."""
    children: list[_Child] = []
    for number in range(1, count + 1):
        children.append(_Child(number, new_worker, [child.link for child in children]))
    parent = _Parent(children, options)
    try:
        run_until_signalled(parent.run(), parent.stop)
    finally:
        for child in children:
            child.process.kill()  # only one that is frozen is still there
            child.process.join()


class _Child:
    """The parent's view of one child."""

    def __init__(self, number: int, new_worker: Callable[[], Worker], others: list[socket.socket]) -> None:
        self.link, far_end = socket.socketpair()
        self.name, self.report = f"process {number}", _Report(unready=["its model is loading"])
        self.reported_at = math.inf
        self.process = multiprocessing.get_context("fork").Process(
            target=_be_child, name=self.name, args=(new_worker, far_end, [*others, self.link])
        )
        with far_end:
            self.process.start()

    async def follow(self) -> None:
        """Take its reports, and return when it has ended."""
        reader, writer = await asyncio.open_connection(sock=self.link, limit=_REPORT_BYTES)
        with suppress(ConnectionError, asyncio.IncompleteReadError):
            while line := await reader.readuntil():
                self.report, self.reported_at = msgspec.json.decode(line, type=_Report), time.monotonic()
        writer.close()
        await asyncio.to_thread(self.process.join, _SILENT_S)

    def problems(self, reported: Sequence[str], patience_s: float) -> list[str]:
        is_silent = time.monotonic() - self.reported_at > patience_s
        problems = [*reported, f"it has said nothing for over {patience_s} s"] if is_silent else reported
        return [f"{self.name}: {problem}" for problem in problems]

    @property
    def ending(self) -> str:
        status = self.process.exitcode or 0
        how = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
        return self.report.failure or f"{self.name} {how}, so all have stopped; start the worker again"


class _Parent:
    def __init__(self, children: Sequence[_Child], options: WorkerOptions) -> None:
        self._children, self._options = children, options
        self._stopping = asyncio.Event()
        self._failure: str | None = None

    async def run(self) -> None:
        following = [asyncio.create_task(self._follow(child)) for child in self._children]
        async with AsyncExitStack() as stack:
            try:
                if port := self._options.web_port:
                    (registry := CollectorRegistry()).register(self)
                    routes = probe_routes(self._unhealthy, self._unready, registry)
                    await stack.enter_async_context(listening(routes, self._options.web_host, port))
                await self._stopping.wait()
            finally:
                self.stop()
                for child in self._children:
                    child.process.terminate()
                await asyncio.wait(following, timeout=_STOP_S)
        if self._failure:
            raise VirguleError(self._failure)

    def stop(self) -> None:
        self._stopping.set()

    def collect(self) -> Iterator[Metric]:
        """The children's metrics, as those of one worker."""
        sums: dict[tuple[str, str, str], dict[tuple[str, tuple[tuple[str, str], ...]], float]] = {}
        for child in self._children:
            for family, about, kind, samples in child.report.families:
                own = sums.setdefault((family, about, kind), {})
                for name, labels, value in samples:
                    key = (name, tuple(labels.items()))
                    own[key] = value if name.endswith(_NOT_SUMMED) else own.get(key, 0) + value
        for description, own in sums.items():
            metric = Metric(*description)
            for (name, pairs), value in own.items():
                metric.add_sample(
                    name, dict(pairs), not self._unready() if name == "virgule_ready" else value
                )
            yield metric

    async def _follow(self, child: _Child) -> None:
        try:
            await child.follow()
        finally:
            if not self._stopping.is_set():
                self._failure = child.ending
                self.stop()

    def _unhealthy(self) -> list[str]:
        return [line for child in self._children for line in child.problems(child.report.unhealthy, STUCK_S)]

    def _unready(self) -> list[str]:
        lines = [line for child in self._children for line in child.problems(child.report.unready, _SILENT_S)]
        return ["the worker is stopping"] if self._stopping.is_set() else lines


def _be_child(new_worker: Callable[[], Worker], link: socket.socket, inherited: list[socket.socket]) -> None:
    for parents_end in inherited:  # or a child would not notice its parent's end
        parents_end.close()
    for number in STOP_SIGNALS:  # there is nothing to finish while the model loads
        signal.signal(number, signal.SIG_DFL)
    try:
        worker = new_worker()
        run_until_signalled(_work(worker, link.dup()), worker.stop)
    except (VirguleError, OSError) as error:
        failure = describe_os_error(error) if isinstance(error, OSError) else str(error)
        with suppress(OSError):
            link.sendall(msgspec.json.encode(_Report(failure=failure)) + b"\n")


async def _work(worker: Worker, link: socket.socket) -> None:
    async def report() -> None:
        with link, suppress(OSError):
            link.setblocking(False)
            while True:
                families = [
                    (metric.name, metric.documentation, metric.type, [own[:3] for own in metric.samples])
                    for metric in worker.metrics.registry.collect()
                ]
                line = msgspec.json.encode(_Report(worker.unhealthy(), worker.unready(), families))
                await asyncio.get_running_loop().sock_sendall(link, line + b"\n")
                await asyncio.sleep(_REPORT_S)
        log.error("the parent process is gone")
        worker.stop()

    reporting = asyncio.create_task(report())
    try:
        await worker.run()
    finally:
        reporting.cancel()
