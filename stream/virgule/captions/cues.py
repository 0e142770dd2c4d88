"""The words and cues that caption outputs are given. Times are milliseconds on the stream's timeline."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from virgule.messages import Update

WHITE = "white"
COLOURS = {WHITE: "#ffffff", "yellow": "#ffff00", "cyan": "#00ffff", "lime": "#00ff00"}
"""The BBC's colours for speakers, in its order of priority, by their names in WebVTT and TTML."""

TURN_SIGN = ">>"
"""How North American captions, and transcripts made from them, mark a new speaker."""
NOTE_SIGNS = ("♪", "♫", "♬", "♩")
"""One of these stands at each end of a sung line."""


class TimedWord(Struct, frozen=True, omit_defaults=True):
    """A word as a viewer sees it. A span of a house style, such as `£2.5 billion`, is one word."""

    text: str
    """The text is on one line, and free of control characters."""
    start: int
    end: int
    language: str
    speaker: str | None = None
    """The speaker's name if it is known, and otherwise the recogniser's label."""
    turn: bool = False
    """Someone else said the word before."""
    named: bool = False
    """The speaker starts here, and has a name to be shown."""
    colour: str = WHITE
    after_break: bool = False
    sentence_end: bool = False
    join: bool = False
    closes_song: bool = False
    """This is the note sign at the end of a sung line, and so belongs with the word before."""
    arrived: float = 0.0
    """The Unix time at which a live stream's word was read."""
    committed_at: float = 0.0
    """The Unix time at which it was committed, which is much earlier if a backlog is being read."""

    def labelled(self, speaker_mark: str) -> str:
        """The text, led by the mark and name of a speaker who starts here."""
        mark = speaker_mark if self.turn and not self.text.startswith(TURN_SIGN) else ""
        return f"{mark}{self.speaker}: {self.text}" if self.named else mark + self.text


class Cue(Struct, frozen=True):
    """Lines that come on screen together and leave together."""

    start: int
    end: int
    lines: Sequence[str]
    colours: Sequence[str]
    """The colour of each line. A line has only one speaker."""
    words: Sequence[TimedWord]

    @property
    def language(self) -> str:
        return self.words[0].language


class Captions(Struct, frozen=True):
    """What one update, or the passing of time, has made ready. Each output takes the words or the cues."""

    stream: str
    words: Sequence[TimedWord] = ()
    """The words just committed, and after them those of any correction, for roll-up."""
    cues: Sequence[Cue] = ()
    pending: Sequence[TimedWord] = ()
    """The first few words that may follow."""
    clear_at: int | None = None
    """The time of a break or a close after these words, when rolled-up rows are to be cleared."""
    update: Update | None = None
    """The update that gave them, unless it was the passing of time."""
    committed_at: float = 0.0
    """The Unix time at which that update was written."""

    @property
    def has_roll_up(self) -> bool:
        return bool(self.words) or self.clear_at is not None

    def pairs(self) -> Iterator[tuple[TimedWord, TimedWord | None]]:
        """Each committed word, with the word after it if that has been heard."""
        return zip(self.words, [*self.words[1:], *self.pending[:1], None], strict=False)


def line_of(words: Sequence[TimedWord], speaker_mark: str = "") -> str:
    return "".join(word.labelled(speaker_mark) + " " * (not word.join) for word in words).removesuffix(" ")


def timestamp(ms: int, point: str = ".") -> str:
    """
    >>> timestamp(3_723_040)
    '01:02:03.040'
    """
    return f"{ms // 3_600_000:02}:{ms // 60_000 % 60:02}:{ms // 1000 % 60:02}{point}{ms % 1000:03}"
