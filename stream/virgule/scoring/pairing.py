"""Finding each stream's references, aligning it with them, and keeping two systems to their shared words."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from virgule.config import Profiles
from virgule.errors import InputError, quoted
from virgule.scoring.alignment import Pair, align, overlap
from virgule.scoring.slots import Slot, slots_of
from virgule.scoring.transcripts import StreamText, SystemOutput

_LEAST_OVERLAP = 0.25
"""Unrelated speech overlaps by a few percent, and a recogniser that gets half its words wrong by over 40."""
_STRETCH_WORDS = 25
"""An output that lacks so many words running has missed some of the speech, and not just misheard it."""
_QUOTED_WORDS = 4

ReferenceId = tuple[int, str]
"""The position of a reference's file among those that were given, and the name of its stream there."""


@dataclass(slots=True)
class Alignment:
    """One reference, aligned with a stream. Each pair is a position in `slots`, and one in the stream."""

    reference: ReferenceId
    slots: list[Slot]
    pairs: list[Pair]
    overlap: float
    unshared: list[Pair] = field(default_factory=list)
    """Pairs that were taken out of `pairs`, because the system that is compared lacks the word."""


@dataclass(slots=True)
class AlignedStream:
    """One stream of a system's output, aligned with each of its references."""

    name: str
    transcript: StreamText
    language: str
    slots: list[Slot]
    alignments: list[Alignment] = field(default_factory=list)

    @property
    def references(self) -> tuple[ReferenceId, ...]:
        """These are the same for any two systems' streams of the same speech, whatever they call it."""
        return tuple(alignment.reference for alignment in self.alignments)

    def aligned(self, alignment: Alignment) -> Iterator[tuple[Slot, Slot]]:
        """Each pair of words that is scored: the reference's, and the one predicted for it."""
        return ((alignment.slots[at], self.slots[to]) for at, to in alignment.pairs)


@dataclass(frozen=True)
class UnscoredStream:
    """A stream of an output or of a reference that is left out of the scores."""

    file: str
    stream: str
    reason: str


@dataclass(frozen=True)
class MissingStretch:
    """A run of a reference's words that an output lacks. They are counted from 1."""

    file: str
    reference: str
    """The reference's stream."""
    first_word: int
    last_word: int
    text: str
    """How the stretch begins and ends."""


class Pairing(NamedTuple):
    """The streams that have a reference, and all that is left over on either side."""

    streams: list[AlignedStream]
    unscored: list[UnscoredStream]


def pair_up(
    output: SystemOutput, references: Sequence[SystemOutput], profiles: Profiles, *, restyle: bool = False
) -> Pairing:
    """Find each stream's references by name, or by their words where either file holds only one stream.

    References are put in each stream's style, and with `restyle` the stream is too.
    """
    streams, unscored = [], []
    for name, transcript in output.streams.items():
        settings = profiles.for_stream(name).settings
        language = transcript.language or settings.language
        slots = slots_of(transcript.words, language, settings.style if restyle else "full")
        streams.append(AlignedStream(name, transcript, language, slots))

    explained = set()
    for number, reference in enumerate(references):
        taken = set()
        for stream in streams:
            style = profiles.for_stream(stream.name).settings.style
            candidates = [
                _align(
                    (number, name), slots_of(reference.streams[name].words, stream.language, style), stream
                )
                for name in _candidates(stream.name, output, reference)
            ]
            if not candidates:
                continue
            best = max(candidates, key=lambda alignment: alignment.overlap)
            _, name = best.reference
            if not (fault := _fault(best, stream, reference.name)):
                stream.alignments.append(best)
                taken.add(name)
            elif name == stream.name or len(streams) == len(reference.streams) == 1:
                unscored.append(UnscoredStream(output.name, stream.name, fault))
                explained.add(stream.name)
                taken.add(name)
        reason = f"{output.name} has no such stream"
        unscored += [
            UnscoredStream(reference.name, name, reason) for name in reference.streams if name not in taken
        ]
    alone = [stream.name for stream in streams if not stream.alignments and stream.name not in explained]
    unscored += [UnscoredStream(output.name, name, "it has no reference") for name in alone]
    return Pairing([stream for stream in streams if stream.alignments], unscored)


def keep_shared_words(systems: Sequence[Sequence[AlignedStream]]) -> None:
    """Leave in each system's alignments only those words of the references that every system has."""
    covered = [defaultdict[tuple[object, ReferenceId], set[int]](set) for _ in systems]
    for own, streams in zip(covered, systems, strict=True):
        for stream in streams:
            for alignment in stream.alignments:
                own[stream.references, alignment.reference].update(at for at, _ in alignment.pairs)
    for stream in (stream for streams in systems for stream in streams):
        for alignment in stream.alignments:
            shared = set.intersection(*(own[stream.references, alignment.reference] for own in covered))
            alignment.unshared = [pair for pair in alignment.pairs if pair[0] not in shared]
            alignment.pairs = [pair for pair in alignment.pairs if pair[0] in shared]


def missing_stretches(file: str, streams: Sequence[AlignedStream]) -> Iterator[MissingStretch]:
    """The parts of their first references that none of an output's streams has."""
    covered, slots = defaultdict[ReferenceId, set[int]](set), {}
    for alignment in (stream.alignments[0] for stream in streams):
        slots[alignment.reference] = alignment.slots
        # A lone word can pair by chance in the midst of a stretch, so only words that run on count.
        for (at, to), following in pairwise(sorted(alignment.pairs + alignment.unshared)):
            if following == (at + 1, to + 1):
                covered[alignment.reference].update((at, at + 1))
    for reference, own in slots.items():
        for last, following_at in pairwise([-1, *sorted(covered[reference]), len(own)]):
            if following_at - last > _STRETCH_WORDS:
                texts = [slot.text for slot in own[last + 1 : following_at]]
                text = " ".join([*texts[:_QUOTED_WORDS], "…", *texts[-_QUOTED_WORDS:]])
                yield MissingStretch(file, reference[1], last + 2, following_at, text)


def nothing_to_score(outputs: Sequence[SystemOutput], unscored: Sequence[UnscoredStream]) -> InputError:
    """The error that says why no stream could be scored."""
    for output in outputs:
        if not output.words:
            return InputError("; ".join([f"nothing to score: {output.name} has no words", *output.notices]))
    reasons = "; ".join(f"{quoted(left.stream)} in {left.file}: {left.reason}" for left in unscored[:3])
    return InputError(f"nothing to score: {reasons}{'; and more' * (len(unscored) > 3)}")


def _candidates(stream: str, output: SystemOutput, reference: SystemOutput) -> list[str]:
    if stream in reference.streams:
        return [stream]
    if len(output.streams) > 1 and len(reference.streams) > 1:
        return []
    return [name for name in reference.streams if name not in output.streams]


def _align(reference: ReferenceId, slots: list[Slot], stream: AlignedStream) -> Alignment:
    keys = [slot.key for slot in slots], [slot.key for slot in stream.slots]
    pairs = align(*keys)
    return Alignment(reference, slots, pairs, overlap(*keys, pairs))


def _fault(alignment: Alignment, stream: AlignedStream, file: str) -> str | None:
    if not stream.slots:
        return "it has no words"
    if (share := alignment.overlap) < _LEAST_OVERLAP:
        return f"its reference in {file} is of other speech: only {share:.0%} of the words run alike"
    if not any(slot.mark for slot in alignment.slots):
        return f"its reference in {file} has no punctuation"
    return None
