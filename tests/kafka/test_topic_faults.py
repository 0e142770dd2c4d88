"""Topics that gain partitions, lose records, or are deleted and made anew under workers and captions."""

import json
import signal

import pytest

from captions.running import Captions
from captions.speech import Run, said
from support import rigged
from support.commands import wait_until
from support.rigged import Rigged
from support.studio import Studio, audit, closing, saying, take
from virgule.wire import update_to_json


def test_streams_follow_their_keys_when_partitions_are_added_on_air(deployment):
    """Five of the six streams change partition, to old ones and to new, and some change worker."""
    deployment.create_topics(2)
    workers = [rigged.start(deployment), rigged.start(deployment)]
    deployment.until_shared(workers, partitions=2)
    studio = Studio(deployment).start()
    studio.until_live()

    deployment.add_partitions("hypotheses", 5)
    wait_until(lambda: sum(len(used) > 1 for used in studio.partitions.values()) == 5, "the producer to move")
    studio.until_live()

    result = studio.finish(Rigged())
    assert result.is_clean, result
    assert deployment.repeats == 0
    assert [len({update.run for update in updates}) for updates in deployment.updates.values()] == [1] * 6
    deployment.until_shared(workers, partitions=5)


def test_streams_that_swapped_partitions_in_a_backlog_keep_their_order(deployment):
    """No worker is up when the partitions are added, so each stream waits for the other's partition."""
    routes = {"east": (0, 1), "west": (1, 0), "north": (0, 2)}
    sent = {name: take(name, 60) for name in routes}

    def send(first, last, leg):
        for at in range(first, last):
            for name, messages in sent.items():
                deployment.send_raw(json.dumps(messages[at]), name, partition=routes[name][leg])

    deployment.create_topics(2)
    send(0, 10, leg=0)
    first = rigged.start(deployment)
    wait_until(lambda: first.metric("virgule_records_total") == 30, "the streams to open")
    assert first.stop() == 0
    send(10, 35, leg=0)
    deployment.add_partitions("hypotheses", 3)
    for messages in sent.values():
        messages.append(closing(messages[-1]))
    send(35, 61, leg=1)

    second = rigged.start(deployment)
    wait_until(lambda: (second.metric("virgule_records_total") or 0) >= 3 * 51, "the backlog")
    deployment.read_until_closed(*routes)

    for name, messages in sent.items():
        assert audit(dict(enumerate(messages)), deployment.updates[name], Rigged()).is_clean
    assert deployment.repeats == 0


def test_no_worker_goes_on_without_its_state_until_the_operator_says_so(deployment):
    first = rigged.start(deployment, "--partitions", 1).until_ready()
    deployment.send(saying("news", "these words are on air", close=True))
    deployment.read_until_closed("news")

    deployment.delete_topic("state")
    assert wait_until(first.process.poll, "the running worker to stop") == 1
    second = rigged.start(deployment)
    assert wait_until(second.process.poll, "the next to refuse") == 1
    for worker in (first, second):
        last_line = worker.log.read_text().splitlines()[-1]
        assert f"{deployment.prefix}.state has lost its checkpoints" in last_line
        assert (
            f"--group {deployment.prefix} --topic {deployment.prefix}.hypotheses --reset-offsets" in last_line
        )

    deployment.move_offset(1)
    rigged.start(deployment)
    deployment.send(saying("sport", "and now these", close=True))
    deployment.read_until_closed("sport")
    assert (len(deployment.words("news")), len(deployment.words("sport")), deployment.repeats) == (5, 3, 0)


def test_an_input_topic_that_was_made_anew_is_not_read_from_the_old_position(deployment):
    """The new topic has already grown past that position, so only its id gives it away."""
    worker = rigged.start(deployment, "--partitions", 1).until_ready()
    deployment.send(saying("news", "old", close=True))
    deployment.read_until_closed("news")
    assert worker.stop() == 0
    deployment.delete_topic("hypotheses")
    deployment.create_topics()
    deployment.send(saying("news", "first"), saying("news", "second", close=True))

    worker = rigged.start(deployment)

    wait_until(lambda: f"delete {deployment.prefix}.state too" in worker.get("/readyz")[1], "the refusal")
    assert worker.metric("virgule_records_total") == 0

    assert worker.stop() == 0
    deployment.move_offset(1)  # the operator says that it is a copy
    rigged.start(deployment)
    deployment.read(lambda: len(deployment.words("news")) > 1)
    assert [word.source.word for word in deployment.words("news")] == ["old", "second"]


class CaptionDesk:
    """`virgule captions` on a deployment's updates topic, which the test writes as a worker would."""

    def __init__(self, deployment):
        self._deployment, self.process = deployment, None
        deployment.create_topics()

    def start(self):
        folder = self._deployment.folder
        options = [*self._deployment.options, "--out", folder, "--to", "paragraphs", "--from-start"]
        self.captions = Captions(options, folder / "captions.log")
        self.process = self.captions.process

    def send(self, text, run="0-0", partition=0):
        producer = self._deployment.producer(**{"transactional.id": self._deployment.prefix})
        producer.init_transactions()
        producer.begin_transaction()
        for update in Run(run=run).whole(said(text)):
            value = json.dumps(update_to_json(update))
            producer.produce(f"{self._deployment.prefix}.updates", value, "news", partition)
        producer.commit_transaction()

    def until_shown(self, text):
        path = self._deployment.folder / "news.txt"

        def shown():
            return " ".join(word for word in path.read_text().split() if word.strip(".").isalpha())

        self.captions.until(lambda: path.exists() and shown().endswith(text.split()[-1]), text)
        assert shown() == text

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        return self.process.wait()


@pytest.fixture
def desk(deployment):
    made = CaptionDesk(deployment)
    made.start()
    made.send("Good evening.")
    made.until_shown("Good evening.")
    yield made
    made.captions.kill()


@pytest.mark.parametrize("is_running", [False, True], ids=["stopped", "running"])
def test_captions_read_a_new_updates_topic_from_its_start_and_say_so(deployment, desk, is_running):
    """The new topic is longer than the old, and repeats its run's name."""
    assert is_running or desk.stop() == 0
    deployment.delete_topic("updates")
    deployment.create_topics()
    desk.send("Here is the news at ten.")
    if not is_running:
        desk.start()

    desk.until_shown("Good evening. Here is the news at ten.")
    assert desk.stop() == 1
    assert f"{deployment.prefix}.updates was made anew" in desk.captions.log


def test_captions_report_updates_that_expired_unread_and_no_others(deployment, desk):
    assert desk.stop() == 0
    deployment.expire("updates")
    desk.send("Snow is coming.", run="0-10")
    desk.start()
    desk.until_shown("Good evening. Snow is coming.")
    assert desk.stop() == 0

    desk.send("Nobody sees this.", run="0-20")
    deployment.expire("updates")
    desk.send("Goodbye.", run="0-30")
    desk.start()

    desk.until_shown("Good evening. Snow is coming. Goodbye.")
    assert desk.stop() == 1
    assert f"expired from {deployment.prefix}.updates (partition 0)" in desk.captions.log


def test_captions_take_up_a_partition_that_is_added(deployment, desk):
    deployment.add_partitions("updates", 2)
    desk.send("Over here.", run="1-0", partition=1)

    desk.until_shown("Good evening. Over here.")
    assert desk.stop() == 0
