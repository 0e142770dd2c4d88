"""Deciding when buffered words become cues, and when each cue comes and goes.

A cue is final once it has been returned: live outputs cannot take one back. Cues never overlap, and none
starts before its first word.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field

from virgule.captions.cues import Cue, TimedWord, line_of
from virgule.captions.line_breaks import SPLITS_UNIT, LineBreaker, Lines, break_costs
from virgule.captions.profiles import CaptionProfile

MAX_LAG_MS = 1000
"""How late a cue may come so that the one before it can be read."""
_SHORTEST_MS = 200
_LOOKAHEAD_CUES = 4
"""A long sentence has to fill this many cues before the first of them is cut."""
_SETTLE_S = 0.1
"""A recording that is piped in sends its next words within this time, and they time the cue better."""
_PER_WORD_KEPT_WAITING = 2.5


@dataclass(slots=True)
class CueBuffer:
    """The committed words that are in no cue yet."""

    words: list[TimedWord] = field(default_factory=list)
    free_from: int = 0
    """When the next cue may start."""


class Segmenter:
    """Gathers words into cues, and times the cues."""

    def __init__(self, profile: CaptionProfile, buffer: CueBuffer) -> None:
        self._profile, self._buffer = profile, buffer

    def add(self, words: Iterable[TimedWord]) -> list[Cue]:
        """The cues that no later word could improve. The result does not depend on how words are batched."""
        buffered, profile, cues = self._buffer.words, self._profile, list[Cue]()
        most_characters = _LOOKAHEAD_CUES * profile.lines * profile.line_length
        for word in words:
            if word.closes_song and not buffered:  # its line is on air already, and it is no cue by itself
                continue
            is_new_passage = buffered and (word.after_break or word.language != buffered[-1].language)
            if is_new_passage or (buffered and self._stands_alone(word)):
                cues += self._cut(LineBreaker(buffered, word, profile).cues(len(buffered)), word.start)
            elif sum(len(earlier.text) + 1 for earlier in buffered) > most_characters:
                planned = LineBreaker(buffered, word, profile).cues(len(buffered))
                cues += self._cut(planned[: max(1, len(planned) - 2)], word.start)
            buffered.append(word)
        return cues

    def release(self, wall: float, max_hold_s: float, upcoming: TimedWord | None, now: int) -> list[Cue]:
        """The cues that a live stream should wait for no longer. `now` is where its audio has got to."""
        buffered = self._buffer.words
        due = self._due(wall, max_hold_s, upcoming)
        if not due:
            return []
        breaker = LineBreaker(buffered, upcoming, self._profile)
        count = min(
            range(due, len(buffered) + 1), key=lambda end: breaker.cost(end) - _PER_WORD_KEPT_WAITING * end
        )
        if upcoming:
            return self._cut(breaker.cues(count), upcoming.start)
        return self._cut(breaker.cues(count), max(now, buffered[-1].end), speech_goes_on=False)

    def flush(self, clear_at: int | None = None) -> list[Cue]:
        """Cues for all the buffered words. `clear_at` is the time of a break, which ends them."""
        buffered = self._buffer.words
        if not buffered:
            return []
        clear_at = None if clear_at is None else max(clear_at, buffered[-1].end)
        return self._cut(
            LineBreaker(buffered, None, self._profile).cues(len(buffered)), None, clear_at=clear_at
        )

    def _stands_alone(self, following: TimedWord) -> bool:
        """Whether the buffered words end a sentence, and have time enough for a cue of their own."""
        first, last = self._buffer.words[0], self._buffer.words[-1]
        room = following.start - first.start - self._profile.gap_ms
        is_whole = last.sentence_end and not last.join and not following.closes_song
        return is_whole and room >= self._profile.min_duration_ms

    def _due(self, wall: float, max_hold_s: float, upcoming: TimedWord | None) -> int:
        """How many of the buffered words must go now."""
        buffered = self._buffer.words
        if not buffered:
            return 0
        is_whole = self._stands_alone(upcoming) if upcoming else buffered[-1].sentence_end
        if is_whole and wall - buffered[-1].arrived >= _SETTLE_S:
            return len(buffered)
        due = sum(wall - word.arrived >= max_hold_s for word in buffered)
        if not due:
            return 0
        count, costs, overdue = len(buffered), break_costs(buffered, upcoming), wall - 2 * max_hold_s
        while count and costs[count - 1] >= SPLITS_UNIT and buffered[count - 1].arrived > overdue:
            count -= 1  # an article may wait for its noun, and a number for its end
        return min(due, count)

    def _cut(
        self,
        planned: list[Lines],
        next_start: int | None,
        *,
        speech_goes_on: bool = True,
        clear_at: int | None = None,
    ) -> list[Cue]:
        buffer, profile, cues = self._buffer, self._profile, []
        for lines in planned:
            words = [word for line in lines for word in line]
            del buffer.words[: len(words)]
            texts = [line_of(line, profile.speaker_mark) for line in lines]
            start = max(words[0].start, buffer.free_from)
            needed = max(profile.min_duration_ms, reading_ms(texts, words, profile))
            end = max(words[-1].end, start + needed)
            if (following := buffer.words[0].start if buffer.words else next_start) is not None:
                lag = MAX_LAG_MS if clear_at is None else min(MAX_LAG_MS, (clear_at - following) // 4)
                room = following - profile.gap_ms
                if end > room:
                    end = max(room, self._end_when_crowded(start, needed, room + lag))
                elif following - end < profile.min_pause_ms and (buffer.words or speech_goes_on):
                    end = room
            end = min(end, start + profile.max_duration_ms, end if clear_at is None else clear_at)
            end = max(end, start + _SHORTEST_MS)
            buffer.free_from = end + profile.gap_ms
            cues.append(Cue(start, end, texts, [line[0].colour for line in lines], words))
        return cues

    def _end_when_crowded(self, start: int, needed: int, latest: int) -> int:
        """Hold up the next cue if that makes this one readable. Otherwise catch up with the speech."""
        if start + needed <= latest:
            return start + needed
        return min(start + self._profile.min_duration_ms, latest)


def reading_ms(lines: Iterable[str], words: Iterable[TimedWord], profile: CaptionProfile) -> int:
    return profile.reading_ms(max(1, sum(not word.join for word in words)), sum(map(len, lines)))
