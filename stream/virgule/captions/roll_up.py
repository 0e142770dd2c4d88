"""Roll-up captions: each word is appended to the bottom row, and a row that is full rolls up.

`RowLayout` decides which row a word goes on, for SCC files, caption encoders, EBU-TT Live and the overlay.
It never looks back, so a word that has been placed never moves. `RollUp` adds what a live screen needs: words
go out the moment that they are committed, unless that would push off a row that nobody could have read yet.
"""

import textwrap
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile, zip_longest
from typing import NamedTuple

from virgule import limits
from virgule.captions.cues import WHITE, Captions, TimedWord
from virgule.captions.profiles import CaptionProfile

LINGER_S = 6
"""Rows are cleared when no word has come for this long."""

_SHORTEST_SHOWING_S = 1.2
_READING_S_PER_WORD = 0.2
"""This is 300 words a minute. It has to be faster than speech, or a backlog would never be caught up."""
_LONG_WORD = 12
"""A word of more characters than this, such as an address, takes longer to read in proportion."""
_BEFORE_CLEARING_S = 2
_LONGEST_FINAL = 150
"""More words than this in one update are no longer live speech, and only so many get time to be read."""
_ROOM_FOR_MARKS = 2
"""Columns kept free for each pending word, which may yet gain a period and a quotation mark."""


class Placement(NamedTuple):
    """A word's text at its place in the rows. A word that is longer than a row has several."""

    text: str
    starts_row: bool
    after_space: bool
    word: TimedWord


@dataclass(slots=True)
class RowLayout:
    """How full the bottom row is."""

    column: int = 0
    """The number of characters in the row. At 0 the next word starts a new one."""
    joined: bool = False
    """No space follows the row's last word."""

    def place(self, word: TimedWord, following: TimedWord | None, columns: int, mark: str) -> list[Placement]:
        """Append a word. `following` keeps `well-` from ending a row when `known` will not fit after it."""
        text = word.labelled(mark)
        needed = len(text) + (len(following.text) if following and word.join else 0)
        if not (word.turn or word.named) and self.fits(len(text) if self.joined else needed, columns):
            placements = [Placement(text, False, not self.joined, word)]
            self.column += len(text) + (not self.joined)
        else:
            rows = textwrap.wrap(text, columns, break_on_hyphens=False)
            placements = [Placement(row, True, False, word) for row in rows]
            self.column = len(rows[-1])
        self.joined = word.join
        return placements

    def fits(self, length: int, columns: int) -> bool:
        return self.column > 0 and self.column + (not self.joined) + length <= columns

    def end_row(self) -> None:
        self.column = 0


@dataclass(slots=True)
class Row:
    """A row on a live screen."""

    text: str = ""
    colour: str = WHITE
    read_by: float = 0.0
    """The Unix time until which it has to stay."""


class _Waiting(NamedTuple):
    """A word that is not on screen yet, and the Unix time after which it is dropped."""

    word: TimedWord
    following: TimedWord | None
    expires_at: float


@dataclass(slots=True)
class Screen:
    """What a live screen shows and has yet to show, which is all that it needs across a restart."""

    rows: list[Row] = field(default_factory=list)
    queue: list[_Waiting | None] = field(default_factory=list)
    """`None` stands for a break, at which the screen is cleared."""
    shown_at: float = 0.0
    language: str = ""


@dataclass(slots=True)
class ScreenChange:
    """What `RollUp.advance` did: first it cleared the screen, if it did, and then it added the words."""

    cleared: bool = False
    placements: list[Placement] = field(default_factory=list)
    dropped: int = 0
    """The number of words that were too late to be shown."""

    def __bool__(self) -> bool:
        return self.cleared or bool(self.placements)


