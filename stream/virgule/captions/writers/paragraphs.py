"""A transcript to read: paragraphs, each with its time and speaker."""

from dataclasses import dataclass

from virgule.captions.cues import Captions, TimedWord, timestamp
from virgule.captions.profiles import CaptionProfile
from virgule.captions.writers.base import Writer

_PAUSE_MS = 2000
_LONG_WORDS = 80


@dataclass(slots=True)
class ParagraphWriter(Writer):
    """Writes the words of the cues as running text."""

    suffix = ".txt"
    takes_cues = True

    last: TimedWord | None = None
    words: int = 0
    """The number of words in the paragraph so far."""

    def body(self, captions: Captions, profile: CaptionProfile) -> str:
        words = (word for cue in captions.cues for word in cue.words)
        return "".join(self._lead_in(word, profile.start_ms) + word.text for word in words)

    def foot(self) -> str:
        return "\n" if self.last else ""

    def _lead_in(self, word: TimedWord, offset: int) -> str:
        """What goes before the next word: a space, nothing, or a new paragraph's heading."""
        last, self.last = self.last, word
        if last and not starts_paragraph(word, last, self.words):
            self.words += 1
            return "" if last.join else " "
        self.words = 1
        speaker = f"{word.speaker}: " if word.speaker else ""
        return ("\n\n" if last else "") + f"[{timestamp(word.start + offset)[:-4]}] {speaker}"


def starts_paragraph(word: TimedWord, last: TimedWord, words_so_far: int) -> bool:
    if word.after_break or word.turn or word.speaker != last.speaker:
        return True
    return last.sentence_end and (word.start - last.end >= _PAUSE_MS or words_so_far >= _LONG_WORDS)
