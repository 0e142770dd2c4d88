"""The files that go beside a recogniser's output: a diariser's RTTM, and Kaldi's `segments`.

One bad row stops the run, since it would spoil any recording that relies on it.
"""

import pickle
import sqlite3
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import accumulate, groupby
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from virgule import limits
from virgule.errors import InputError, quoted
from virgule.formats.clocks import Clock
from virgule.formats.fields import plus, seconds
from virgule.formats.files import Line, opened_lines
from virgule.messages import Hypothesis, Word
from virgule.records import DecodedRecord, Record

_OTHER_TYPES = """
    SPKR-INFO LEXEME NON-LEX NON-SPEECH SEGMENT NOSCORE NO_RT_METADATA FILLER EDIT IP SU CB A/P
""".split()


class SpeakerTurn(NamedTuple):
    start: float
    end: float
    speaker: str


class SpeakerTurns:
    """Who speaks when in one recording."""

    def __init__(self, turns: Iterable[SpeakerTurn]) -> None:
        self._turns = sorted(turns)
        self._reach = list(accumulate((turn.end for turn in self._turns), max))

    def label(self, word: Word) -> Word:
        """Give a word the speaker who overlaps it most, or in a gap the nearest. On a tie, the earlier."""
        times = [time for time in (word.start, word.end) if time is not None]
        if not times:
            return word
        start, end = min(times), max(times)
        after = bisect_left(self._turns, (end,))
        before = bisect_left(self._reach, min(start, self._reach[max(0, after - 1)]))
        # Across a gap the overlap is negative, and so the nearest turn still has the most.
        best = max(
            self._turns[before : after + 1],
            key=lambda turn: round(min(end, turn.end) - max(start, turn.start), 6),
        )
        return replace(word, speaker=best.speaker)


def read_speakers(path: Path, encoding: str | None = None) -> dict[str, SpeakerTurns]:
    """Read each recording's turns from an RTTM file."""
    turns = defaultdict(list)
    with opened_lines(path, encoding) as lines:
        for fields in _rows(lines):
            if fields[0].upper() == "SPEAKER" and len(fields) >= 8:
                start = _time_field(fields[3])
                turns[fields[1]].append(SpeakerTurn(start, start + _time_field(fields[4]), fields[7]))
            elif fields[0].upper() not in _OTHER_TYPES:
                shape = "SPEAKER recording channel start duration <NA> <NA> name"
                raise InputError(f"not RTTM ({shape}): {quoted(' '.join(fields))}")
    if not turns:
        raise InputError(f"{path} has no SPEAKER lines; give --speakers a diariser's RTTM file")
    return {recording: SpeakerTurns(own) for recording, own in turns.items()}


class KaldiSegment(NamedTuple):
    recording: str
    start: float


def read_segments(path: Path, encoding: str | None = None) -> dict[str, KaldiSegment]:
    """Read where each utterance lies in its recording."""
    segments = {}
    with opened_lines(path, encoding) as lines:
        for fields in _rows(lines):
            if len(fields) not in (4, 5):
                shape = "utterance, recording, start, end"
                raise InputError(f"not a segment ({shape}): {quoted(' '.join(fields))}")
            segments[fields[0]] = KaldiSegment(fields[1], _time_field(fields[2]))
    return segments


def join_utterances(
    records: Iterable[DecodedRecord], segments: Mapping[str, KaldiSegment]
) -> Iterator[DecodedRecord]:
    """Join utterances into whole recordings, in order of time.

    Kaldi sorts utterances by speaker, so all must be read first. They wait on disk, in a scratch database.
    """
    with _scratch_database() as scratch:
        scratch.execute("CREATE TABLE finals (recording, start, utterance, line, content)")
        unknown = set()
        for line, content, *_ in records:
            if isinstance(content, InputError):
                yield Record(line, content)
            elif segment := segments.get(content.stream) or segments.get(content.stream.partition("/")[0]):
                if content.final and content.words:
                    row = (*segment, content.stream, line, pickle.dumps(content))
                    scratch.execute("INSERT INTO finals VALUES (?, ?, ?, ?, ?)", row)
            elif content.stream not in unknown:
                unknown.add(content.stream)
                yield Record(line, InputError(f"the utterance {quoted(content.stream)} is not in --segments"))
        rows = scratch.execute(
            "SELECT recording, start, line, content FROM finals ORDER BY recording, start, utterance, rowid"
        )
        for recording, own in groupby(rows, itemgetter(0)):
            yield from _recording(recording, own)


@contextmanager
def _scratch_database() -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect("")) as scratch:
            yield scratch
    except sqlite3.OperationalError as error:
        raise InputError(f"cannot sort its utterances in TMPDIR, or else /var/tmp: {error}") from None


def _recording(name: str, rows: Iterable[tuple[str, float, int, bytes]]) -> Iterator[DecodedRecord]:
    clock, line = Clock(), 0
    for _, offset, line, content in rows:
        final = pickle.loads(content)
        words = [
            replace(word, start=plus(word.start, offset), end=plus(word.end, offset)) for word in final.words
        ]
        time = clock.time_of(words, offset)  # utterances may overlap
        yield Record(line, Hypothesis(words, time=time, stream=name, language=final.language))
    yield Record(line, Hypothesis(stream=name, close=True))


def _rows(lines: Iterable[Line]) -> Iterator[list[str]]:
    for line in lines:
        if (fields := line.text.split()) and not fields[0].startswith((";;", "#")):
            yield fields


def _time_field(field: str) -> float:
    time = seconds(field)
    if time is None or not 0 <= time <= limits.SECONDS:
        raise InputError(f"{quoted(field)} is not a time in seconds")
    return time
