"""The recent words of every stream, from which each viewer takes what it has not seen.

Nothing is queued for a viewer, so one that is slow costs nothing, and skips ahead when it is ready.
"""

import itertools
import time
from collections import deque
from collections.abc import Sequence
from statistics import fmean

from virgule.captions.cues import TimedWord
from virgule.captions.profiles import CaptionProfile
from virgule.captions.repeats import RepeatFilter
from virgule.captions.timeline import Timeline, printable
from virgule.captions.writers.paragraphs import starts_paragraph
from virgule.messages import Update
from virgule.wire import Json

_RECENT_WORDS = 600
_DELAY_WORDS = 20
_CLOSED_STREAMS = 100
_PLAUSIBLE_DELAY_S = 600
"""Beyond this, `origin` is that of a recording which is being played again."""


class StreamView:
    """One stream."""

    def __init__(self, name: str, profile: CaptionProfile) -> None:
        self.name, self._profile = name, profile
        self._repeats, self._timeline = RepeatFilter({}), Timeline()
        self._words: deque[Json] = deque(maxlen=_RECENT_WORDS)
        self._pending: list[Json] = []
        self._delays: deque[float] = deque(maxlen=_DELAY_WORDS)
        self._last: TimedWord | None = None
        self._paragraph_words = 0
        self._cleared = 0
        self._language = ""
        self._changed_at = time.monotonic()
        self.count = 0
        """Words committed so far."""
        self.version = 0
        self.closed = False

    def apply(self, update: Update, version: int) -> None:
        for new in self._repeats.admit(update):
            now = time.time()
            for word in self._timeline.place(new, self._profile, now).words:
                self._append(word)
            self._pending = [{"text": printable(word.text), "join": word.join} for word in new.pending]
            self._delays.extend(_delays(new, now))
            self._cleared = self.count if new.cause == "break" else self._cleared
            self._language, self.closed = new.language, new.closed
            self.version, self._changed_at = version, time.monotonic()

    def summary(self) -> Json:
        delay = round(fmean(self._delays), 1) if self._delays else None
        return {"name": self.name, "language": self._language, "closed": self.closed, "delay": delay}

    def since(self, count: int) -> Json:
        """For a viewer that has the first `count` words. `from` is later than that if it has missed some."""
        words = list(self._words)[max(0, count - self.count + len(self._words)) :]
        return {
            "from": self.count - len(words),
            "words": words,
            "pending": self._pending,
            "cleared": self._cleared,
            "quiet": round(time.monotonic() - self._changed_at, 1),
        }

    def _append(self, word: TimedWord) -> None:
        item: Json = {"text": word.text, "join": word.join, "turn": word.turn}
        if self._last is None or starts_paragraph(word, self._last, self._paragraph_words):
            item["paragraph"], self._paragraph_words = (
                {"time": word.start // 1000, "speaker": word.speaker},
                0,
            )
        self._words.append(item)
        self._last, self.count, self._paragraph_words = word, self.count + 1, self._paragraph_words + 1


class PageModel:
    def __init__(self, profile: CaptionProfile) -> None:
        self.profile = profile
        self.streams: dict[str, StreamView] = {}
        self._versions = itertools.count(1)

    def show(self, update: Update) -> None:
        if update.stream not in self.streams:
            self.streams[update.stream] = StreamView(update.stream, self.profile)
        self.streams[update.stream].apply(update, next(self._versions))
        if update.closed:
            closed = sorted((it for it in self.streams.values() if it.closed), key=lambda it: it.version)
            for view in closed[:-_CLOSED_STREAMS]:
                del self.streams[view.name]


def _delays(update: Update, now: float) -> Sequence[float]:
    """From the end of each word until now: by the wall clock if `origin` allows, else by the audio's."""
    clock = update.time
    if update.origin and 0 <= now - update.origin.timestamp() - update.shift - clock < _PLAUSIBLE_DELAY_S:
        clock = now - update.origin.timestamp() - update.shift
    return [max(0.0, clock - word.source.end) for word in update.committed if word.source.end is not None]
