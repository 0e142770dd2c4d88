"""Times for text that has none, and times as different recognisers report them."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from random import Random

from virgule.features.timing import expected_length_s
from virgule.text.labels import Mark
from virgule_training.data.labelling import LabelledWord
from virgule_training.data.mixture import Corpus

_SAMPLED_PASSAGES = 1500


class Rhythm:
    """How one timed source's speakers lengthen a word, and pause after it, at each kind of mark."""

    def __init__(self, corpus: Corpus, random: Random) -> None:
        self.language = corpus.source.language
        self._seen: defaultdict[Mark, list[tuple[float, float]]] = defaultdict(list)
        for _ in range(_SAMPLED_PASSAGES):
            for word, following in pairwise(corpus.passage(random, 100)):
                if word.start is None or word.end is None or following.start is None:
                    continue
                if following.start >= word.end:
                    stretch_s = word.end - word.start - expected_length_s(word.written)
                    self._seen[_rhythm_class(word)].append((stretch_s, following.start - word.end))

    def lend(self, words: Sequence[LabelledWord], random: Random) -> None:
        """Time `words` as these speakers might have said them."""
        clock = 0.0
        for word in words:
            stretch_s, gap_s = random.choice(self._seen[_rhythm_class(word)] or [(0.0, 0.0)])
            word.start, word.end = clock, clock + max(0.03, expected_length_s(word.written) + stretch_s)
            clock = word.end + gap_s


def _rhythm_class(word: LabelledWord) -> Mark:
    # Transcribed questions are mostly followed by a change of speaker, whose long gap would give them away.
    return min(word.label.mark, Mark.PERIOD)


def retime(words: Sequence[LabelledWord], random: Random) -> None:
    """Report the times in the manner of a recogniser drawn at random."""
    _change_pace(words, random.uniform(0.85, 1.2))
    manner = random.random()
    if manner < 0.15:
        _absorb_pauses(words, up_to_s=random.choice((0.3, 1.0, 2.0)), into_next=False)
    elif manner < 0.25:
        _absorb_pauses(words, up_to_s=random.choice((0.2, 0.5)), into_next=True)
    elif manner < 0.6:
        _absorb_pauses(words, up_to_s=random.uniform(0.03, 0.15), into_next=False)
    resolution_s = random.choice((0.01, 0.01, 0.03, 0.03, 0.1))
    starts_only = random.random() < 0.03
    untimed_from = len(words) - random.randint(1, 10) if random.random() < 0.05 else len(words)
    for at, word in enumerate(words):
        word.start, word.end = _rounded(word.start, resolution_s), _rounded(word.end, resolution_s)
        if at >= untimed_from or random.random() < 0.005:  # partials often come without times
            word.start = word.end = None
        elif starts_only:
            word.end = None


def drop_times(words: Sequence[LabelledWord]) -> None:
    for word in words:
        word.start = word.end = None


def rediarise(words: Sequence[LabelledWord], random: Random) -> None:
    """Report speakers as a diariser would: often not at all, else with changes late, missed or made up."""
    truth = [word.speaker for word in words]
    known = random.random() < 0.4
    late = random.choice((0, 0, 0, 0, 1))
    speaker = 0
    for at, word in enumerate(words):
        changed = at > late and truth[at - late] != truth[at - late - 1]
        speaker += random.random() < (0.85 if changed else 0.002)
        word.speaker = speaker if known else None


def _change_pace(words: Sequence[LabelledWord], factor: float) -> None:
    for word in words:
        word.start = None if word.start is None else word.start * factor
        word.end = None if word.end is None else word.end * factor


def _absorb_pauses(words: Sequence[LabelledWord], *, up_to_s: float, into_next: bool) -> None:
    for word, following in pairwise(words):
        if word.end is None or following.start is None:
            continue
        absorbed_s = min(max(following.start - word.end, 0.0), up_to_s)
        if into_next:
            following.start -= absorbed_s
        else:
            word.end += absorbed_s


def _rounded(seconds: float | None, resolution_s: float) -> float | None:
    return None if seconds is None else round(round(seconds, 4) / resolution_s) * resolution_s
