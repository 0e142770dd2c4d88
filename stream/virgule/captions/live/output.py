"""What every live output does, and the metrics and log lines that say how each is doing."""

import errno
import logging
import os
import time
from abc import ABC, abstractmethod
from functools import partial
from typing import ClassVar

import aiohttp
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from yarl import URL

from virgule.captions.cues import Captions
from virgule.captions.files import digest
from virgule.errors import quoted
from virgule.kafka.cluster import refuse_cleartext

log = logging.getLogger(__name__)

MAX_AGE_S = 15
"""By default, a live output drops words that were committed longer ago than this."""
TIMEOUT_S = 3
"""A target that takes longer than this to answer, or to take what is sent, has stalled."""

_DELAY_SECONDS = (0.025, 0.05, 0.1, 0.2, 0.5, 1, 2, 4, 8, 15, 30)
_BETWEEN_DROP_WARNINGS_S = 10
_SYSTEM_ERRORS = (errno.ECONNREFUSED, errno.ECONNRESET, errno.EHOSTUNREACH, errno.ENETUNREACH)


class CaptionOutput(ABC):
    """Captions are taken, the stream's state is saved, and only then are they published.

    A crash can therefore lose no caption that was published. It can make `publish` happen twice, which must
    come to the same as once.
    """

    takes_cues = False
    """Whether it takes whole cues, and not single words."""

    @abstractmethod
    def take(self, captions: Captions) -> bool:
        """Take what it needs of the captions, and say whether that has to be saved and published."""

    def publish(self) -> None:  # noqa: B027
        """An output with a task of its own has nothing to do, since that runs only after the saving."""


class Target:
    """A device or a service to which one stream's captions are sent. Its URL may be secret."""

    name: ClassVar[str]
    has_secret = False

    def __init__(self, stream: str, url: URL) -> None:
        self.stream, self.url = stream, url
        self.key = f"{self.name}-{digest(str(url))}"
        """Its name in the saved state, which must not hold its URL."""

    def refuse_cleartext(self) -> None:
        """Raise `SettingsError` if its secret would cross a network unencrypted."""
        if self.has_secret and self.url.scheme in ("http", "ws"):
            refuse_cleartext(self.url.host or "", f"use {self.url.scheme}s:// for --{self.name.lower()}")


class TargetError(ConnectionError):
    """Says what a target did, in words that are fit for the log."""


class RefusalError(TargetError):
    """The target answered a command with an error."""


class CaptionMetrics:
    """The Prometheus metrics of a captions process. docs/captions.md describes them."""

    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        counter = partial(Counter, namespace="virgule_captions", registry=registry)
        gauge = partial(Gauge, namespace="virgule_captions", registry=registry)
        labels = ("output", "stream", "target")
        self.ready = gauge("ready", "1 while updates are being read as they come, else 0.")
        self.input_losses = counter("input_losses", "Times that updates were lost before they were read.")
        self.silence = gauge(
            "silence_seconds", "Time since an open stream's last committed word.", ["stream"]
        )
        self.up = gauge("output_up", "0 while an output is failing, else 1.", labels)
        self.errors = counter("output_errors", "Failed attempts to reach an output.", labels)
        self.refusals = counter("output_refusals", "Commands that an encoder refused.", labels)
        self.dropped = counter("output_dropped_words", "Words that were too late to be sent.", labels)
        self.delay = Histogram(
            "virgule_captions_output_delay_seconds",
            "Time from a word's commit until it leaves for an output. A cue counts by its first word.",
            labels,
            buckets=_DELAY_SECONDS,
            registry=registry,
        )
        self.monitors: dict[tuple[str, str, str], OutputMonitor] = {}

    def monitor(self, output: str, stream: str = "", target: str = "") -> "OutputMonitor":
        """The monitor of an output. One that all streams have, such as `vtt`, names no stream or target."""
        labels = (output, stream, target)
        if labels not in self.monitors:
            self.monitors[labels] = OutputMonitor(self, *labels)
        return self.monitors[labels]

    def note_word(self, stream: str, committed_at: float) -> None:
        self.silence.labels(stream).set_function(lambda: max(0.0, time.time() - committed_at))


class OutputMonitor:
    """Counts one output's delays, failures and dropped words, and logs them without flooding the log."""

    def __init__(self, metrics: CaptionMetrics, output: str, stream: str, target: str) -> None:
        self.name = output + f" at {target}" * bool(target) + f" for stream {quoted(stream)}" * bool(stream)
        self.failure: str | None = None
        """Why the output is failing, while it is."""
        self.is_dropping = False
        """Words have been dropped, and none has been sent since."""
        labels = (output.lower(), stream, target)
        self._up, self._errors = metrics.up.labels(*labels), metrics.errors.labels(*labels)
        self._dropped, self._delay = metrics.dropped.labels(*labels), metrics.delay.labels(*labels)
        self._refusals = metrics.refusals.labels(*labels)
        self._unreported, self._reported_at = 0, -float("inf")
        self._up.set(1)

    def note_sent(self, *commit_times: float) -> None:
        now = time.time()
        for committed_at in commit_times:
            self.is_dropping = False
            if committed_at:  # it is 0 for a word from the saved state of an earlier release
                self._delay.observe(max(0.0, now - committed_at))

    def note_failure(self, error: BaseException) -> None:
        reason, is_refusal = reason_for(error), isinstance(error, RefusalError)
        if reason != self.failure:
            level = logging.ERROR if is_refusal else logging.WARNING
            log.log(level, "%s: %s; trying again until it works", self.name, reason)
        self._refusals.inc(is_refusal)
        self.failure = reason
        self._errors.inc()
        self._up.set(0)

    def note_success(self) -> None:
        if self.failure:
            log.warning("%s: captions are getting through again", self.name)
        self.failure = None
        self._up.set(1)

    def note_dropped(self, words: int) -> None:
        self._dropped.inc(words)
        self._unreported += words
        self.is_dropping |= words > 0

    def report_drops(self, *, is_last: bool = False) -> None:
        """Log the words dropped since the last report, unless that was only a moment ago."""
        if self._unreported and (is_last or time.monotonic() - self._reported_at >= _BETWEEN_DROP_WARNINGS_S):
            log.warning(
                "%s: %d words were older than --max-age, and were dropped", self.name, self._unreported
            )
            self._unreported, self._reported_at = 0, time.monotonic()


def reason_for(error: BaseException) -> str:
    """What went wrong, without the URL, which aiohttp's errors hold and which may have a password in it."""
    if isinstance(error, TargetError):
        return str(error)
    if isinstance(error, TimeoutError):
        return f"no answer in {TIMEOUT_S} s"
    if isinstance(error, aiohttp.WSServerHandshakeError):
        return f"HTTP {error.status} in place of a WebSocket"
    if isinstance(error, OSError) and error.errno in _SYSTEM_ERRORS:
        return f"the connection failed ({os.strerror(error.errno)})"
    return f"the connection failed ({type(error).__name__})"
