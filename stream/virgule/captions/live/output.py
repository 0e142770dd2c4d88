"""What a live output does."""

from typing import Protocol

from virgule.captions.cues import Cue


class CaptionOutput(Protocol):
    """Cues are taken, the state is saved, and only then are they published.

    A crash can therefore lose no cue that was published. It can make `publish` happen twice, which must
    come to the same as once.
    """

    @property
    def roll_up(self) -> bool:
        """Which kind of cue it takes."""

    def take(self, cue: Cue) -> None: ...

    def publish(self) -> None: ...