class RollUp:
    """The rows on a live screen, and the words that wait for room on it. Times are Unix times."""

    def __init__(self, profile: CaptionProfile, max_age_s: float, screen: Screen | None = None) -> None:
        self.profile, self.screen = profile, screen or Screen()
        self._max_age_s = min(max_age_s, limits.SECONDS)  # the screen is saved as JSON, which has no infinity
        self.rows, self._queue = self.screen.rows, self.screen.queue
        self._layout = RowLayout()
        self._placed: deque[Placement] = deque()
        """The first waiting word, once it has been laid out."""
        self._kept_at = 0.0

    @property
    def waiting(self) -> int:
        """The number of words and breaks that the screen has yet to show."""
        return len(self._queue)

    @property
    def words_waiting(self) -> int:
        return len(self._queue) - self._queue.count(None)

    @property
    def clears_at(self) -> float:
        """When the rows will be cleared, unless more words come."""
        return max(self.screen.shown_at, self._kept_at) + LINGER_S

    def add(self, captions: Captions) -> None:
        for position, (word, following) in enumerate(captions.pairs()):
            # The last words of a long final are not late for having waited while its first ones were read.
            expires_at = (
                word.committed_at + min(position, _LONGEST_FINAL) * _READING_S_PER_WORD + self._max_age_s
            )
            if word.after_break:
                self.clear()
            self._queue.append(_Waiting(word, following, expires_at))
        if captions.clear_at is not None:
            self.clear()

    def clear(self) -> None:
        """Clear the screen once all that is waiting has been shown and read."""
        if not self._queue or self._queue[-1] is not None:
            self._queue.append(None)

    def keep(self, now: float) -> None:
        """Put off clearing the rows, because someone is still speaking."""
        self._kept_at = now

    def end_row(self) -> None:
        """Start the next word on a new row, because the screen may not hold what it was last sent."""
        if self._placed:
            self._placed[0] = self._placed[0]._replace(starts_row=True, after_space=False)
        else:
            self._layout.end_row()

    def drop_late(self, now: float) -> int:
        """Drop the words that are too old to be worth showing, and say how many they were."""
        late = list(takewhile(lambda first: first is None or first.expires_at < now, self._queue))
        self._queue[: len(late)] = [None] if self.rows and None in late else []
        if dropped := len(late) - late.count(None):
            self._placed.clear()
            self._layout.end_row()  # so that words from either side of the gap do not read as one sentence
        return dropped

    def advance(self, now: float) -> ScreenChange:
        """Show whatever can be shown by now."""
        change = ScreenChange(dropped=self.drop_late(now))
        if self.rows and not self._placed and now >= self.clears_at:
            self._erase(change)
        while self._queue:
            if first := self._queue[0]:
                if not self._placed:
                    self._placed += self._layout.place(
                        first.word, first.following, self.profile.line_length, self.profile.speaker_mark
                    )
                while self._placed and self._show(self._placed[0], now):
                    change.placements.append(self._placed.popleft())
                if self._placed:
                    break
            elif self.rows and now < max(self.rows[-1].read_by, self.screen.shown_at + _BEFORE_CLEARING_S):
                break
            else:
                self._erase(change)
            del self._queue[0]
        return change

    def preview(self, pending: Sequence[TimedWord]) -> str:
        """As much of the pending text as will stay on the bottom row once it is committed.

        Pending words never start a row, since they may be withdrawn, and the rows would have to roll back.
        """
        text, layout = "", RowLayout(self._layout.column, self._layout.joined)
        if self.waiting or (self.rows and not layout.column):
            return text
        for count, (word, following) in enumerate(zip_longest(pending, pending[1:]), 1):
            room = self.profile.line_length - count * _ROOM_FOR_MARKS
            if word.turn or word.named or len(word.text) > room:
                break
            [placement] = layout.place(word, following, room, "")
            if placement.starts_row and (self.rows or text):
                break
            text += " " * placement.after_space + placement.text
        return text

    def _show(self, placement: Placement, now: float) -> bool:
        """Add the text to the rows, unless that would roll one off before it has been read."""
        read_from = max(now + _SHORTEST_SHOWING_S, self.rows[-1].read_by if self.rows else 0)
        if placement.starts_row or not self.rows:
            if len(self.rows) >= self.profile.depth and now < self.rows[0].read_by:
                return False
            del self.rows[: 1 - self.profile.depth]
            self.rows.append(Row(colour=placement.word.colour))
        row = self.rows[-1]
        row.text += " " * placement.after_space + placement.text
        row.read_by = read_from + _READING_S_PER_WORD * max(1, len(placement.text) / _LONG_WORD)
        self.screen.shown_at, self.screen.language = now, placement.word.language
        return True

    def _erase(self, change: ScreenChange) -> None:
        change.cleared |= bool(self.rows)
        self.rows.clear()
        self._layout.end_row()
