"""The recent words of every stream, from which each viewer takes what it has not seen.

Nothing is queued for a viewer, so one that is slow costs nothing, and skips ahead when it is ready.
"""

import itertools
import time
import uuid
from collections import Counter, deque
from collections.abc import Sequence
from statistics import fmean

from virgule.captions.cues import COLOURS, TimedWord
from virgule.captions.live.output import MAX_AGE_S, CaptionMetrics
from virgule.captions.profiles import CaptionProfile
from virgule.captions.repeats import UpdateDeduplicator, fingerprint
from virgule.captions.roll_up import RollUp, ScreenChange
from virgule.captions.timeline import Timeline, displayed
from virgule.captions.writers.paragraphs import starts_paragraph
from virgule.messages import Update
from virgule.wire import Json

_RECENT_WORDS = 600
_DELAY_WORDS = 20
_CLOSED_STREAMS = 100
_PLAUSIBLE_DELAY_S = 600
"""Beyond this, `origin` is that of a recording which is being played again."""


class StreamView:
    """One stream's transcript and overlay, in the form in which browsers are sent them."""

    def __init__(self, name: str, profile: CaptionProfile, max_age_s: float, last_word_at: float) -> None:
        self.name, self._profile, self.last_word_at = name, profile, last_word_at
        self.repeats, self._timeline = UpdateDeduplicator({}), Timeline()
        self.roll_up = RollUp(profile.line_length, profile.depth, profile.speaker_mark, max_age_s)
        self.id = uuid.uuid4().hex
        """This tells a browser that reconnects whether the server still has the rows that it showed."""
        self.count = 0
        """The number of words shown so far."""
        self.version = 0
        """This rises with each update."""
        self.closed = False
        self._words: deque[Json] = deque(maxlen=_RECENT_WORDS)
        self._pending: list[Json] = []
        self._preview: Sequence[TimedWord] = ()
        self._delays: deque[float] = deque(maxlen=_DELAY_WORDS)
        self._last: TimedWord | None = None
        self._paragraph_words = 0
        self._language = ""
        self._next: tuple[str, int] | None = None
        """The run and index of the next word, unless some are missed."""
        self._resumed_at: tuple[str, int] | None = None
        """The run and index of the first word since a gap, until a word is shown that can carry them."""

    def apply(self, update: Update, version: int, committed_at: float) -> None:
        for new in self.repeats.admit(update):
            now, position = time.time(), (new.run, new.index)
            if position != self._next and (new.index or self._next is None):
                self._resumed_at = position
            self._next = (new.run, new.index + len(new.committed))
            captions = self._timeline.place(new, self._profile, now, committed_at)
            self._append(captions.words, new)
            self.roll_up.add(captions)
            pending = [{"text": word.text, "join": word.join} for word in displayed(new.pending)]
            if pending and (pending != self._pending or new.committed):
                self.roll_up.keep(committed_at)
            if new.committed or self.closed:
                self.last_word_at = committed_at
            self._pending, self._preview = pending, captions.pending
            self._delays.extend(_delays(new, now))
            self._language, self.closed, self.version = new.language, new.closed, version

    def summary(self) -> Json:
        """What the list of streams and the header show. `silent` is the seconds since the last word."""
        return {
            "name": self.name,
            "language": self._language,
            "closed": self.closed,
            "delay": round(fmean(self._delays), 1) if self._delays else None,
            "silent": round(max(0.0, time.time() - self.last_word_at), 1),
        }

    def since(self, count: int) -> Json:
        """For a viewer that has the first `count` words. `from` is later than that if it has missed some."""
        words = list(self._words)[max(0, count - self.count + len(self._words)) :]
        return {"from": self.count - len(words), "words": words, "pending": self._pending, "next": self._next}

    def screen(self) -> Json:
        """What the overlay shows, until the Unix time `until` if nothing else is sent."""
        roll_up = self.roll_up
        is_fresh = time.time() < roll_up.clears_at
        return {
            "rows": [{"text": row.text, "colour": COLOURS[row.colour]} for row in roll_up.rows],
            "pending": roll_up.preview(self._preview) if is_fresh else "",
            "language": self._language,
            "until": roll_up.clears_at,
        }

    def _append(self, words: Sequence[TimedWord], update: Update) -> None:
        """A word's `id` is the same after a restart, so that a browser can tell which ones it has."""
        update_id = fingerprint(update) if words else ""
        for position, word in enumerate(words):
            item: Json = {"id": f"{update_id}.{position}", "text": word.text, "join": word.join}
            if self._resumed_at:
                item["resumes"], self._resumed_at, self._last = self._resumed_at, None, None
            elif position == 0:
                item["at"] = (update.run, update.index)
            if self._last is None or starts_paragraph(word, self._last, self._paragraph_words):
                item["paragraph"] = {"time": word.start // 1000, "speaker": word.speaker}
                self._paragraph_words = 0
            self._words.append(item)
            self._last, self.count, self._paragraph_words = word, self.count + 1, self._paragraph_words + 1


class PageModel:
    """The streams that the live page lists: all that are open, and the latest of those that have ended."""

    def __init__(
        self, profile: CaptionProfile, max_age_s: float = MAX_AGE_S, metrics: CaptionMetrics | None = None
    ) -> None:
        self.profile, self._max_age_s = profile, max_age_s
        self.streams: dict[str, StreamView] = {}
        self.overlays: Counter[str] = Counter()
        """The number of overlays that are showing each stream."""
        self._monitor = (metrics or CaptionMetrics()).monitor("overlay")
        self._versions = itertools.count(1)

    @property
    def waiting(self) -> int:
        """The number of words that some overlay has yet to show."""
        return sum(view.roll_up.words_waiting for view in self.streams.values() if self.overlays[view.name])

    def show(self, update: Update, committed_at: float | None = None) -> None:
        committed_at = committed_at or time.time()
        view = self.list_silent(update.stream, committed_at)
        view.apply(update, next(self._versions), committed_at)
        self._note(view, view.roll_up.advance(time.time()))
        if update.closed:
            closed = sorted(
                (view for view in self.streams.values() if view.closed), key=lambda view: view.version
            )
            for oldest in closed[:-_CLOSED_STREAMS]:
                del self.streams[oldest.name]

    def list_silent(self, stream: str, since: float) -> StreamView:
        """List a stream, if it is not listed yet, as one that has said nothing since that Unix time."""
        if stream not in self.streams:
            self.streams[stream] = StreamView(stream, self.profile, self._max_age_s, since)
        return self.streams[stream]

    def forget_runs(self) -> None:
        """Take the updates that follow for new ones, even if their runs' names have been seen."""
        for view in self.streams.values():
            view.repeats = UpdateDeduplicator({})

    def advance(self) -> None:
        """Let time pass on every stream's overlay, so that one which is opened later is up to date."""
        now = time.time()
        for view in self.streams.values():
            if view.roll_up.rows or view.roll_up.waiting:
                self._note(view, view.roll_up.advance(now))

    def _note(self, view: StreamView, change: ScreenChange) -> None:
        if self.overlays[view.name]:
            self._monitor.note_dropped(change.dropped)
            for placement in change.placements:
                self._monitor.note_sent(placement.word.committed_at)


def _delays(update: Update, now: float) -> Sequence[float]:
    """From the end of each word until now: by the wall clock if `origin` allows, else by the audio's."""
    clock = update.time
    if update.origin and 0 <= now - update.origin.timestamp() - update.shift - clock < _PLAUSIBLE_DELAY_S:
        clock = now - update.origin.timestamp() - update.shift
    return [max(0.0, clock - word.source.end) for word in update.committed if word.source.end is not None]
