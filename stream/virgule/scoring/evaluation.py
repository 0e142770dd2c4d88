"""One or two systems against references: every score that `virgule evaluate` gives."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from virgule.config import Profiles
from virgule.scoring import bootstrap
from virgule.scoring.bootstrap import Interval
from virgule.scoring.metrics import MarkScores, class_f1, detection, mean_scores, percent, ruzicka
from virgule.scoring.pairing import (
    AlignedStream,
    MissingStretch,
    UnscoredStream,
    keep_shared_words,
    missing_stretches,
    nothing_to_score,
    pair_up,
)
from virgule.scoring.slots import Slot
from virgule.scoring.stability import Calibration, LiveScores, calibration, live_scores
from virgule.scoring.transcripts import SystemOutput
from virgule.text.labels import Label, Mark, Opener
from virgule.text.languages import conventions
from virgule.wire import Json

CLASSES = tuple(mark + case for mark in ("", ",", ".", "?", "!", ":") for case in "lu")
"""Each of five marks or none, on a word that starts in lower or upper case."""


@dataclass(frozen=True)
class Accuracy(MarkScores):
    """A system's scores against one reference for each stream. docs/evaluation.md defines them."""

    exact_f1: float | None
    ruzicka: float | None
    case_f1: float | None
    macro_f1: float | None
    weighted_f1: float | None
    words: int
    same_words: float | None
    output_words: int
    reference_words: int


@dataclass(frozen=True)
class StreamScore:
    """One stream's F1 on marks, and the number of words that it rests on."""

    words: int
    f1: float | None


@dataclass(frozen=True)
class SystemScores:
    """All that is measured of one system. Counts are pooled over its streams."""

    output: SystemOutput
    streams: Sequence[AlignedStream]
    accuracy: Accuracy
    """The mean of `by_reference`."""
    by_reference: Sequence[Accuracy]
    lenient: MarkScores | None
    """Where there are several references, the scores if a mark is right when any of them has it."""
    opened_questions: float | None
    """The share of its question marks that have their `¿`, in languages that write one."""
    confusion: Sequence[Sequence[int]]
    """Counts by the reference's class, then by the predicted one, in the order of `CLASSES`."""
    live: LiveScores | None
    calibration: Calibration | None
    by_stream: Mapping[str, StreamScore]
    draws: bootstrap.Draws | None
    intervals: Mapping[str, Interval | None]

    def to_json(self) -> Json:
        several = {"by_reference": self.by_reference, "lenient": self.lenient} if self.lenient else {}
        return {
            "name": self.output.name,
            **vars(self.accuracy),
            **several,
            "opened_questions": self.opened_questions,
            "confusion": {"classes": CLASSES, "counts": self.confusion},
            "live": self.live,
            "calibration": self.calibration,
            "streams": self.by_stream,
            "intervals": self.intervals,
            "source": self.output.about,
        }


@dataclass(frozen=True)
class Gain:
    """By how many points a system's F1 exceeds the baseline's."""

    gain: float | None
    interval: Interval | None


@dataclass(frozen=True)
class Evaluation:
    """A system's scores, with any baseline's, and what had to be left out of them."""

    system: SystemScores
    baseline: SystemScores | None
    gains: Mapping[str, Gain]
    """For each mark, and under `f1` for all together. It is empty if there is no baseline."""
    references: Sequence[SystemOutput]
    unscored: Sequence[UnscoredStream]
    missing: Sequence[MissingStretch]
    notices: Sequence[str]

    @property
    def systems(self) -> list[SystemScores]:
        return [self.system, self.baseline] if self.baseline else [self.system]

    def to_json(self) -> Json:
        compared = {"baseline": self.baseline.to_json(), "difference": self.gains} if self.baseline else {}
        return {
            **self.system.to_json(),
            **compared,
            "references": [reference.about for reference in self.references],
            "bootstrap": bootstrap.SETTINGS,
            "unscored": self.unscored,
            "missing": self.missing,
            "notices": self.notices,
        }


def evaluate(
    system: SystemOutput,
    references: Sequence[SystemOutput],
    profiles: Profiles,
    baseline: SystemOutput | None = None,
) -> Evaluation:
    """Score a system. With a baseline, both are scored on only those reference words that both have."""
    outputs = [system, baseline] if baseline else [system]
    pairings = [pair_up(output, references, profiles) for output in outputs]
    unscored = list(dict.fromkeys(left for pairing in pairings for left in pairing.unscored))
    if baseline:
        keep_shared_words([pairing.streams for pairing in pairings])
    scored, missing = [], list[MissingStretch]()
    for output, pairing in zip(outputs, pairings, strict=True):
        missing += missing_stretches(output.name, pairing.streams)
        scored.append(shared := list[AlignedStream]())
        for stream in pairing.streams:
            if all(alignment.pairs for alignment in stream.alignments):
                shared.append(stream)
            else:
                unscored.append(UnscoredStream(output.name, stream.name, "the other system lacks it"))
    if not all(scored):
        raise nothing_to_score([*outputs, *references], unscored)

    ours, theirs = _score(system, scored[0]), _score(baseline, scored[1]) if baseline else None
    notices = [notice for output in (*outputs, *references) for notice in output.notices]
    gains = _gains(ours, theirs) if theirs else {}
    return Evaluation(ours, theirs, gains, references, unscored, missing, notices)


