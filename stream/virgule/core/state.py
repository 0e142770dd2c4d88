"""Everything that a stream remembers. Each part is bounded, however long the stream runs."""

from dataclasses import dataclass, field

from virgule.core.clock import Clock
from virgule.core.context import Context
from virgule.core.transcript import Transcript
from virgule.core.typesetting import SentenceState
from virgule.messages import RestoredWord


@dataclass(slots=True)
class LastInference:
    """How things stood when the model last ran. The commit policy keeps it, to know when to run it again."""

    received: int = 0
    """How many words the stream had received."""
    silence_level: int = 0
    """How many of the model's steps of silence had passed since the last of them."""


@dataclass(slots=True)
class StreamState:
    """A stream's whole state, which `Stream` changes and `snapshot` saves."""

    stream: str
    run: str
    language: str
    """The language of the pending words and the context."""
    next_language: str
    """The language of words to come, unless their hypothesis names another."""
    seq: int = 0
    """The number of the next update."""
    offset: int = -1
    closed: bool = False
    final_until: float = 0.0
    """The time of the last final word. A word that ends well before it is on a new clock."""
    clock: Clock = field(default_factory=Clock)
    transcript: Transcript = field(default_factory=Transcript)
    context: Context = field(default_factory=Context)
    sentence: SentenceState = field(default_factory=SentenceState)
    last_inference: LastInference = field(default_factory=LastInference)
    reported: list[RestoredWord] = field(default_factory=list)
    """The pending words of the last update."""
    recent: list[RestoredWord] = field(default_factory=list)
    """The last few committed words, which a house style looks back at. Without one, none are kept."""
