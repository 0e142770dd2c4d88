"""Endless speech with revised partials, a thread that sends it to Kafka, and an audit of what came out."""

import itertools
import json
import random
import threading
import time
from collections import Counter, defaultdict
from typing import NamedTuple

from support.commands import PATIENCE_S
from support.messages import config_of, run_alone
from virgule.core.stream import Stream
from virgule.demo.bulletin import bulletin
from virgule.wire import hypothesis_from_json

VOCABULARY = sorted(
    {word.word for message in bulletin("any") for word in message.words if word.word.isalpha()}
)


def speech(stream, seed=0, final_every=9):
    """One hypothesis a word. A quarter of partials mishear their newest word. `n` numbers the words."""
    chance, clock, words = random.Random(f"{stream} {seed}"), 0.0, []
    for n in itertools.count():
        start = round(clock + chance.choice([0, 0, 0, 0, 0.1, 0.5]), 2)
        clock = round(start + 0.3, 2)
        word = {"word": chance.choice(VOCABULARY), "start": start, "end": clock, "n": n}
        final = chance.random() < 1 / final_every
        heard = word | {"word": word["word"] + "ish"} if not final and chance.random() < 0.25 else word
        yield {"stream": stream, "final": final, "time": clock, "words": [*words, heard]}
        words = [] if final else [*words, word]


def take(stream, words, **options):
    return list(itertools.islice(speech(stream, **options), words))


def saying(stream, text, **fields):
    return {"stream": stream, "words": [{"word": word} for word in text.split()], **fields}


def closing(last):
    """The final that ends a stream after the hypothesis `last`."""
    words = [] if last["final"] else last["words"]
    return last | {"final": True, "close": True, "words": words}


class Audit(NamedTuple):
    words: int = 0
    lost: int = 0
    doubled: int = 0
    moved: int = 0
    changed: int = 0

    def __add__(self, other):
        return Audit(*map(sum, zip(self, other, strict=True)))

    @property
    def is_clean(self):
        return self.words > 0 and not any(self[1:])


def audit(sent, updates, model=None):
    """Compare one stream's updates with `sent`, its hypotheses by their number or offset.

    A word is changed if the recogniser never said it so, or if `model`, run straight through the same
    hypotheses and flushed where the worker flushed, gives it another text.
    """
    said = {(word["n"], word["word"]) for message in sent.values() for word in message["words"]}
    spoken = {n for n, _ in said}
    words = [(word.source.extra["n"], word) for update in updates for word in update.committed]
    order = [n for n, _ in words]
    texts = _undisturbed(sent, updates, model) if model else {}
    return Audit(
        words=len(spoken),
        lost=len(spoken.difference(order)),
        doubled=sum(count - 1 for count in Counter(order).values()),
        moved=sum(later < earlier for earlier, later in itertools.pairwise(order)),
        changed=sum(
            (n, word.source.word) not in said or texts.get(n, word.text) != word.text for n, word in words
        ),
    )


def _undisturbed(sent, updates, model):
    stream, expected = Stream.open("any", "0", config_of(model, preset="live")), []
    flushed = {update.time for update in updates if update.cause == "idle"}
    for offset, message in sorted(sent.items()):
        expected += run_alone(stream.apply(hypothesis_from_json(message), offset))
        if message.get("time") in flushed and not message.get("close"):
            expected += run_alone(stream.flush("idle"))
    return {word.source.extra["n"]: word.text for update in expected for word in update.committed}


class Studio:
    """Streams that talk, through librdkafka, from `start` until `finish`."""

    def __init__(self, deployment, streams=6, words_per_s=8.0, seed=0):
        self.deployment, self.seed = deployment, seed
        self.sent = defaultdict(dict)
        """Each stream's hypotheses that the broker has confirmed, by their number."""
        self.partitions = defaultdict(set)
        """The partitions that each stream has been sent to."""
        self._numbers = itertools.count()
        self.voices = {name: speech(name, seed) for name in (f"channel-{n}" for n in range(streams))}
        self._period_s = 1 / words_per_s
        self._producer = deployment.producer(
            **{"reconnect.backoff.max.ms": 500, "topic.metadata.refresh.interval.ms": 1000, "linger.ms": 0}
        )
        self._last, self._failures = {}, []
        self._lock, self._done = threading.Lock(), threading.Event()
        self._thread = threading.Thread(target=self._talk, daemon=True)

    def start(self):
        self._thread.start()
        return self

    def replace(self, old, new):
        """Close one stream, and open another in its place."""
        with self._lock:
            del self.voices[old]
            self._send(closing(self._last.pop(old)))
            self.voices[new] = speech(new, self.seed)

    def until_live(self):
        """Read until every stream has an update for something said from now on. Return the seconds taken."""
        started, updates = time.monotonic(), self.deployment.updates
        with self._lock:
            marks = {name: self._last[name]["time"] if name in self._last else 0 for name in self.voices}
        self.deployment.read(
            lambda: all(updates[name] and updates[name][-1].time > mark for name, mark in marks.items()),
            "every stream to go on",
        )
        return time.monotonic() - started

    def stop(self):
        self._done.set()
        if self._thread.is_alive():
            self._thread.join()

    def close_streams(self):
        self.stop()
        for last in self._last.values():
            self._send(closing(last))
        assert (self._producer.flush(PATIENCE_S), self._failures) == (0, [])

    def finish(self, model=None):
        """Close every stream, read to the end, and audit it all."""
        self.close_streams()
        self.deployment.read_until_closed(*self.sent)
        updates = self.deployment.updates
        return sum((audit(sent, updates[name], model) for name, sent in self.sent.items()), Audit())

    def _talk(self):
        due = time.monotonic()
        while not self._done.is_set():
            for name in list(self.voices):
                with self._lock:
                    if name in self.voices:
                        self._last[name] = next(self.voices[name])
                        self._send(self._last[name])
                self._producer.poll(0)
                due += self._period_s / max(1, len(self.voices))
                time.sleep(max(0.0, due - time.monotonic()))

    def _send(self, message):
        number = next(self._numbers)

        def confirm(error, record):
            if error:
                self._failures.append(error)
            else:
                self.sent[message["stream"]][number] = message
                self.partitions[message["stream"]].add(record.partition())

        topic = f"{self.deployment.prefix}.hypotheses"
        self._producer.produce(topic, json.dumps(message), message["stream"], on_delivery=confirm)