def _score(output: SystemOutput, streams: Sequence[AlignedStream]) -> SystemScores:
    # A stream with fewer references than the others uses its own again, so that it weighs no less.
    turns = [
        [(stream, stream.alignments[turn % len(stream.alignments)]) for stream in streams]
        for turn in range(max(len(stream.alignments) for stream in streams))
    ]
    by_reference, classes = [], Counter[tuple[str, str]]()
    for turn in turns:
        pairs = [pair for stream, alignment in turn for pair in stream.aligned(alignment)]
        same = list(_heard_right(pairs))
        cases = Counter((reference.cased, predicted.cased) for reference, predicted in same)
        exact = Counter((reference.marks, predicted.marks) for reference, predicted in pairs)
        own_classes = Counter((_class_of(reference), _class_of(predicted)) for reference, predicted in same)
        macro_f1, weighted_f1 = class_f1(own_classes)
        classes += own_classes
        accuracy = Accuracy.of(
            _marks(pairs),
            exact_f1=detection(exact).f1,
            ruzicka=ruzicka(exact),
            case_f1=capitals.f1 if (capitals := detection(cases)).support else None,
            macro_f1=macro_f1,
            weighted_f1=weighted_f1,
            words=len(pairs),
            same_words=percent(len(same), len(pairs)),
            output_words=sum(len(stream.slots) for stream in streams),
            reference_words=sum(len(alignment.slots) for _, alignment in turn),
        )
        by_reference.append(accuracy)
    draws = bootstrap.resampled_f1(turns)
    return SystemScores(
        output,
        streams,
        mean_scores(by_reference),
        by_reference,
        lenient=MarkScores.of(_lenient(streams)) if len(turns) > 1 else None,
        opened_questions=_opened_questions(streams),
        confusion=[[classes[reference, predicted] for predicted in CLASSES] for reference in CLASSES],
        live=live_scores([stream.transcript.stability for stream in streams]),
        calibration=calibration([outcome for stream in streams for outcome in _outcomes(stream)]),
        by_stream={stream.name: _stream_score(stream) for stream in streams},
        draws=draws,
        intervals=bootstrap.intervals(draws),
    )


def _marks(pairs: Iterable[tuple[Slot, Slot]]) -> Counter[tuple[Mark, Mark]]:
    return Counter((reference.mark, predicted.mark) for reference, predicted in pairs)


def _heard_right(pairs: Iterable[tuple[Slot, Slot]]) -> Iterable[tuple[Slot, Slot]]:
    """Leave out misheard words, whose case is neither right nor wrong."""
    return (pair for pair in pairs if pair[0].key == pair[1].key)


def _class_of(slot: Slot) -> str:
    mark = slot.mark.written
    if mark == "." and "!" in slot.marks:
        mark = "!"
    elif mark == "," and ":" in slot.marks:
        mark = ":"
    first_letter = next(filter(str.isalpha, slot.word), "")
    return mark + ("u" if first_letter.isupper() else "l")


def _lenient(streams: Sequence[AlignedStream]) -> Counter[tuple[Mark, Mark]]:
    """A mark, or the lack of one, is right if any reference has it. If not, what most of them have is."""
    confusion = Counter[tuple[Mark, Mark]]()
    for stream in streams:
        allowed = defaultdict(list)
        for alignment in stream.alignments:
            for at, to in alignment.pairs:
                allowed[to].append(alignment.slots[at].mark)
        for to, marks in allowed.items():
            predicted = stream.slots[to].mark
            confusion[predicted if predicted in marks else max(marks, key=marks.count), predicted] += 1
    return confusion


def _opened_questions(streams: Sequence[AlignedStream]) -> float | None:
    opened = []
    for stream in streams:
        is_open = False
        for slot in stream.slots if conventions(stream.language).inverted_marks else ():
            is_open |= slot.opener is Opener.QUESTION
            if slot.mark is Mark.QUESTION:
                opened.append(is_open)
            is_open &= not Label(slot.marks).ends_sentence
    return percent(sum(opened), len(opened))


def _outcomes(stream: AlignedStream) -> list[tuple[float, bool]]:
    """For each word that the model judged, its score and whether its case and marks were both right."""
    return [
        (predicted.score, (reference.marks, reference.cased) == (predicted.marks, predicted.cased))
        for alignment in stream.alignments
        for reference, predicted in _heard_right(stream.aligned(alignment))
        if predicted.score > 0
    ]


def _stream_score(stream: AlignedStream) -> StreamScore:
    confusions = (_marks(stream.aligned(alignment)) for alignment in stream.alignments)
    return mean_scores(StreamScore(marks.total(), detection(marks).f1) for marks in confusions)


def _gains(system: SystemScores, baseline: SystemScores) -> dict[str, Gain]:
    draws = None if system.draws is None or baseline.draws is None else system.draws - baseline.draws
    gains = {}
    for name, interval in bootstrap.intervals(draws).items():
        ours, theirs = system.accuracy.of_mark(name).f1, baseline.accuracy.of_mark(name).f1
        gains[name] = Gain(None if ours is None or theirs is None else ours - theirs, interval)
    return gains
