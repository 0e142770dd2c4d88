"""What the writers have in common."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from msgspec.structs import replace

from virgule.captions.cues import Captions, Cue
from virgule.captions.profiles import CaptionProfile


@dataclass(slots=True)
class Writer(ABC):
    """The head, any number of bodies and the foot make a whole file. A writer's fields are all its state."""

    suffix: ClassVar[str]
    takes_cues: ClassVar[bool] = False
    has_reading_speed: ClassVar[bool] = False
    """Its cues come and go, so the operator is told of those that are too fast to read."""

    def wants(self, captions: Captions) -> bool:
        return bool(captions.cues) if self.takes_cues else captions.has_roll_up

    def head(self, language: str) -> str:
        return ""

    @abstractmethod
    def body(self, captions: Captions, profile: CaptionProfile) -> str: ...

    def foot(self) -> str:
        """What would end the file here. More captions may follow in its place."""
        return ""


@dataclass(slots=True)
class CueWriter(Writer):
    """A writer for a format that is a list of cues."""

    takes_cues = True
    has_reading_speed = True

    def body(self, captions: Captions, profile: CaptionProfile) -> str:
        offset = profile.start_ms
        shifted = (replace(cue, start=cue.start + offset, end=cue.end + offset) for cue in captions.cues)
        return "".join(map(self.cue, shifted))

    @abstractmethod
    def cue(self, cue: Cue) -> str: ...
