"""Everything that a stream remembers. Each part is bounded, however long the stream runs."""

from dataclasses import dataclass, field

from virgule.core.clock import Clock
from virgule.core.commit_policy import LastInference
from virgule.core.context import Context
from virgule.core.preview import Preview
from virgule.core.transcript import Transcript
from virgule.core.typesetting import SentenceState
from virgule.messages import RestoredWord


@dataclass(slots=True)
class StreamState:
    stream: str
    run: str
    language: str
    """That of the pending words and the context."""
    next_language: str
    """That of words to come, unless they name their own."""
    seq: int = 0
    offset: int = -1
    closed: bool = False
    last_final: str = ""
    """A digest of the last final's words and times, to know a repeat by."""
    final_until: float = 0.0
    """The time of the last final word, below which a word's end means that the clock restarted."""
    clock: Clock = field(default_factory=Clock)
    transcript: Transcript = field(default_factory=Transcript)
    context: Context = field(default_factory=Context)
    pen: SentenceState = field(default_factory=SentenceState)
    look: LastInference = field(default_factory=LastInference)
    shown: list[RestoredWord] = field(default_factory=list)
    """The last update's pending words."""
    preview: Preview = field(default_factory=Preview, repr=False, compare=False)
