"""One or two systems against references: every figure that `virgule evaluate` gives."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from virgule.config import Profiles
from virgule.errors import InputError, quoted
from virgule.scoring import bootstrap
from virgule.scoring.metrics import CLASSES, MARKS, Tally, detection, mark_figures, mean_figures, percent
from virgule.scoring.pairing import Match, Paired, pair_up
from virgule.scoring.stability import behaviour_figures, calibration
from virgule.scoring.transcripts import SystemOutput
from virgule.text.labels import Mark
from virgule.wire import Json


@dataclass(frozen=True, slots=True)
class Evaluation:
    figures: Json
    """The system's, with any baseline's under `baseline`."""
    streams: Sequence[Sequence[Paired]]
    """The system's, then any baseline's."""


def evaluate(
    system: SystemOutput,
    references: Sequence[SystemOutput],
    profiles: Profiles,
    baseline: SystemOutput | None = None,
) -> Evaluation:
    """With a baseline, only the speech that both have is scored."""
    versions = [system, baseline] if baseline else [system]
    pairings = [pair_up(version, references, profiles) for version in versions]
    unscored = list({tuple(it.values()): it for pairing in pairings for it in pairing.unscored}.values())
    shared = set.intersection(*({it.subject for it in pairing.streams} for pairing in pairings))
    for version, pairing in zip(versions, pairings, strict=True):
        lone = [it.name for it in pairing.streams if it.subject not in shared]
        unscored += [
            {"file": version.name, "stream": it, "reason": "the other system lacks it"} for it in lone
        ]
    if not shared:
        raise nothing_to_score([*versions, *references], unscored)

    streams = [[it for it in pairing.streams if it.subject in shared] for pairing in pairings]
    draws = [bootstrap.resampled_f1(_blocks(own)) for own in streams]
    figures, *others = (
        {"name": version.name, **score(own), "intervals": bootstrap.intervals(drawn), "source": version.about}
        for version, own, drawn in zip(versions, streams, draws, strict=True)
    )
    if others:
        gains = None if draws[0] is None or draws[1] is None else draws[0] - draws[1]
        figures |= {
            "baseline": others[0],
            "difference": _difference(figures, others[0], bootstrap.intervals(gains)),
        }
    figures |= {
        "references": [it.about for it in references],
        "bootstrap": {
            "resamples": bootstrap.RESAMPLES,
            "block_words": bootstrap.BLOCK_WORDS,
            "seed": bootstrap.SEED,
        },
        "unscored": unscored,
        "notices": [notice for it in (*versions, *references) for notice in it.notices],
    }
    return Evaluation(figures, streams)


def nothing_to_score(versions: Sequence[SystemOutput], unscored: Sequence[Json]) -> InputError:
    if empty := next((it for it in versions if not any(own.words for own in it.streams.values())), None):
        return InputError(f"nothing to score: {'; '.join([f'{empty.name} has no words', *empty.notices])}")
    reasons = "; ".join(f"{quoted(it['stream'])} in {it['file']}: {it['reason']}" for it in unscored[:3])
    return InputError(f"nothing to score: {reasons}{'; and more' * (len(unscored) > 3)}")


def score(streams: Sequence[Paired]) -> Json:
    """Counts are pooled over streams. With several references, each figure is the mean over them."""
    tallies, each = [Tally() for _ in range(_most_references(streams))], []
    for turn, tally in enumerate(tallies):
        for stream in streams:
            for wanted, got in stream.aligned(_in_turn(stream, turn)):
                tally.add(wanted, got)
        each.append(tally.figures() | _coverage(streams, turn))
    figures: Json = mean_figures(each)
    if len(each) > 1:
        figures |= {"by_reference": each, "lenient": mark_figures(_lenient(streams))}
    counts = [[sum(it.classes[wanted, got] for it in tallies) for got in CLASSES] for wanted in CLASSES]
    return figures | {
        "confusion": {"classes": list(CLASSES), "counts": counts},
        "live": behaviour_figures([it.transcript.behaviour for it in streams]),
        "calibration": calibration([outcome for it in streams for outcome in _outcomes(it)]),
        "streams": {it.name: _stream_figures(it) for it in streams},
    }


def _most_references(streams: Sequence[Paired]) -> int:
    return max(len(it.matches) for it in streams)


def _in_turn(stream: Paired, turn: int) -> Match:
    """A stream with fewer references than the others uses its own again, so that it weighs no less."""
    return stream.matches[turn % len(stream.matches)]


def _coverage(streams: Sequence[Paired], turn: int) -> Json:
    words = same = reference_words = 0
    for stream in streams:
        match = _in_turn(stream, turn)
        words += len(match.pairs)
        same += sum(wanted.key == got.key for wanted, got in stream.aligned(match))
        reference_words += len(match.slots)
    return {
        "words": words,
        "same_words": percent(same, words),
        "output_words": sum(len(it.slots) for it in streams),
        "reference_words": reference_words,
    }


def _lenient(streams: Sequence[Paired]) -> Counter[tuple[Mark, Mark]]:
    """A mark, or the lack of one, is right if any reference has it. If not, what most have was wanted."""
    confusion = Counter[tuple[Mark, Mark]]()
    for stream in streams:
        allowed = defaultdict(list)
        for match in stream.matches:
            for at, to in match.pairs:
                allowed[to].append(match.slots[at].mark)
        for to, marks in allowed.items():
            got = stream.slots[to].mark
            confusion[got if got in marks else max(marks, key=marks.count), got] += 1
    return confusion


def _outcomes(stream: Paired) -> list[tuple[float, bool]]:
    """For each word that the model judged, its score and whether its case and marks were both right."""
    return [
        (got.score, (wanted.marks, wanted.cased) == (got.marks, got.cased))
        for match in stream.matches
        for wanted, got in stream.aligned(match)
        if got.score > 0 and wanted.key == got.key
    ]


def _stream_figures(stream: Paired) -> Json:
    confusions = [
        Counter((wanted.mark, got.mark) for wanted, got in stream.aligned(it)) for it in stream.matches
    ]
    figures: Json = mean_figures([{"words": it.total(), "f1": detection(it)["f1"]} for it in confusions])
    return figures


def _blocks(streams: Sequence[Paired]) -> bootstrap.Blocks:
    turns, by_subject = _most_references(streams), {}
    for stream in streams:
        if stream.subject not in by_subject:
            by_subject[stream.subject] = bootstrap.empty_blocks(len(stream.matches[0].slots), turns)
        blocks = by_subject[stream.subject]
        for turn in range(turns):
            match = _in_turn(stream, turn)
            for at, to in match.pairs:
                block = at * len(blocks) // len(match.slots)
                blocks[block, turn, match.slots[at].mark, stream.slots[to].mark] += 1
    return np.concatenate([by_subject[subject] for subject in sorted(by_subject)])


def _difference(system: Json, baseline: Json, intervals: Json) -> Json:
    ours, theirs = (
        {"f1": it["f1"]} | {name: it["marks"][name]["f1"] for name in MARKS} for it in (system, baseline)
    )
    return {
        name: {"gain": None if None in (f1, theirs[name]) else f1 - theirs[name], "interval": intervals[name]}
        for name, f1 in ours.items()
    }
