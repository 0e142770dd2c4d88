"""The files that go beside a recogniser's output: a diariser's RTTM, and Kaldi's `segments`."""

import pickle
import sqlite3
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import accumulate, groupby
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple, TypeVar

from virgule import limits
from virgule.errors import InputError, quoted
from virgule.formats.clocks import Clock
from virgule.formats.fields import plus, seconds
from virgule.formats.files import read_lines
from virgule.messages import Hypothesis, Word
from virgule.records import DecodedRecord, Record

Row = TypeVar("Row")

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
    for recording, turn in filter(None, _read_table(path, encoding, _rttm_row)):
        turns[recording].append(turn)
    if not turns:
        raise InputError(f"{path} has no SPEAKER lines; give --speakers a diariser's RTTM file")
    return {recording: SpeakerTurns(own) for recording, own in turns.items()}


def _rttm_row(fields: list[str]) -> tuple[str, SpeakerTurn] | None:
    if fields[0].upper() in _OTHER_TYPES:
        return None
    if fields[0].upper() != "SPEAKER" or len(fields) < 8:
        shape = "SPEAKER recording channel start duration <NA> <NA> name"
        raise InputError(f"not RTTM ({shape}): {quoted(' '.join(fields))}")
    start = _time_field(fields[3])
    return fields[1], SpeakerTurn(start, start + _time_field(fields[4]), fields[7])


class KaldiSegment(NamedTuple):
    recording: str
    start: float


def read_segments(path: Path, encoding: str | None = None) -> dict[str, KaldiSegment]:
    """Read where each utterance lies in its recording."""
    return dict(_read_table(path, encoding, _segment_row))


def _segment_row(fields: list[str]) -> tuple[str, KaldiSegment]:
    if len(fields) not in (4, 5):
        raise InputError(f"not a segment (utterance, recording, start, end): {quoted(' '.join(fields))}")
    return fields[0], KaldiSegment(fields[1], _time_field(fields[2]))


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
            yield from _recording(
                recording, ((start, line, pickle.loads(blob)) for _, start, line, blob in own)
            )


@contextmanager
def _scratch_database() -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect("")) as scratch:
            yield scratch
    except sqlite3.OperationalError as error:
        raise InputError(f"cannot sort its utterances in TMPDIR, or else /var/tmp: {error}") from None


def _recording(name: str, finals: Iterable[tuple[float, int, Hypothesis]]) -> Iterator[DecodedRecord]:
    clock, line = Clock(), 0
    for offset, line, hypothesis in finals:
        words = [
            replace(word, start=plus(word.start, offset), end=plus(word.end, offset))
            for word in hypothesis.words
        ]
        time = clock.time_of(words, offset)  # utterances may overlap
        yield Record(line, Hypothesis(words, time=time, stream=name, language=hypothesis.language))
    yield Record(line, Hypothesis(stream=name, close=True))


def _read_table(path: Path, encoding: str | None, parse: Callable[[list[str]], Row]) -> Iterator[Row]:
    """One bad row stops the run, since it would spoil any recording that relies on it."""
    place = f"{path}"
    try:
        with path.open("rb") as file:
            for line in read_lines(file, encoding):
                place = f"{path} line {line.number}"
                if (fields := line.text.split()) and not fields[0].startswith((";;", "#")):
                    yield parse(fields)
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def _time_field(field: str) -> float:
    time = seconds(field)
    if time is None or not 0 <= time <= limits.SECONDS:
        raise InputError(f"{quoted(field)} is not a time in seconds")
    return time
