"""What the live page shows: every stream's transcript and overlay, for viewers to take from.

Nothing is queued for a viewer, so one that is slow costs nothing, and catches up when it is ready.
"""

import itertools
import time
import uuid
from collections import Counter, deque
from collections.abc import Sequence
from statistics import fmean

from virgule.captions.cues import COLOURS, Captions, TimedWord
from virgule.captions.live.output import MAX_AGE_S, CaptionMetrics, CaptionOutput
from virgule.captions.page.transcript import Transcript, spaced
from virgule.captions.profiles import CaptionProfile
from virgule.captions.roll_up import RollUp
from virgule.messages import Update
from virgule.wire import Json

KEPT_WORDS = 20_000
"""A stream's transcript goes back this far, here and in a browser. It is about two hours of speech."""

_KEPT_WORDS_IN_ALL = 500_000
_KEPT_WORDS_AT_LEAST = 600
_DELAY_WORDS = 20
_SCRIPT_WORDS = 4
"""A script has been left once so many words in a row were not in it. Fewer may only have been misheard."""
_CLOSED_STREAMS = 100
_PLAUSIBLE_DELAY_S = 600
"""Beyond this, `origin` is that of a recording which is being played again."""


class StreamView:
    """One stream's transcript and overlay, in the form in which browsers are sent them."""

    def __init__(self, name: str, profile: CaptionProfile, max_age_s: float, last_word_at: float) -> None:
        self.name, self.last_word_at = name, last_word_at
        self.transcript = Transcript()
        self.roll_up = RollUp(profile, max_age_s)
        self.id = uuid.uuid4().hex
        """This tells an overlay that reconnects whether the server still has the rows that it showed."""
        self.version = 0
        """This rises with each update."""
        self.closed = False
        self.pending = ""
        self._preview: Sequence[TimedWord] = ()
        self._delays: deque[float] = deque(maxlen=_DELAY_WORDS)
        self._scripted: deque[bool] = deque(maxlen=_SCRIPT_WORDS)
        self._language = ""

    def apply(self, update: Update, captions: Captions) -> None:
        self.transcript.add(update, captions.words, captions.committed_at)
        self.roll_up.add(captions)
        pending = spaced(update.pending)
        if pending and (pending != self.pending or update.committed):
            self.roll_up.keep(captions.committed_at)
        if update.committed or self.closed:
            self.last_word_at = captions.committed_at
        self.pending, self._preview = pending, captions.pending
        self._scripted.extend(word.scripted for word in update.committed)
        self._delays.extend(_delays(update, time.time()))
        self._language, self.closed = update.language, update.closed

    def summary(self) -> Json:
        """What the list of streams and the header show. `silent` is the seconds since the last word."""
        return {
            "name": self.name,
            "language": self._language,
            "closed": self.closed,
            "scripted": any(self._scripted),
            "delay": round(fmean(self._delays), 1) if self._delays else None,
            "silent": round(max(0.0, time.time() - self.last_word_at), 1),
        }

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


class PageModel(CaptionOutput):
    """The streams that the live page lists: all that are open, and the latest of those that have ended."""

    def __init__(
        self, profile: CaptionProfile, max_age_s: float = MAX_AGE_S, metrics: CaptionMetrics | None = None
    ) -> None:
        self.profile, self._max_age_s = profile, max_age_s
        self.streams: dict[str, StreamView] = {}
        self.overlays: Counter[str] = Counter()
        """The number of overlays that are showing each stream."""
        self._monitor = (metrics or CaptionMetrics()).monitor("overlay")
        self._versions, self._kept_words = itertools.count(1), KEPT_WORDS

    @property
    def waiting(self) -> int:
        """The number of words that some overlay has yet to show."""
        return sum(view.roll_up.words_waiting for view in self.streams.values() if self.overlays[view.name])

    def take(self, captions: Captions) -> bool:
        """It takes every update, since it shows pending words too, and keeps nothing across a restart."""
        if not (update := captions.update):
            return False
        view = self.list_silent(update.stream, captions.committed_at)
        view.apply(update, captions)
        view.transcript.trim(self._kept_words)
        view.version = next(self._versions)
        self._advance(view)
        if update.closed:
            closed = sorted(
                (view for view in self.streams.values() if view.closed), key=lambda view: view.version
            )
            for oldest in closed[:-_CLOSED_STREAMS]:
                del self.streams[oldest.name]
        return False

    def list_silent(self, stream: str, since: float) -> StreamView:
        """List a stream, if it is not listed yet, as one that has said nothing since that Unix time."""
        if stream not in self.streams:
            self.streams[stream] = StreamView(stream, self.profile, self._max_age_s, since)
            share = min(KEPT_WORDS, max(_KEPT_WORDS_AT_LEAST, _KEPT_WORDS_IN_ALL // len(self.streams)))
            for view in self.streams.values() if share < self._kept_words else ():
                view.transcript.trim(share)
            self._kept_words = share
        return self.streams[stream]

    def advance(self) -> None:
        """Let time pass on every stream's overlay, so that one which is opened later is up to date."""
        for view in self.streams.values():
            if view.roll_up.rows or view.roll_up.waiting:
                self._advance(view)

    def _advance(self, view: StreamView) -> None:
        change = view.roll_up.advance(time.time())
        if self.overlays[view.name]:
            self._monitor.note_dropped(change.dropped)
            self._monitor.note_sent(*(placement.word.committed_at for placement in change.placements))


def _delays(update: Update, now: float) -> Sequence[float]:
    """From the end of each word until now: by the wall clock if `origin` allows, else by the audio's."""
    clock = update.time
    if update.origin and 0 <= now - update.origin.timestamp() - update.shift - clock < _PLAUSIBLE_DELAY_S:
        clock = now - update.origin.timestamp() - update.shift
    return [max(0.0, clock - word.source.end) for word in update.committed if word.source.end is not None]
