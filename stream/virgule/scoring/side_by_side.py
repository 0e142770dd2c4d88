"""The report's transcripts: a column for each system, with errors marked, in rows of the same speech."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

from virgule.scoring import tables
from virgule.scoring.evaluation import Evaluation
from virgule.scoring.pairing import AlignedStream, MissingStretch, ReferenceId
from virgule.scoring.slots import Slot
from virgule.text.labels import Mark, Opener

_ROW_WORDS = 40
_INVERTED_MARKS = {Opener.QUESTION: "¿", Opener.EXCLAMATION: "¡"}
_OWN_MARKS = str.maketrans("", "", "¿¡")
"""This takes out of a slot's marks those that are shown with the next word."""


class MarkedText(NamedTuple):
    kind: str
    """Empty if it is as the reference has it, or `mark`, `near`, `case`, `word`, `unshared` or `missing`."""
    text: str
    reference: str = ""
    """The marks or spelling that the reference has in its place."""


Column = Iterable[tuple[int, MarkedText]]
"""Each piece of text, with its position in the reference."""


class Section(NamedTuple):
    """All the streams that have one first reference. A lone stream is set beside that reference."""

    name: str
    language: str
    scores: Sequence[str]
    titles: Sequence[str]
    rows: Sequence[Sequence[Sequence[MarkedText]]]


def side_by_side(evaluation: Evaluation) -> list[Section]:
    groups = defaultdict[ReferenceId, list[tuple[AlignedStream, str, str, Column]]](list)
    for title, system in zip(tables.short_names(evaluation), evaluation.systems, strict=True):
        missing = [stretch for stretch in evaluation.missing if stretch.file == system.output.name]
        for stream in system.streams:
            score = tables.number(system.by_stream[stream.name].f1)
            groups[stream.alignments[0].reference].append((stream, title, score, _column(stream, missing)))
    sections = []
    for group in groups.values():
        streams, titles, scores, columns = zip(*group, strict=True)
        slots = streams[0].alignments[0].slots
        if len(group) == 1:
            titles += ("Reference",)
            columns += (enumerate(MarkedText("", slot.text) for slot in slots),)
        name = " and ".join(dict.fromkeys(stream.name for stream in streams))
        sections.append(Section(name, streams[0].language, scores, titles, _rows(slots, columns)))
    return sections


def _rows(reference: Sequence[Slot], columns: Sequence[Column]) -> list[list[list[MarkedText]]]:
    """A row ends with one of the reference's sentences, so that the columns keep level."""
    starts = [0]
    for end, slot in enumerate(reference, 1):
        if end - starts[-1] >= _ROW_WORDS * (1 if slot.mark >= Mark.PERIOD else 3):
            starts.append(end)
    rows = [[list[MarkedText]() for _ in columns] for _ in starts]
    for number, column in enumerate(columns):
        for at, marked in column:
            rows[bisect_right(starts, at) - 1][number].append(marked)
    return [list(map(_merged, row)) for row in rows if any(row)]


def _column(stream: AlignedStream, missing: Sequence[MissingStretch]) -> Column:
    """The part of the stream that its first reference covers, with a note wherever it lacks a stretch."""
    alignment = stream.alignments[0]
    place_of = {to: at for at, to in alignment.pairs + alignment.unshared}
    unshared, at = {to for _, to in alignment.unshared}, 0
    column = []
    for to in range(min(place_of), max(place_of) + 1):
        predicted, at = stream.slots[to], place_of.get(to, at)
        if to in unshared or to not in place_of:
            column.append((at, MarkedText("unshared" if to in unshared else "word", predicted.text)))
        else:
            column.append((at, _marked(alignment.slots[at], predicted)))
    for stretch in (stretch for stretch in missing if stretch.reference == alignment.reference[1]):
        note = f"Words {stretch.first_word:,} to {stretch.last_word:,} of the reference are missing here"
        column.append((stretch.first_word - 1, MarkedText("missing", f"{note}: {stretch.text}")))
    return sorted(column, key=lambda placed: placed[0])


def _marked(reference: Slot, predicted: Slot) -> MarkedText:
    is_same_word = reference.key == predicted.key
    has_other_case = is_same_word and reference.cased != predicted.cased
    has_other_opener = reference.opener is not predicted.opener
    has_other_marks = reference.marks.translate(_OWN_MARKS) != predicted.marks.translate(_OWN_MARKS)
    quote = ""
    if has_other_case or has_other_opener:
        quote = _INVERTED_MARKS.get(reference.opener, "") + reference.word
    if has_other_marks:
        quote = (quote + reference.written_marks.translate(_OWN_MARKS)).strip() or "∅"
    if has_other_opener or reference.mark is not predicted.mark:
        return MarkedText("mark", predicted.text, quote)
    kind = "case" if has_other_case else "near" if has_other_marks else "" if is_same_word else "word"
    return MarkedText(kind, predicted.text, quote)


def _merged(cell: list[MarkedText]) -> list[MarkedText]:
    merged: list[MarkedText] = []
    for kind, group in groupby(cell, key=lambda marked: marked.kind):
        run = list(group)
        is_one_text = kind in ("", "word", "unshared")
        merged += [MarkedText(kind, " ".join(marked.text for marked in run))] if is_one_text else run
    return merged
