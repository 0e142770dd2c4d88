"""A broker that stops, dies and compacts its logs, and a cluster that loses one of three."""

import asyncio
import itertools
import json
import signal
import time

import pytest
from confluent_kafka.admin import NewTopic

from broker import running_cluster
from support import rigged
from support.commands import virgule, wait_until
from support.kafka import Deployment
from support.rigged import Rigged
from support.studio import Studio, audit, closing, take
from virgule.kafka.cluster import Cluster, Topics
from virgule.kafka.topics import survey


@pytest.mark.parametrize("kill", [False, True], ids=["stopped", "killed"])
def test_the_worker_rides_out_a_broker_restart(own_broker, own_deployment, kill):
    worker = rigged.start(own_deployment).until_ready()
    studio = Studio(own_deployment, words_per_s=2.5).start()
    studio.until_live()

    own_broker.stop(kill=kill)
    wait_until(lambda: worker.get("/readyz")[0] == 503, "the worker to be unready")
    if kill:  # stay away until its requests have timed out
        wait_until(lambda: worker.metric("virgule_recoveries_total") >= 4, "the partitions to give up")
    assert worker.get("/healthz")[0] == 200
    own_broker.start()
    studio.until_live()

    result = studio.finish(Rigged())
    assert result.is_clean, result
    assert own_deployment.repeats == 0
    worker.until_ready()
    assert worker.stop() == 0
    assert {json.loads(line)["logger"].split(".")[0] for line in worker.log.open()} == {"virgule"}


def test_a_worker_stops_when_told_while_the_broker_is_away(own_broker, own_deployment):
    worker = rigged.start(own_deployment).until_ready()
    studio = Studio(own_deployment, words_per_s=2.5).start()
    studio.until_live()

    own_broker.stop(kill=True)
    wait_until(lambda: worker.get("/readyz")[0] == 503, "the worker to be unready")
    status = worker.stop(signal.SIGTERM)
    own_broker.start()
    rigged.start(own_deployment)

    assert status == 0
    assert "Traceback" not in worker.log.read_text()
    assert studio.finish(Rigged()).is_clean


def test_streams_go_on_when_the_transaction_coordinator_of_three_brokers_dies(java, tmp_path):
    """With three partitions, that broker also leads one partition of each topic."""
    with (
        running_cluster(tmp_path, 3) as nodes,
        Deployment(",".join(node.address for node in nodes), tmp_path) as deployment,
    ):
        rigged.start(deployment, "--partitions", 3).until_ready()
        studio = Studio(deployment, words_per_s=2.5).start()
        studio.until_live()

        admin = deployment.admin()
        topics = admin.list_topics().topics
        assert deployment.settings("topic", f"{deployment.prefix}.updates")["min.insync.replicas"] == "2"
        nodes[topics["__transaction_state"].partitions[0].leader - 1].stop(kill=True)
        studio.until_live()

        result = studio.finish(Rigged())
    assert result.is_clean, result
    assert deployment.repeats == 0
    assert len(topics[f"{deployment.prefix}.state"].partitions[0].replicas) == 3


def test_new_topics_are_durable_even_with_a_broker_down_and_doctor_names_those_that_are_not(java, tmp_path):
    with (
        running_cluster(tmp_path, 3) as nodes,
        Deployment(",".join(node.address for node in nodes[:2]), tmp_path) as deployment,
    ):
        cluster, admin = Cluster(deployment.address, Topics.under(deployment.prefix)), deployment.admin()
        nodes[2].stop()
        wait_until(lambda: len(admin.list_topics().brokers) == 2, "the broker to be missed")
        admin.create_topics([NewTopic(cluster.topics.rejected, 1, 1)])[cluster.topics.rejected].result()
        wait_until(lambda: cluster.topics.rejected in admin.list_topics().topics, "the topic")
        deployment.create_topics()
        wait_until(lambda: cluster.topics.state in admin.list_topics().topics, "the other topics")
        [only] = asyncio.run(survey(cluster)).risks
        assert only.startswith(f"{cluster.topics.rejected} has one replica")
        assert len(admin.list_topics().topics[cluster.topics.state].partitions[0].replicas) == 3

        deployment.configure("hypotheses", {"min.insync.replicas": 1})
        deployment.configure("state", {"unclean.leader.election.enable": "true"})
        wait_until(lambda: len(asyncio.run(survey(cluster)).risks) == 3, "the new settings")
        checked = virgule("doctor", "--model", "fast", "--threads", 1, *deployment.options)

    assert checked.returncode == 1
    assert f"FIX  {cluster.topics.hypotheses} has min.insync.replicas=1" in checked.stdout
    assert f"FIX  {cluster.topics.state} has unclean.leader.election.enable=true" in checked.stdout


def test_old_checkpoints_are_compacted_away_and_the_rest_restore(own_deployment):
    """Compaction empties the marker of a last, aborted transaction, and aiokafka takes that for an error."""
    deployment, messages = own_deployment, take("news", 60)
    options = ("--partitions", 1, "--max-wait", 3600)
    first = rigged.start(deployment, *options, strike="SIGKILL", step="sent", after=30).until_ready()
    deployment.configure("state", {"segment.ms": 500, "delete.retention.ms": 200})
    for number, message in enumerate(messages, 1):
        deployment.send(message)
        wait_until(
            lambda n=number: first.process.poll() or first.metric("virgule_records_total") == n, "the record"
        )
    deployment.producer(**{"transactional.id": f"{deployment.prefix}.state-0"}).init_transactions()
    producer, cleanings = deployment.producer(), itertools.count()

    def is_compact():
        """Another writer keeps the segments rolling. A marker goes some cleanings after its records."""
        producer.produce(f"{deployment.prefix}.state", None, b"source/other")
        producer.flush()
        time.sleep(0.5)
        return len(deployment.stored("state")) == 3 and next(cleanings) > 5

    wait_until(is_compact, "one checkpoint each for the position, the source and the stream")
    second = rigged.start(deployment, *options)
    wait_until(
        lambda: second.metric("virgule_ready") or second.metric("virgule_recoveries_total"), "the restore"
    )
    assert second.metric("virgule_recoveries_total") == 0, second.log.read_text()
    deployment.send(closing(messages[-1]))
    deployment.read_until_closed("news")

    assert audit(dict(enumerate(messages)), deployment.updates["news"]).is_clean
