"""SMPTE timecodes: the one at which a programme starts, and the drop-frame ones of an SCC file."""

import re

from virgule.errors import SettingsError, quoted

_TIMECODE = re.compile(r"([01]?\d|2[0-3]):([0-5]\d):([0-5]\d)(?::([01]\d|2[0-4])|;([0-2]\d)|\.(\d{3}))?")
_FRAMES_IN_MINUTE = 30 * 60 - 2
_FRAMES_IN_TEN_MINUTES = 10 * _FRAMES_IN_MINUTE + 2


def start_timecode_ms(text: str) -> int:
    """Frames after a colon are counted at 25 a second, and after a semicolon at 29.97."""
    if not (match := _TIMECODE.fullmatch(text.strip())):
        forms = "10:00:00:00 (25 frames a second), 01:00:00;00 (29.97, drop-frame) or 10:00:00.000"
        raise SettingsError(f"--start-timecode cannot be {quoted(text)}; write it as {forms}")
    hours, minutes, seconds, at_25, at_30, ms = (int(part or 0) for part in match.groups())
    return ((hours * 60 + minutes) * 60 + seconds) * 1000 + at_25 * 40 + round(at_30 * 100 / 3) + ms


def frame_reading(ms: int) -> int:
    """The number of the frame whose drop-frame timecode reads this time."""
    minutes = ms // 60_000
    return round(ms * 3 / 100) - 2 * (minutes - minutes // 10)


def frames_in(ms: int) -> int:
    """The length of that time in frames of NTSC video."""
    return round(ms * 30 / 1001)


def drop_frame_timecode(frame: int) -> str:
    """The numbers 0 and 1 are skipped each minute, except every tenth. The timecode wraps after a day.

    >>> drop_frame_timecode(1799), drop_frame_timecode(1800)
    ('00:00:59;29', '00:01:00;02')
    """
    tens, rest = divmod(frame, _FRAMES_IN_TEN_MINUTES)
    number = frame + 18 * tens + 2 * (max(0, rest - 2) // _FRAMES_IN_MINUTE)
    return f"{number // 108_000 % 24:02}:{number // 1800 % 60:02}:{number // 30 % 60:02};{number % 30:02}"
