"""CEA-608 roll-up on channel 1, as a Scenarist file with drop-frame timecodes."""

from dataclasses import dataclass, replace

from virgule.captions.cues import Cue
from virgule.captions.profiles import CaptionProfile
from virgule.captions.writers.base import Writer
from virgule.captions.writers.cea608 import doubled, encode, with_parity

COLUMNS = 32

_ROLL_UP = {2: 0x1425, 3: 0x1426, 4: 0x1427}
_CARRIAGE_RETURN = 0x142D
_BOTTOM_ROW = 0x1470
_ERASE = 0x142C

_SILENCE_MS = 1000
"""After a shorter one the old rows stay, and the next rolls in under them."""

_FRAMES_IN_MINUTE = 30 * 60 - 2
_FRAMES_IN_TEN_MINUTES = 10 * _FRAMES_IN_MINUTE + 2


def roll_up_profile(profile: CaptionProfile) -> CaptionProfile:
    """Each row is a cue. It stays in sight while the next ones come, so it needs less time of its own."""
    return replace(
        profile,
        line_length=min(profile.line_length, COLUMNS),
        lines=1,
        min_duration_s=profile.min_duration_s / _depth(profile),
        gap_ms=0,
        min_pause_ms=_SILENCE_MS,
        speaker_mark=">> ",
    )


@dataclass(slots=True)
class SccWriter(Writer):
    suffix = ".scc"
    roll_up = True

    free_frame: int = 0
    """The line carries one pair of bytes a frame, so a row may have to wait for the one before."""
    shown_until: int | None = None

    def head(self, language: str, profile: CaptionProfile) -> str:
        return "Scenarist_SCC V1.0\n\n"

    def cue(self, cue: Cue, profile: CaptionProfile) -> str:
        text = ""
        if self.shown_until is not None and (
            cue.words[0].after_break or cue.start - self.shown_until >= _SILENCE_MS
        ):
            text += self._send(self.shown_until, doubled(_ERASE))
        [line] = cue.lines
        for at in range(0, len(line), COLUMNS):  # a decoder would drop the end of an overlong word
            new_row = doubled(_ROLL_UP[_depth(profile)], _CARRIAGE_RETURN, _BOTTOM_ROW)
            text += self._send(cue.start, new_row + encode(line[at : at + COLUMNS]))
        self.shown_until = cue.end
        return text

    def foot(self) -> str:
        return "" if self.shown_until is None else replace(self)._send(self.shown_until, doubled(_ERASE))

    def _send(self, ms: int, pairs: list[int]) -> str:
        frame = max(round(ms * 30 / 1001), self.free_frame)
        self.free_frame = frame + len(pairs)
        return f"{timecode(frame)}\t{' '.join(f'{with_parity(pair):04x}' for pair in pairs)}\n\n"


def timecode(frame: int) -> str:
    """Drop-frame: the numbers 0 and 1 are skipped each minute, except every tenth. It wraps after a day.

    >>> timecode(1799), timecode(1800)
    ('00:00:59;29', '00:01:00;02')
    """
    tens, rest = divmod(frame, _FRAMES_IN_TEN_MINUTES)
    number = frame + 18 * tens + 2 * (max(0, rest - 2) // _FRAMES_IN_MINUTE)
    return f"{number // 108_000 % 24:02}:{number // 1800 % 60:02}:{number // 30 % 60:02};{number % 30:02}"


def _depth(profile: CaptionProfile) -> int:
    return max(2, profile.lines)
