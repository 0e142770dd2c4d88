"""`virgule serve --processes`: one command, one web port, and several members of the group."""

import signal

import psutil

from broker import free_port
from support import rigged
from support.commands import error_line, virgule, wait_until
from support.rigged import Rigged


def start(deployment):
    """The command, once its two children share the partitions, and those children."""
    worker = rigged.start(deployment, "--processes", 2).until_ready()
    wait_until(
        lambda: [len(own.assignment.topic_partitions) for own in deployment.members()] == [2, 2], "both"
    )
    return worker.until_ready(), psutil.Process(worker.process.pid).children()


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_the_port_speaks_for_all_children_and_sigterm_stops_them_cleanly(deployment, studio):
    worker, children = start(deployment)
    studio.start().until_live()
    audit = studio.finish(Rigged())

    assert audit.is_clean, audit
    wait_until(lambda: worker.metric("virgule_words_total") == audit.words, "the words to be counted")
    assert worker.metric("virgule_commit_delay_seconds_count") == audit.words
    assert worker.metric("virgule_partitions") == 4
    wait_until(lambda: worker.metric("virgule_ready") == 1, "readiness")
    assert not [own for child in children for own in child.net_connections() if own.status == "LISTEN"]

    children[1].suspend()
    wait_until(lambda: "process 2: it has said nothing" in worker.get("/readyz")[1], "the silence to show")
    assert (worker.metric("virgule_ready"), worker.get("/healthz")[0]) == (0, 200)
    children[1].resume()
    worker.until_ready()

    assert worker.stop() == 0
    assert all(map(has_ended, children))
    assert (deployment.members(), worker.log.read_text().count('"stopped"')) == ([], 2)


def test_a_dead_child_ends_the_command_and_its_successor_loses_nothing(deployment, studio):
    worker, children = start(deployment)
    studio.start().until_live()

    children[0].kill()

    assert wait_until(worker.process.poll, "the exit") == 1
    assert "Error: process 1 was killed by signal 9" in worker.log.read_text()
    assert all(map(has_ended, children))
    rigged.start(deployment)
    assert studio.finish(Rigged()).is_clean


def test_children_do_not_outlive_their_parent(deployment):
    worker, children = start(deployment)

    worker.stop(signal.SIGKILL)

    wait_until(lambda: all(map(has_ended, children)), "the children to stop")
    assert deployment.members() == []


def test_a_childs_failure_to_start_is_the_commands_one_line():
    nowhere = ("--broker", f"127.0.0.1:{free_port()}", "--processes", 2)

    assert "no model 'quick'" in error_line(virgule("serve", *nowhere, "--model", "quick"))
    assert "make broker" in error_line(virgule("serve", *nowhere, "--model", "fast"))
