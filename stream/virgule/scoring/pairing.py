"""Finding each stream's references, and aligning it with them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from virgule.config import Profiles
from virgule.scoring.alignment import Pair, align, overlap
from virgule.scoring.slots import Slot, slots_of
from virgule.scoring.transcripts import SystemOutput, Transcript

_LEAST_OVERLAP = 0.25
"""Unrelated speech overlaps by a few percent, and a recogniser that gets half its words wrong by over 40."""


class Match(NamedTuple):
    """One reference for a stream. Each pair is a position in the reference, and one in the stream."""

    file: int
    name: str
    slots: list[Slot]
    pairs: list[Pair]
    overlap: float


@dataclass(slots=True)
class Paired:
    name: str
    transcript: Transcript
    language: str
    slots: list[Slot]
    matches: list[Match] = field(default_factory=list)

    @property
    def subject(self) -> tuple[tuple[int, str], ...]:
        """The same for any two systems' streams of the same speech, whatever they call it."""
        return tuple((match.file, match.name) for match in self.matches)

    def aligned(self, match: Match) -> Iterator[tuple[Slot, Slot]]:
        return ((match.slots[at], self.slots[to]) for at, to in match.pairs)


class Pairing(NamedTuple):
    streams: list[Paired]
    """Those that have a reference."""
    unscored: list[dict[str, str]]
    """The `file`, `stream` and `reason` of everything else."""


def pair_up(
    output: SystemOutput, references: Sequence[SystemOutput], profiles: Profiles, *, restyle: bool = False
) -> Pairing:
    """Streams find their references by name, or by their words where either file holds only one.

    References are put in each stream's style, and with `restyle` the stream is too.
    """
    streams, unscored = [], []
    for name, transcript in output.streams.items():
        settings = profiles.for_stream(name).settings
        language = transcript.language or settings.language
        slots = slots_of(transcript.words, language, settings.style if restyle else "full")
        streams.append(Paired(name, transcript, language, slots))

    explained = set()
    for number, reference in enumerate(references):
        taken = set()
        for stream in streams:
            style = profiles.for_stream(stream.name).settings.style
            matches = [
                _match(number, name, slots_of(reference.streams[name].words, stream.language, style), stream)
                for name in _candidates(stream.name, output, reference)
            ]
            if not matches:
                continue
            best = max(matches, key=lambda match: match.overlap)
            fault = _fault(best, stream, reference.name)
            if not fault:
                stream.matches.append(best)
                taken.add(best.name)
            elif best.name == stream.name or len(streams) == len(reference.streams) == 1:
                unscored.append(_unscored(output, stream.name, fault))
                explained.add(stream.name)
                taken.add(best.name)
        reason = f"{output.name} has no such stream"
        unscored += [_unscored(reference, name, reason) for name in reference.streams if name not in taken]
    alone = [it.name for it in streams if not it.matches and it.name not in explained]
    unscored += [_unscored(output, name, "it has no reference") for name in alone]
    return Pairing([it for it in streams if it.matches], unscored)


def _candidates(stream: str, output: SystemOutput, reference: SystemOutput) -> list[str]:
    if stream in reference.streams:
        return [stream]
    if len(output.streams) > 1 and len(reference.streams) > 1:
        return []
    return [name for name in reference.streams if name not in output.streams]


def _match(file: int, name: str, slots: list[Slot], stream: Paired) -> Match:
    keys = [it.key for it in slots], [it.key for it in stream.slots]
    pairs = align(*keys)
    return Match(file, name, slots, pairs, overlap(*keys, pairs))


def _fault(match: Match, stream: Paired, file: str) -> str | None:
    if not stream.slots:
        return "it has no words"
    if match.overlap < _LEAST_OVERLAP:
        return f"its reference in {file} is of other speech: only {match.overlap:.0%} of the words run alike"
    if not any(slot.mark for slot in match.slots):
        return f"its reference in {file} has no punctuation"
    return None


def _unscored(version: SystemOutput, stream: str, reason: str) -> dict[str, str]:
    return {"file": version.name, "stream": stream, "reason": reason}
