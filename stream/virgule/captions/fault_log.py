"""Telling the operator where the speech could not be kept within the profile."""

import logging
from collections import Counter
from collections.abc import Iterator

from virgule.captions.cues import Cue, timestamp
from virgule.captions.profiles import CaptionProfile
from virgule.captions.segmenter import reading_ms
from virgule.errors import quoted

log = logging.getLogger(__name__)


class FaultLog:
    """Counts faults, since fast speech would otherwise give a warning every few seconds."""

    def __init__(self, stream: str, profile: CaptionProfile) -> None:
        self._stream, self._profile = stream, profile
        self._cues = 0
        self._counts: Counter[str] = Counter()
        self._first_at: dict[str, int] = {}

    def note(self, cue: Cue) -> None:
        self._cues += 1
        for fault in faults(cue, self._profile):
            self._counts[fault] += 1
            self._first_at.setdefault(fault, cue.start)

    def warn(self) -> None:
        """Warn of each kind of fault since the last call."""
        for fault, count in self._counts.items():
            log.warning(
                "stream %s: %d of %d cues %s, the first at %s; every word is kept",
                *(quoted(self._stream), count, self._cues, fault, timestamp(self._first_at[fault])),
            )
        self._cues, self._counts, self._first_at = 0, Counter(), {}


def faults(cue: Cue, profile: CaptionProfile) -> Iterator[str]:
    if cue.end - cue.start < reading_ms(cue.lines, cue.words, profile):
        limits = ((profile.max_wpm, "words a minute"), (profile.max_cps, "characters a second"))
        yield "too fast for " + " or ".join(f"{limit:g} {unit}" for limit, unit in limits if limit)
    if cue.end - cue.start < profile.min_duration_ms:
        yield f"shorter than {profile.min_duration_s:.2g} s"
    if max(map(len, cue.lines)) > profile.line_length:
        yield f"with a word too long for {profile.line_length} characters"
