"""Apache Kafka on this machine: one KRaft node on the loopback address, from the jars that pom.xml names.

    python deploy/kafka/broker.py                  run in the foreground, on $KAFKA_PORT or 9092
    python deploy/kafka/broker.py COMMAND...       run COMMAND with $VIRGULE_BROKER set, then stop

Data goes under $KAFKA_DATA, or else into a temporary folder that is removed at the end. It needs Java 17
or later and Maven, and nothing but Python's standard library.
"""

import fcntl
import os
import random
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Self

HERE = Path(__file__).resolve().parent
INSTALL_LINE = "sudo apt-get install default-jre-headless maven"

_JARS = HERE / "target" / "dependency"
_RESOLVED = HERE / "target" / "resolved-pom.xml"
_START_TIMEOUT_S = 300
_SINGLE_NODE = {
    "process.roles": "broker,controller",
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "PLAINTEXT",
    "offsets.topic.replication.factor": "1",
    "offsets.topic.num.partitions": "1",
    "transaction.state.log.replication.factor": "1",
    "transaction.state.log.min.isr": "1",
    "transaction.state.log.num.partitions": "1",
    "group.initial.rebalance.delay.ms": "0",
    "group.min.session.timeout.ms": "1000",
    "auto.create.topics.enable": "false",
    "log.cleaner.dedupe.buffer.size": str(16 << 20),
}

_claims: list[socket.socket] = []


class BrokerFailed(Exception):
    pass


def missing_programs() -> list[str]:
    return [program for program in ("java", "mvn") if not shutil.which(program)]


def free_port() -> int:
    """A port that stays free until it is needed, even while its server is stopped and started again.

    The system gives ports from 32768 up to any program that connects somewhere, so these lie below that.
    Holding the UDP port of the same number keeps other processes that call this from choosing it too.
    """
    _claims.append(claim := socket.socket(type=socket.SOCK_DGRAM))
    while True:
        port = random.SystemRandom().randrange(20_000, 32_000)
        with suppress(OSError):
            socket.create_server(("127.0.0.1", port)).close()
            claim.bind(("127.0.0.1", port))
            return port


class Broker:
    """One Kafka process, which is both a broker and a controller.

    `listeners` adds ports by security protocol, such as `{"SASL_SSL": 9094}`, and `plugins` is a folder of
    Java classes that `properties` may name. In a cluster, `quorum` has each node's controller port, and
    `node` says which of them this is, counting from 1.
    """

    def __init__(
        self,
        data: Path,
        port: int | None = None,
        listeners: Mapping[str, int] | None = None,
        properties: Mapping[str, str] | None = None,
        *,
        plugins: Path | None = None,
        node: int = 1,
        quorum: Sequence[int] = (),
    ) -> None:
        self.node, self._quorum, self._plugins = node, quorum, plugins
        self.data = data.resolve()
        self.port = port or free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.log = self.data / "broker.log"
        self._ports = {"PLAINTEXT": self.port, **(listeners or {})}
        self._properties = properties or {}
        self._process: subprocess.Popen[bytes] | None = None
        self._keeper: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self, *format_arguments: str) -> None:
        """Return once clients are served. A folder that has been used before keeps its topics."""
        _resolve_jars()
        if _is_open(self.port):
            raise BrokerFailed(f"port {self.port} is in use; set KAFKA_PORT to another")
        self.data.mkdir(parents=True, exist_ok=True)
        config = self._write_config()
        with self.log.open("wb") as log:
            if not (self.data / "log" / "meta.properties").exists():
                arguments = ["format", "-t", "virgule-local-cluster0", "-c", config, *format_arguments]
                command = _java("kafka.tools.StorageTool", *arguments, plugins=self._plugins)
                if subprocess.call(command, stdout=log, stderr=log):
                    raise self._failure("could not format its data folder")
            command = _java("kafka.Kafka", config, plugins=self._plugins)
            self._process = subprocess.Popen(command, stdout=log, stderr=log)
        self._keeper = _keeper_of(self._process)
        deadline = time.monotonic() + _START_TIMEOUT_S
        try:
            while b"Kafka Server started" not in self.log.read_bytes():
                if self._process.poll() is not None or time.monotonic() > deadline:
                    raise self._failure("did not start")
                time.sleep(0.1)
        except BaseException:
            self.stop(kill=True)
            raise

    def wait(self) -> None:
        """Return only if Kafka has stopped without a fault."""
        if self._process and self._process.wait() not in (0, 128 + signal.SIGINT, 128 + signal.SIGTERM):
            raise self._failure("stopped")

    def stop(self, *, kill: bool = False) -> None:
        process, keeper = self._process, self._keeper
        self._process = self._keeper = None
        if process:
            try:
                process.send_signal(signal.SIGKILL if kill else signal.SIGTERM)
                with suppress(subprocess.TimeoutExpired):
                    process.wait(30)
            finally:  # also on a second interrupt
                process.kill()
                process.wait()
        if keeper:
            keeper.communicate(b"stand down\n")

    def _write_config(self) -> str:
        quorum = self._quorum or [free_port()]
        advertised = ",".join(f"{protocol}://127.0.0.1:{port}" for protocol, port in self._ports.items())
        properties = {
            **_SINGLE_NODE,
            "node.id": str(self.node),
            "controller.quorum.voters": ",".join(f"{n}@127.0.0.1:{port}" for n, port in enumerate(quorum, 1)),
            "listeners": f"{advertised},CONTROLLER://127.0.0.1:{quorum[self.node - 1]}",
            "advertised.listeners": advertised,
            "listener.security.protocol.map": "CONTROLLER:PLAINTEXT,"
            + ",".join(f"{name}:{name}" for name in self._ports),
            "log.dirs": (self.data / "log").as_posix(),
            **self._properties,
        }
        path = self.data / "server.properties"
        path.write_text("".join(f"{key}={value}\n" for key, value in properties.items()), encoding="utf-8")
        return str(path)

    def _failure(self, what: str) -> BrokerFailed:
        last_lines = self.log.read_text(errors="replace").splitlines()[-15:]
        return BrokerFailed(
            "\n".join([f"Kafka {what}; it needs Java 17 or later. Its log ends:", *last_lines])
        )


