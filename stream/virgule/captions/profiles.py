"""House rules for captions. docs/captions.md says which figures are the guides' and which are ours."""

import math
from dataclasses import dataclass

from virgule.errors import SettingsError


@dataclass(frozen=True, slots=True, kw_only=True)
class CaptionProfile:
    """How a house wants its captions cut, timed and marked."""

    line_length: int
    lines: int = 2
    min_duration_s: float
    max_duration_s: float
    max_wpm: float | None = None
    """Reading speed in words a minute."""
    max_cps: float | None = None
    """Reading speed in characters a second, spaces and marks included."""
    gap_ms: int = 0
    """The time left blank between two cues that follow each other directly."""
    min_pause_ms: int = 1000
    """A blank screen for less than this would flicker, so the earlier cue stays instead."""
    speaker_mark: str = "- "
    colours_speakers: bool = False
    start_ms: int = 0
    """What a file's times read at audio time 0."""

    def __post_init__(self) -> None:
        _check("--line-length", self.line_length, 10, 200)
        _check("--lines", self.lines, 1, 4)
        _check("--max-duration", self.max_duration_s, 1, 60)
        _check("--min-duration", self.min_duration_s, 0, self.max_duration_s)
        _check("--max-wpm", self.max_wpm, 30, 2000)
        _check("--max-cps", self.max_cps, 3, 200)

    @property
    def min_duration_ms(self) -> int:
        return math.ceil(self.min_duration_s * 1000)

    @property
    def max_duration_ms(self) -> int:
        return math.floor(self.max_duration_s * 1000)

    @property
    def depth(self) -> int:
        """The number of rows in roll-up, which cannot do with one."""
        return max(2, self.lines)

    def reading_ms(self, words: int, characters: int) -> int:
        """How long a viewer needs for so much text."""
        by_words = words * 60_000 / self.max_wpm if self.max_wpm else 0
        by_characters = characters * 1000 / self.max_cps if self.max_cps else 0
        return math.ceil(max(by_words, by_characters))


def _check(option: str, value: float | None, least: float, most: float) -> None:
    if value is not None and not least <= value <= most:
        raise SettingsError(f"{option} must be from {least:g} to {most:g}, not {value:g}")


PROFILES = {
    "bbc": CaptionProfile(
        line_length=37, min_duration_s=1, max_duration_s=7, max_wpm=180, colours_speakers=True
    ),
    "netflix": CaptionProfile(
        line_length=42,
        min_duration_s=5 / 6,
        max_duration_s=7,
        max_cps=17,
        gap_ms=84,  # two frames at 23.976 a second
        min_pause_ms=500,
        speaker_mark="-",
    ),
    "dcmp": CaptionProfile(
        line_length=32, min_duration_s=2, max_duration_s=6, max_wpm=225, speaker_mark=">> "
    ),
}
