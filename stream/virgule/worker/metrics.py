"""Prometheus metrics. docs/operations.md says what to watch."""

import time
from collections import Counter as Tally
from collections.abc import Sequence
from functools import partial
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from virgule.messages import Cause, Update
from virgule.worker.partition_processor import Batch

_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)
_DELAY_SECONDS = (0.25, 0.5, 0.75, 1, 1.5, 2, 2.5, 3, 4, 6, 10)
_RECORDS = (1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024)


class Metrics:
    """One worker's counters, gauges and histograms, in a registry of their own."""

    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        counter = partial(Counter, namespace="virgule", registry=registry)
        gauge = partial(Gauge, namespace="virgule", registry=registry)
        histogram = partial(Histogram, namespace="virgule", registry=registry, buckets=_SECONDS)
        self.records = counter("records", "Records read from the hypotheses topic.")
        self.words = counter("words", "Words committed.")
        self.scripted_words = counter("scripted_words", "Committed words that followed a script.")
        self.updates = counter("updates", "Updates written.", ["cause"])
        self.rejects = counter("rejects", "Records sent to the rejected topic.")
        self.late_revisions = counter("late_revisions", "Times that a recogniser changed committed words.")
        self.corrections = counter("corrections", "Corrections of committed words that were sent.")
        self.skipped_partials = counter(
            "skipped_partials", "Partials that got no step of their own in overload."
        )
        self.backfilled = counter(
            "backfilled_records", "Records read directly, as the consumer had passed them."
        )
        self.recoveries = counter(
            "recoveries", "Times that a partition failed and resumed from its checkpoints."
        )
        self.glossary_errors = counter("glossary_errors", "Unusable edits of a glossary or house style.")
        self.streams = gauge("streams", "Open streams.")
        self.partitions = gauge("partitions", "Input partitions assigned to this worker.")
        self.lag = gauge("lag_records", "Records in those partitions that are not yet applied.")
        self.ready = gauge("ready", "1 while the worker is ready, else 0.")
        self.batch_records = histogram(
            "batch_records", "Hypotheses and flushes in one partition's batch.", buckets=_RECORDS
        )
        self.inference_seconds = histogram(
            "inference_seconds", "The work on one partition's batch, without its waits."
        )
        self.restore_seconds = histogram("restore_seconds", "Time to take a partition over.")
        self.processing_seconds = histogram(
            "processing_seconds", "From a hypothesis's Kafka timestamp until its update is written."
        )
        self.commit_delay_seconds = histogram(
            "commit_delay_seconds",
            "Audio time from a word's end until it is committed.",
            buckets=_DELAY_SECONDS,
        )
        for cause in get_args(Cause):
            self.updates.labels(cause)

    def count(self, batch: Batch, updates: Sequence[Update]) -> None:
        """Count a batch, once its output has been written."""
        self.records.inc(len(batch.records))
        self.rejects.inc(len(batch.rejected))
        skipped = (job.hypothesis for job in batch.jobs if job.cause == "overload" and job.hypothesis)
        self.skipped_partials.inc(sum(not hypothesis.final for hypothesis in skipped))
        for cause, count in Tally(update.cause for update in updates).items():
            self.updates.labels(cause).inc(count)
        self.words.inc(sum(len(update.committed) for update in updates))
        self.scripted_words.inc(sum(word.scripted for update in updates for word in update.committed))
        self.late_revisions.inc(sum(update.late_revisions for update in updates))
        self.corrections.inc(sum(len(update.corrections) for update in updates))
        now = time.time()
        for update in updates:
            if record := batch.records.get(update.offset):
                self.processing_seconds.observe(max(0.0, now - record.sent_at))
            for word in update.committed:
                if word.source.end is not None:
                    self.commit_delay_seconds.observe(max(0.0, update.time - word.source.end))
