"""When a step has something to tell, and how that is cut into updates that each fit a Kafka record."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from operator import attrgetter

from virgule import limits
from virgule.display.style import SPAN_WORDS
from virgule.messages import Correction, RestoredWord, Update
from virgule.wire import dump_json, restored_to_json

_LARGEST_WORD_BYTES = 2 * limits.WORD_BYTES + 200
_VISIBLE = attrgetter("text", "source", "display", "speaker_name")


def looks_the_same(new: Sequence[RestoredWord], old: Sequence[RestoredWord]) -> bool:
    """Whether two runs of words differ in their scores at most."""
    return len(new) == len(old) and list(map(_VISIBLE, new)) == list(map(_VISIBLE, old))


def split_update(whole: Update) -> list[Update]:
    """The update itself or, if it would not fit one record, several. Only the last has pending words."""
    words = len(whole.committed)
    if whole.corrections:
        words += sum(1 + len(correction.words) for correction in whole.corrections)
    if words * _LARGEST_WORD_BYTES <= limits.COMMITTED_BYTES:
        return [whole]
    cause, index = "input" if whole.cause in ("break", "close") else whole.cause, whole.index
    part = replace(
        whole, cause=cause, closed=False, committed=[], pending=[], late_revisions=0, corrections=()
    )
    updates = []
    for portion in _portions(whole.committed):
        updates.append(replace(part, index=index, committed=portion))
        index += len(portion)
    pieces = (piece for correction in whole.corrections for piece in _pieces(correction))
    updates += [replace(part, index=index, corrections=(piece,)) for piece in pieces]
    for seq, update in enumerate(updates, whole.seq):
        update.seq = seq
    first, last = updates[0], updates[-1]
    first.late_revisions, last.cause, last.closed, last.pending = (
        whole.late_revisions,
        whole.cause,
        whole.closed,
        whole.pending,
    )
    return updates


def _pieces(correction: Correction) -> Iterator[Correction]:
    first, *rest = _portions(correction.words)
    yield replace(correction, words=first)
    yield from (Correction(correction.index + correction.replaces, 0, words) for words in rest)


def _portions(words: Sequence[RestoredWord]) -> Iterator[Sequence[RestoredWord]]:
    start = size = cut = size_at_cut = 0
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
