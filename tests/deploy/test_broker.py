"""The local broker leaves no Java process behind, however it ends."""

import signal
import socket
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

import broker
from support.commands import PATIENCE_S, environment, wait_until

PROGRAM = [sys.executable, broker.__file__]


def kafka_under(process):
    for child in psutil.Process(process.pid).children():
        with suppress(psutil.Error):
            if "kafka.Kafka" in child.cmdline():
                return child
    return None


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.mark.parametrize(
    ("how", "when"), [("SIGTERM", "starting"), ("SIGHUP", "starting"), ("SIGKILL", "ready")]
)
@pytest.mark.slow
def test_a_signal_takes_kafka_with_it(java, tmp_path, how, when):
    variables = environment(KAFKA_PORT=str(broker.free_port()), KAFKA_DATA=str(tmp_path))
    with subprocess.Popen(PROGRAM, env=variables, stdout=subprocess.PIPE) as process:
        try:
            kafka = wait_until(lambda: kafka_under(process), "Java to start")
            assert when == "starting" or b"is ready" in process.stdout.readline()
        finally:
            process.send_signal(getattr(signal, how))

    wait_until(lambda: has_ended(kafka), "Java to end")


@pytest.mark.slow
def test_a_command_gets_the_address_and_its_status_is_passed_on(java, tmp_path):
    port = broker.free_port()
    script = ["sh", "-c", "echo $VIRGULE_BROKER; exit 7"]
    variables = environment(KAFKA_PORT=str(port), TMPDIR=str(tmp_path), KAFKA_DATA="")

    done = subprocess.run([*PROGRAM, *script], env=variables, capture_output=True, timeout=PATIENCE_S)

    assert (done.returncode, done.stdout.split()[-1].decode()) == (7, f"127.0.0.1:{port}")
    assert list(tmp_path.iterdir()) == []
    socket.create_server(("127.0.0.1", port)).close()


def test_a_slip_gets_one_line(java):
    def error(port, *command):
        done = subprocess.run([*PROGRAM, *command], env=environment(KAFKA_PORT=port), capture_output=True)
        assert done.returncode == 1
        [line] = done.stderr.decode().splitlines()
        return line

    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "is in use" in error(str(taken.getsockname()[1]))
    assert "1 to 65535" in error("99999")
    assert "no program" in error("", "no-such-program")
