"""CEA-608 roll-up on channel 1, as a Scenarist file with drop-frame timecodes. Each word has its own line."""

from dataclasses import dataclass, field, replace

from virgule.captions.cues import Captions
from virgule.captions.profiles import CaptionProfile
from virgule.captions.roll_up import LINGER_S, RowLayout
from virgule.captions.timecode import drop_frame_timecode, frame_reading, frames_in
from virgule.captions.writers import cea608
from virgule.captions.writers.base import Writer

_SHORTEST_SHOWING_MS = 1000
"""The last word before a break stays this long, unless the next word comes sooner."""


@dataclass(slots=True)
class SccWriter(Writer):
    """Writes each word at the time at which it was said, and erases the rows at a silence or a break."""

    suffix = ".scc"

    layout: RowLayout = field(default_factory=RowLayout)
    free_frame: int = 0
    """The line carries one pair of bytes a frame, so a word may have to wait for the one before."""
    first_frame: int = 0
    """The frame of the start timecode."""
    last_start: int = 0
    shown_until: int | None = None
    """When the rows are to be erased if no word comes first, or None if there are no rows."""
    replaced: dict[str, str] = field(default_factory=dict)
    """The letters that have been transliterated, and so warned of."""

    def head(self, language: str) -> str:
        return "Scenarist_SCC V1.0\n\n"

    def body(self, captions: Captions, profile: CaptionProfile) -> str:
        text, self.first_frame = "", frame_reading(profile.start_ms)
        columns = min(profile.line_length, cea608.COLUMNS)
        for word, following in cea608.respelt(captions, self.replaced).pairs():
            if self.shown_until is not None and (word.after_break or word.start >= self.shown_until):
                text += self._erase(min(self.shown_until, word.start))
            for placement in self.layout.place(word, following, columns, cea608.SPEAKER_MARK):
                text += self._send(word.start, cea608.encode(placement, profile.depth))
            self.last_start, self.shown_until = word.start, word.end + LINGER_S * 1000
        if captions.clear_at is not None and self.shown_until is not None:
            self.shown_until = min(
                self.shown_until, max(captions.clear_at, self.last_start + _SHORTEST_SHOWING_MS)
            )
        return text

    def foot(self) -> str:
        return "" if self.shown_until is None else replace(self, layout=RowLayout())._erase(self.shown_until)

    def _erase(self, ms: int) -> str:
        self.layout.end_row()
        return self._send(ms, [cea608.ERASE])

    def _send(self, ms: int, pairs: list[int]) -> str:
        pairs = [pair for pair in pairs for _ in range(1 + cea608.is_control(pair))]  # in case one is lost
        frame = max(self.first_frame + frames_in(ms), self.free_frame)
        self.free_frame = frame + len(pairs)
        return f"{drop_frame_timecode(frame)}\t{cea608.with_parity(pairs).hex(' ', 2)}\n\n"
