"""Real workers, and a producer and reader from librdkafka, around one set of topics."""

import asyncio
import json
import signal
import subprocess
import urllib.error
import urllib.request
import uuid
from collections import defaultdict
from contextlib import closing
from itertools import takewhile

from confluent_kafka import (
    OFFSET_BEGINNING,
    OFFSET_END,
    Consumer,
    ConsumerGroupTopicPartitions,
    Producer,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, AlterConfigOpType, ConfigEntry, ConfigResource, NewPartitions

from broker import free_port
from support.commands import PATIENCE_S, VIRGULE, environment, wait_until
from virgule import Reader, text_of
from virgule.kafka.cluster import Cluster, Topics, TopicSettings
from virgule.kafka.topics import create_missing


class WorkerProcess:
    def __init__(self, command, log, env=None):
        self.port, self.log = free_port(), log
        with log.open("wb") as file:
            command = [*command, "--web-port", str(self.port)]
            self.process = subprocess.Popen(command, stdout=file, stderr=file, env=environment(**env or {}))

    def get(self, path):
        """The status and body, or status 0 if nothing listens yet."""
        try:
            with urllib.request.urlopen(f"http://127.0.0.1:{self.port}{path}", timeout=10) as response:
                return response.status, response.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, error.read().decode()
        except OSError:
            return 0, ""

    def metric(self, name):
        lines = self.get("/metrics")[1].splitlines()
        return next((float(line.split()[-1]) for line in lines if line.startswith(f"{name} ")), None)

    def until_ready(self):
        def is_ready():
            assert self.process.poll() is None, self.log.read_text()
            return self.get("/readyz")[0] == 200

        wait_until(is_ready, "the worker to be ready")
        return self

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.process.wait(PATIENCE_S)


class Deployment:
    """Topics with a prefix of their own, so that tests can share one broker."""

    def __init__(self, address, folder, name="test"):
        self.address, self.folder = address, folder
        self.prefix = f"{name}-{uuid.uuid4().hex[:8]}"
        self.options = ["--broker", address, "--topic-prefix", self.prefix]
        self.workers = []
        self.updates = defaultdict(list)
        """What `read` has read, by stream, with repeats dropped."""
        self.repeats = 0
        self._reader = Reader()
        self._clients = {"bootstrap.servers": address, "log_level": 0}
        self._producer = self.producer()
        self._consumers = {}

    def start_worker(self, *options, program=VIRGULE, env=None):
        command = [
            *program,
            "serve",
            *self.options,
            "--group",
            self.prefix,
            "--threads",
            "1",
            *map(str, options),
        ]
        self.workers.append(WorkerProcess(command, self.folder / f"worker-{len(self.workers)}.log", env))
        return self.workers[-1]

    def create_topics(self, partitions=1):
        """As a worker would, for a test that sends before it starts one."""
        asyncio.run(
            create_missing(Cluster(self.address, Topics.under(self.prefix)), TopicSettings(partitions))
        )

    def until_shared(self, workers, partitions=4):
        """Wait until each of the workers is ready with a share of so many partitions, reading meanwhile."""

        def is_shared():
            shares = [worker.until_ready().metric("virgule_partitions") for worker in workers]
            return all(shares) and sum(shares) == partitions

        self.read(is_shared, "the workers to share the partitions")

    def members(self):
        """Those of the workers' group, as the broker has them."""
        admin = self.admin()
        return admin.describe_consumer_groups([self.prefix])[self.prefix].result(PATIENCE_S).members

    def add_partitions(self, role, total):
        admin, topic = self.admin(), f"{self.prefix}.{role}"
        admin.create_partitions([NewPartitions(topic, total)])[topic].result(PATIENCE_S)
        wait_until(lambda: len(admin.list_topics().topics[topic].partitions) == total, "the partitions")
        self._producer = self.producer()

    def delete_topic(self, role):
        admin, topic = self.admin(), f"{self.prefix}.{role}"
        admin.delete_topics([topic])[topic].result(PATIENCE_S)
        wait_until(lambda: topic not in admin.list_topics().topics, "the topic to go")
        self._producer = self.producer()

    def expire(self, role):
        """Remove every record of a topic's first partition, as retention would."""
        admin, end = self.admin(), TopicPartition(f"{self.prefix}.{role}", 0, OFFSET_END)
        for deleted in admin.delete_records([end]).values():
            deleted.result(PATIENCE_S)

    def move_offset(self, offset):
        """Set the workers' group's offset in the first partition, as an operator would."""
        offsets, admin = [TopicPartition(f"{self.prefix}.hypotheses", 0, offset)], self.admin()
        request = ConsumerGroupTopicPartitions(self.prefix, offsets)
        admin.alter_consumer_group_offsets([request])[self.prefix].result(PATIENCE_S)

    def settings(self, resource, name):
        """The settings of a topic or a broker."""
        admin, resource = self.admin(), ConfigResource(resource, name)
        entries = admin.describe_configs([resource])[resource].result(PATIENCE_S)
        return {key: entry.value for key, entry in entries.items()}

    def producer(self, **settings):
        own = {"partitioner": "murmur2_random", "enable.idempotence": True, "queue.buffering.max.messages": 0}
        return Producer(self._clients | own | settings)

    def send(self, *messages):
        """Send hypotheses as dicts, keyed by their stream."""
        for message in messages:
            self._producer.produce(f"{self.prefix}.hypotheses", json.dumps(message), message["stream"])
        assert self._producer.flush(PATIENCE_S) == 0

    def send_raw(self, value, key=None, **fields):
        self._producer.produce(f"{self.prefix}.hypotheses", value, key, **fields)
        assert self._producer.flush(PATIENCE_S) == 0

    def poll(self, role):
        """The committed records of `updates`, `rejected` or `state` that have come since the last call."""
        if role not in self._consumers:
            settings = {"group.id": "unused", "enable.auto.commit": False, "fetch.wait.max.ms": 50}
            settings |= {"reconnect.backoff.max.ms": 500, "auto.offset.reset": "earliest"}
            self._consumers[role] = consumer = Consumer(self._clients | settings)
            topic = f"{self.prefix}.{role}"
            numbers = wait_until(lambda: consumer.list_topics(topic).topics[topic].partitions, topic)
            consumer.assign([TopicPartition(topic, number, 0) for number in numbers])
        return [record for record in self._consumers[role].consume(5000, 0.05) if not record.error()]

    def read(self, until, what="updates"):
        def is_done():
            for record in self.poll("updates"):
                if update := self._reader.read(record.value()):
                    self.updates[update.stream].append(update)
                else:
                    self.repeats += 1
            return until()

        wait_until(is_done, what)

    def read_until_closed(self, *streams):
        self.read(
            lambda: all(self.updates[name] and self.updates[name][-1].closed for name in streams), "the close"
        )

    def records(self, role, count):
        """Wait for the next `count` records of `rejected` or `state`."""
        found = []
        wait_until(lambda: found.extend(self.poll(role)) or len(found) >= count, f"{count} in {role}")
        return found

    def stored(self, role):
        """The values that a topic's first partition holds now, without its tombstones."""
        settings = {"group.id": "unused", "enable.partition.eof": True, "fetch.wait.max.ms": 10}
        with closing(Consumer(self._clients | settings | {"enable.auto.commit": False})) as consumer:
            consumer.assign([TopicPartition(f"{self.prefix}.{role}", 0, OFFSET_BEGINNING)])
            records = takewhile(
                lambda record: not record.error(), iter(lambda: consumer.poll(PATIENCE_S), None)
            )
            return [record.value() for record in records if record.value()]

    def admin(self):
        return AdminClient(self._clients)

    def committed_offsets(self):
        """The workers' group's offsets, where it has any."""
        request, admin = ConsumerGroupTopicPartitions(self.prefix), self.admin()
        found = admin.list_consumer_group_offsets([request])[self.prefix].result(PATIENCE_S)
        return [partition.offset for partition in found.topic_partitions]

    def configure(self, role, settings):
        """Change a topic's settings."""
        entries = [
            ConfigEntry(name, str(value), incremental_operation=AlterConfigOpType.SET)
            for name, value in settings.items()
        ]
        resource = ConfigResource("topic", f"{self.prefix}.{role}", incremental_configs=entries)
        admin = self.admin()
        admin.incremental_alter_configs([resource])[resource].result(PATIENCE_S)

    def words(self, stream):
        return [word for update in self.updates[stream] for word in update.committed]

    def text(self, stream):
        return text_of(self.words(stream))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        for worker in self.workers:
            worker.stop(signal.SIGKILL)
        for consumer in self._consumers.values():
            consumer.close()