@contextmanager
def running_cluster(data: Path, size: int) -> Iterator[list[Broker]]:
    """Several nodes, which replicate Kafka's own topics and otherwise have its defaults."""
    quorum, replicas = [free_port() for _ in range(size)], min(3, size)
    properties = {
        "offsets.topic.replication.factor": str(replicas),
        "transaction.state.log.replication.factor": str(replicas),
        "transaction.state.log.min.isr": str(replicas // 2 + 1),
        "initial.broker.registration.timeout.ms": str(1000 * _START_TIMEOUT_S),
    }
    nodes = [
        Broker(data / f"node-{n}", None, None, properties, node=n, quorum=quorum) for n in range(1, size + 1)
    ]
    with ExitStack() as stack:
        for node in nodes:
            stack.callback(node.stop, kill=True)
        with ThreadPoolExecutor(size) as threads:  # none is ready until most of them are up
            list(threads.map(Broker.start, nodes))
        yield nodes


def compile_plugin(source: Path, plugins: Path) -> None:
    """Compile a Java class against Kafka's jars."""
    _resolve_jars()
    jars = os.pathsep.join(map(str, _JARS.glob("kafka-clients-*.jar")))
    subprocess.run(
        ["java", "-m", "jdk.compiler/com.sun.tools.javac.Main", "-cp", jars, "-d", plugins, source],
        check=True,
    )


def _keeper_of(process: "subprocess.Popen[bytes]") -> "subprocess.Popen[bytes]":
    """Kills `process` if we die without a word, as under `kill -9`: our end of its input closes then."""
    script = f"read -r _ || kill -9 {process.pid} 2> /dev/null"
    return subprocess.Popen(["sh", "-c", script], stdin=subprocess.PIPE, start_new_session=True)


def _java(*arguments: str, plugins: Path | None = None) -> list[str]:
    # The quick compiler alone starts in half the time, and is fast enough for one machine's streams.
    tuning = ["-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
    class_path = os.pathsep.join(str(path) for path in (_JARS / "*", plugins) if path)
    return ["java", *tuning, "-cp", class_path, *arguments]


def _resolve_jars() -> None:
    if missing := missing_programs():
        raise BrokerFailed(f"the local broker needs {' and '.join(missing)}; on Debian: {INSTALL_LINE}")
    with (HERE / "pom.xml").open("rb") as file:
        fcntl.flock(file, fcntl.LOCK_EX)  # brokers that start together must not fetch over each other
        pom = file.read()
        if _RESOLVED.exists() and _RESOLVED.read_bytes() == pom:
            return
        shutil.rmtree(_JARS, ignore_errors=True)
        command = ["mvn", "-q", "-B", "dependency:copy-dependencies", "-DincludeScope=runtime"]
        done = subprocess.run(command, cwd=HERE, capture_output=True, text=True, check=False)
        if done.returncode:
            raise BrokerFailed(f"Maven could not fetch Kafka's jars:\n{done.stdout[-2000:]}")
        _RESOLVED.write_bytes(pom)


def _is_open(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def main(command: list[str]) -> int:
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    if command and not shutil.which(command[0]):
        raise BrokerFailed(f"there is no program {command[0]!r} to run")
    port = os.environ.get("KAFKA_PORT") or (free_port() if command else 9092)
    if not (str(port).isdecimal() and 0 < int(port) < 65536):
        raise BrokerFailed(f"KAFKA_PORT must be a number from 1 to 65535, not {port!r}")
    with ExitStack() as stack:
        data = os.environ.get("KAFKA_DATA") or stack.enter_context(
            tempfile.TemporaryDirectory(prefix="kafka-")
        )
        broker = Broker(Path(data), int(port))
        stack.callback(broker.stop)
        broker.start()
        print(f"Kafka is ready on {broker.address}; its log is {broker.log}", flush=True)
        if command:
            return subprocess.call(command, env={**os.environ, "VIRGULE_BROKER": broker.address})
        broker.wait()
        return 0


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except BrokerFailed as failure:
        sys.exit(f"Error: {failure}")
    except KeyboardInterrupt:
        sys.exit(130 if sys.argv[1:] else 0)  # a command that was cut short has not succeeded
