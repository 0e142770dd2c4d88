"""Giving every committed word a time, on one timeline that never goes back.

An update's `shift` does that within a run. This also covers a stream's later runs, words that have no
times, and times that overlap or step backwards.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from virgule.captions.cues import TimedWord
from virgule.captions.profiles import CaptionProfile
from virgule.formats.pacing import WORD_S
from virgule.messages import RestoredWord, Update

_SHORTEST_WORD_MS = 50
_FASTEST_PACE_MS = 150
_BETWEEN_RUNS_MS = 1000
_OVERLAP_MS = 5000
"""How far a new run's `origin` may put it behind the last run, and still be believed."""
_STRAY_S = 60
"""A word that claims to be this far ahead of the audio would drag every later one with it."""

_SPACES = re.compile(r"[^\S\u00a0\u202f]+")
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\ufffe\uffff]")


class TimedUpdate(NamedTuple):
    words: list[TimedWord]
    upcoming: TimedWord | None
    """The first pending word, which hints at how the committed ones go on."""


@dataclass(slots=True)
class Timeline:
    run: str | None = None
    shift: float = 0.0
    run_time: int = 0
    """That of the last update, on the run's timeline."""
    offset: int = 0
    """From the run's timeline to this one."""
    origin: float | None = None
    """The Unix time of 0, if the recogniser gave one."""
    time: int = 0
    """Where the audio had got to at the last update."""
    wall: float | None = None
    """When the last update arrived, in a live stream."""
    earliest: int = 0
    """Where the next word may start."""
    reached: int = 0
    """The last word's end."""
    pending_from: int | None = None
    """Where the first pending word probably starts."""
    speaker: str | None = None
    after_break: bool = False

    def now(self, wall: float | None) -> int:
        """Where the audio has probably got to. Silence sends no updates, so the wall clock carries it on."""
        if wall is None or self.wall is None:
            return self.time
        return self.time + _ms(max(0.0, wall - self.wall))

    def place(self, update: Update, profile: CaptionProfile, wall: float | None = None) -> TimedUpdate:
        self._follow_clock(update, wall)
        heard = [word for word in update.committed if printable(word.text)]
        spans = self._spans(heard, update, profile)
        words = [self._take(word, *span, update.language) for word, span in zip(heard, spans, strict=True)]
        if update.cause == "break" or update.closed:
            self.after_break = True
        if update.closed:
            self.run = None
        if not update.pending:
            self.pending_from = None
            return TimedUpdate(words, None)
        if words or self.pending_from is None:
            self.pending_from = max(self.reached, self.time - len(update.pending) * _ms(WORD_S))
        start = max(self._given(update.pending[0], update) or self.reached, self.earliest)
        return TimedUpdate(words, TimedWord(update.pending[0].text, start, start, update.language))

    def _follow_clock(self, update: Update, wall: float | None) -> None:
        run_time, now = _ms(update.time + update.shift), self.now(wall)
        is_new_run = update.run != self.run or update.seq == 0
        has_begun = self.time > 0 or self.reached > 0
        if has_begun and (is_new_run or update.shift != self.shift):
            by_origin = self._offset_by_origin(update)
            if by_origin is not None:
                self.offset = by_origin
            elif is_new_run:
                self.offset = max(self.reached + _BETWEEN_RUNS_MS, self.time, now - run_time)
            else:  # The recogniser's clock stood still while it was away, but the programme went on.
                self.offset = max(self.offset, now - run_time)
            self.after_break |= is_new_run
        if update.origin and self.origin is None:
            self.origin = update.origin.timestamp() - self.offset / 1000
        is_stopped = run_time == self.run_time and not is_new_run  # as in an idle flush, or with no times
        self.time = max(now, run_time + self.offset) if is_stopped else run_time + self.offset
        self.run, self.shift, self.run_time, self.wall = update.run, update.shift, run_time, wall

    def _offset_by_origin(self, update: Update) -> int | None:
        if update.origin is None or self.origin is None:
            return None
        offset = _ms(update.origin.timestamp() - self.origin)
        return offset if _ms(update.time + update.shift) + offset >= self.reached - _OVERLAP_MS else None

    def _given(self, word: RestoredWord, update: Update) -> int | None:
        """Where the recogniser says that the word starts."""
        start, end = word.source.start, word.source.end
        if start is None and end is not None:
            start = max(0.0, end - WORD_S)
        if start is None or 0 < update.time < start - _STRAY_S:
            return None
        return _ms(start + update.shift) + self.offset

    def _spans(
        self, words: Sequence[RestoredWord], update: Update, profile: CaptionProfile
    ) -> Iterator[tuple[int, int]]:
        """Lazily, since a guess depends on where the words before it were put."""
        starts = [self._given(word, update) for word in (*words, *update.pending[:1])]
        for is_untimed, group in groupby(range(len(words)), lambda at: starts[at] is None):
            run = list(group)
            if is_untimed:
                following = starts[run[-1] + 1] if run[-1] + 1 < len(starts) else None
                yield from self._guesses([words[at] for at in run], following, update, profile)
                continue
            for at in run:
                start, end = starts[at] or 0, words[at].source.end
                yield start, start + _ms(WORD_S) if end is None else _ms(end + update.shift) + self.offset

    def _guesses(
        self, words: Sequence[RestoredWord], following: int | None, update: Update, profile: CaptionProfile
    ) -> Iterator[tuple[int, int]]:
        """A comfortable pace, or a faster one if the next timed word or the stream's clock calls for it."""
        paces = [max(_ms(WORD_S), profile.reading_ms(1, len(word.text) + 2)) for word in words]
        start, needed = max(self.reached, self.offset), sum(paces)
        if following is None and update.cause in ("idle", "expired"):  # said well before the flush
            start, room = max(start, self.pending_from or 0), needed
        elif following is None:
            needed += len(update.pending) * _ms(WORD_S)
            # With no clock of its own, a stream that comes far faster than speech is a recording.
            has_clock = update.time > 0 or self.time - self.offset > (start + needed - self.offset) / 2
            room = self.time - start if has_clock else needed
            start += max(0, room - needed)
        else:
            room = following - start
        least = _FASTEST_PACE_MS if following is None else _SHORTEST_WORD_MS
        for pace in paces:
            end = start + max(least, min(pace, pace * room // needed))
            yield start, end
            start = end

    def _take(self, word: RestoredWord, start: int, end: int, language: str) -> TimedWord:
        start = max(start, self.earliest)
        self.earliest = start + _SHORTEST_WORD_MS
        self.reached = max(self.earliest, min(end, max(start, self.time) + _ms(_STRAY_S)))
        previous = None if self.after_break else self.speaker
        self.speaker = previous if word.source.speaker is None else printable(str(word.source.speaker))
        timed = TimedWord(
            printable(word.text),
            start,
            self.reached,
            language,
            self.speaker,
            turn=previous not in (None, self.speaker),
            after_break=self.after_break,
            sentence_end=word.sentence_end,
            join=word.join,
            arrived=self.wall or 0.0,
        )
        self.after_break = False
        return timed


def printable(text: str) -> str:
    """Text that cannot end a line or a cue, and that XML can hold. No-break spaces stay."""
    return _CONTROLS.sub("\ufffd", _SPACES.sub(" ", text)).strip()


def _ms(seconds: float) -> int:
    return round(seconds * 1000)
