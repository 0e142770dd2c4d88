"""What a partition remembers of Virgule's own crashes, so that going back to its checkpoints gets further.

The record in hand may be innocent: the model reads earlier words too. So each crash tries the least harm:

1. The stream gets through that record without the model, and then takes a break, which clears its context.
2. If a record crashes even so, it is rejected.
3. If the break crashes, the stream's state is at fault, and is dropped.
"""

from collections.abc import Collection, Mapping, Sequence

from virgule.core.config import StreamConfig
from virgule.core.model import Scores
from virgule.features.gate import Gate
from virgule.features.windows import Window
from virgule.pipeline.processor import Job
from virgule.text.labels import Label


class Quarantine:
    def __init__(self) -> None:
        self.unmodelled: dict[str, int] = {}
        """Streams that do without the model, each up to an offset."""
        self.poisoned: set[int] = set()
        """Offsets to reject unread."""
        self.abandoned: set[str] = set()

    def note(self, job: Job, offsets: Collection[int]) -> None:
        """Take the next measure against a crash. `offsets` are those of the stream's records in its batch."""
        if job.cause == "overload" or job.stream not in self.unmodelled:
            self.unmodelled[job.stream] = max(offsets, default=-1)
        elif job.hypothesis is not None:
            self.poisoned.add(job.offset)
        elif job.stream not in self.abandoned:
            self.abandoned.add(job.stream)
        else:  # it was not the saved state, then, but what these records built
            self.poisoned.update(offsets)

    def release(self, position: int) -> None:
        """Forget what lies before a position that has been written."""
        self.unmodelled = {stream: until for stream, until in self.unmodelled.items() if until >= position}
        self.poisoned = {offset for offset in self.poisoned if offset >= position}
        self.abandoned.clear()


def without_model(config: StreamConfig) -> StreamConfig:
    return StreamConfig(lambda _: _NO_MODEL, config.settings)


class _NoModel:
    """It knows no language, so words pass through as they came."""

    name = digest = device = "none"
    max_tokens = 0
    gate: Gate | None = None
    labels: Sequence[Label] = ()
    language_ids: Mapping[str, int] = {}
    spellings: Mapping[str, Mapping[str, str]] = {}

    def tokens(self, spoken: str, /) -> tuple[int, ...]:
        return ()

    def score(self, windows: Sequence[Window], /) -> list[Scores]:
        return []


_NO_MODEL = _NoModel()
