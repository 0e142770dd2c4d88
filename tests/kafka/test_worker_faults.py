"""Workers that die, freeze, join and leave while six streams talk.

The audit compares every committed word with an undisturbed run, under a model whose marks change with any
word in view. So it also fails if a stream resumes without its context.
"""

import signal

import psutil
import pytest

from support import rigged
from support.commands import wait_until
from support.rigged import Rigged
from support.studio import audit, closing, take


def assert_unharmed(studio, gated=False):
    result = studio.finish(Rigged(gated=gated))
    assert result.is_clean, result
    assert studio.deployment.repeats == 0
    for updates in studio.deployment.updates.values():
        assert [(update.run, update.seq) for update in updates] == [
            (updates[0].run, seq) for seq in range(len(updates))
        ]


@pytest.mark.parametrize("gated", [False, True], ids=["ungated", "gated"])
@pytest.mark.parametrize("step", ["read", "inferred", "checkpointed", "sent", "committed"])
def test_kill_9_at_any_step(deployment, studio, step, gated):
    doomed = rigged.start(deployment, strike="SIGKILL", step=step, gated=gated).until_ready()
    studio.start()
    assert wait_until(doomed.process.poll, "the kill") == -signal.SIGKILL

    rigged.start(deployment, gated=gated)
    studio.until_live()

    assert_unharmed(studio, gated)


@pytest.mark.parametrize("how", ["SIGKILL", "SIGTERM"])
def test_an_exit_in_a_backlog_loses_nothing_of_a_stream_that_was_overtaken(deployment, how):
    """Faust commits past records that are still waiting, and its tables lose some at a clean restart."""
    sent = {"flood": take("flood", 300), "quiet": take("quiet", 5)}
    messages = [message for own in sent.values() for message in (*own, closing(own[-1]))]
    deployment.create_topics()
    deployment.send(*messages)
    first = rigged.start(deployment, strike=how, step="committed", after=5)
    wait_until(lambda: first.process.poll() is not None, "the exit")
    deployment.read_until_closed("quiet")
    assert not deployment.updates["flood"][-1].closed

    rigged.start(deployment)
    deployment.read_until_closed("flood")

    for name, updates in deployment.updates.items():
        own = {offset: message for offset, message in enumerate(messages) if message["stream"] == name}
        assert audit(own, updates, Rigged()).is_clean
    assert deployment.repeats == 0


def test_gated_workers_join_and_leave(deployment, studio):
    first = rigged.start(deployment, gated=True).until_ready()
    studio.start().until_live()

    second, third = (rigged.start(deployment, gated=True) for _ in range(2))
    deployment.until_shared([first, second, third])
    studio.until_live()
    for leaver, how in ((first, signal.SIGTERM), (second, signal.SIGINT)):
        assert leaver.stop(how) == 0
        studio.until_live()

    assert_unharmed(studio, gated=True)
    assert third.metric("virgule_partitions") == 4


def test_a_clean_stop_leaves_the_group_with_its_offsets_committed(deployment, studio):
    """Without leaving, the successor would wait out the session timeout."""
    worker = rigged.start(deployment).until_ready()
    studio.start().until_live()
    assert_unharmed(studio)

    assert worker.stop() == 0

    assert deployment.members() == []
    sent = sum(map(len, studio.sent.values()))
    wait_until(lambda: sum(deployment.committed_offsets()) == sent, "the broker to show the offsets")


def test_a_worker_that_is_stopped_in_a_rebalance_leaves_the_group(deployment):
    """A frozen member holds the rebalance open. Workers that are stopped together meet in a shorter one."""
    leaver, first, frozen = workers = [rigged.start(deployment, session_s=600) for _ in range(3)]
    deployment.until_shared(workers)
    frozen.process.send_signal(signal.SIGSTOP)
    assert first.stop() == 0
    wait_until(lambda: "sharing out" in leaver.get("/readyz")[1], "the rebalance")

    assert leaver.stop() == 0

    assert len(deployment.members()) == 1


@pytest.mark.parametrize("step", ["inferred", "sent"])
def test_a_worker_frozen_past_its_session_is_fenced_when_it_wakes(deployment, studio, step):
    """It wakes with a stale batch in hand: before its transaction, or with only the commit left to do."""
    sleeper, other = rigged.start(deployment, strike="SIGSTOP", step=step), rigged.start(deployment)
    deployment.until_shared([sleeper, other])
    studio.start()
    wait_until(lambda: psutil.Process(sleeper.process.pid).status() == psutil.STATUS_STOPPED, "the freeze")
    wait_until(lambda: other.metric("virgule_partitions") == 4, "the takeover")
    studio.until_live()

    sleeper.process.send_signal(signal.SIGCONT)
    deployment.until_shared([sleeper, other])
    studio.until_live()

    assert_unharmed(studio)
    assert "never retrieved" not in sleeper.log.read_text()


def test_a_refused_update_is_written_later_and_its_input_is_not_committed(deployment, studio):
    """Faust commits an offset although the send for it failed."""
    worker = rigged.start(deployment).until_ready()
    studio.start().until_live()

    deployment.configure("updates", {"max.message.bytes": 100})
    wait_until(lambda: worker.metric("virgule_recoveries_total") >= 8, "the broker to refuse updates")
    wait_until(lambda: "MessageSizeTooLarge" in worker.get("/readyz")[1], "readiness to say so")
    deployment.configure("updates", {"max.message.bytes": 1 << 20})
    studio.until_live()

    assert_unharmed(studio)
    worker.until_ready()


def test_records_that_faust_drops_are_read_directly(deployment, studio):
    """It drops what it has fetched at a rebalance, and does not go back if no offset is committed."""
    worker = rigged.start(deployment, drop_every=3).until_ready()
    studio.start()
    wait_until(lambda: worker.metric("virgule_words_total") > 100, "some words")

    assert_unharmed(studio)
    assert worker.metric("virgule_backfilled_records_total") > 30


def test_streams_roll_to_another_model_mid_sentence(deployment, studio):
    old = rigged.start(deployment).until_ready()
    studio.start()
    wait_until(lambda: old.metric("virgule_words_total") > 30, "some words")
    studio.stop()
    assert old.stop() == 0

    deployment.start_worker("--model", "fast")

    assert studio.finish().is_clean
    for updates in deployment.updates.values():
        assert len({update.run for update in updates}) == 1
        assert updates[0].config.startswith("fake-1/")
        assert not updates[-1].config.startswith("fake-1/")
