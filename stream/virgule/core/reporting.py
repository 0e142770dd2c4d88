"""What a step has to tell, as numbered updates that each fit a Kafka record."""

from collections.abc import Iterator, Sequence
from operator import attrgetter

from virgule import limits
from virgule.core.state import StreamState
from virgule.display.style import SPAN_WORDS
from virgule.messages import Cause, RestoredWord, Update
from virgule.wire import dump_json, restored_to_json

_LARGEST_WORD_BYTES = 2 * limits.WORD_BYTES + 200
_VISIBLE = attrgetter("text", "source", "display", "speaker_name")


def build_updates(
    state: StreamState,
    committed: Sequence[RestoredWord],
    pending: Sequence[RestoredWord],
    cause: Cause,
    config: str,
) -> list[Update]:
    """One update for the words just committed, or several if they would not fit one record."""
    transcript, clock = state.transcript, state.clock
    updates: list[Update] = []
    index = transcript.committed - len(committed)
    for portion in _portions(committed):
        is_last = index + len(portion) == transcript.committed
        update = Update(
            stream=state.stream,
            run=state.run,
            seq=state.seq + len(updates),
            index=index,
            time=clock.time,
            shift=clock.shift,
            origin=clock.origin,
            cause=cause if is_last or cause not in ("break", "close") else "input",
            offset=state.offset,
            config=config,
            language=state.language,
            closed=state.closed and is_last,
            committed=portion,
            pending=pending if is_last else [],
            late_revisions=0 if updates else transcript.late_revisions,
        )
        updates.append(update)
        index += len(portion)
    return updates


def looks_the_same(new: Sequence[RestoredWord], old: Sequence[RestoredWord]) -> bool:
    """Whether two runs of words differ in their scores at most."""
    return new == old or (len(new) == len(old) and list(map(_VISIBLE, new)) == list(map(_VISIBLE, old)))


def _portions(words: Sequence[RestoredWord]) -> Iterator[Sequence[RestoredWord]]:
    start = size = cut = size_at_cut = 0
    if len(words) * _LARGEST_WORD_BYTES > limits.COMMITTED_BYTES:
        for at, word in enumerate(words):
            word_size = len(dump_json(restored_to_json(word))) + 1
            if word.display != "":  # a span goes out whole, so a portion never starts inside one
                cut, size_at_cut = at, size
            size += word_size
            if size > limits.COMMITTED_BYTES:
                if at - cut >= SPAN_WORDS or cut <= start:
                    cut, size_at_cut = at, size - word_size
                yield words[start:cut]
                start, size = cut, size - size_at_cut
    yield words[start:]
