"""When the encoder runs, for a stream whose model has a gate.

The gate reads the newest words whenever they change. It decides a word if it is sure that the word has
no mark, or a comma, and is sure of its case. Any other word is *undecided*, and waits for the encoder:

    we expect growth   in asia but costs are up     "growth" is undecided, and the rest are plain
              ^^^^^^   1  2    3   4     5   6      the encoder runs once, when that word falls due

That one run judges every pending word, so most undecided words get no run of their own. A word that may end
a sentence does not wait so long, since a caption cannot go out without it. In timed English the window is
short, unless there is such a word: the sentence's start tells a question from a statement.

What the encoder has said of a word stands. If it was not sure, the gate may confirm it but not change it.

These are plain thresholds, and no one fitted estimate of whether a word will change. At the same cost in
tokens such an estimate is level on calls, but loses over half a point of F1 on speech with short pauses, and
commits sentence ends later.
"""

from math import inf
from typing import NamedTuple

from msgspec import structs

from virgule.core.choices import Choice, Requests
from virgule.core.model import GateRequest, Model
from virgule.core.policy import LEAD_WORDS, Policy, Waits, are_timed
from virgule.core.prediction import Judgement, WindowEnd
from virgule.core.tape import Tape
from virgule.core.words import Prediction
from virgule.features.gate import WORDS_AFTER
from virgule.settings import Settings
from virgule.text.languages import conventions


class Care(NamedTuple):
    """How much is left to the encoder. The figures were chosen on dev splits with `benchmarks/gate.py`."""

    mark_doubt: float
    case_doubt: float
    """The gate is allowed these multiples of the doubt in its bundle's thresholds."""
    wait_words: int
    """The encoder runs when an undecided word has so many after it."""
    enough_words: float
    """Its choice is final if it has read so many after the word."""


TIMED = Care(0.4, 2.25, 6, 3)
"""Calls would bear more doubt of a mark, but speech with short pauses loses by it. Less adds delay."""
UNTIMED = Care(0.15, 0.5, 4, inf)
"""With no pause to show where a sentence ends, both models need the words that follow."""

POSSIBLE_END = 0.5
"""The probability from which a word may end a sentence."""
SENTENCE_END_WAIT_WORDS = 4
PHRASE_WORDS = 4
"""The encoder runs at once when this many words arrive together, since no more may come for seconds."""

SHORT_WINDOW_LANGUAGES = frozenset({"en"})
"""Elsewhere a comma depends on more of its sentence: short windows cost Polish and French a point of F1."""
LONGEST_REACH_WORDS = 20
LONG_WINDOW_END_CHANCE = 0.1
"""From this probability that an undecided word ends its sentence, a short window reaches to its start."""


class GatedPolicy(Policy):
    """Runs one language's gate, and its encoder for the words that the gate leaves."""

    def __init__(self, model: Model, language: str, settings: Settings) -> None:
        super().__init__(model, language, settings)
        assert model.gate
        self._thresholds = model.gate.thresholds
        self._has_openers = conventions(language).inverted_marks

    def is_needed(self, tape: Tape, waits: Waits) -> bool:
        is_behind = waits.due > 0 and tape.encoded < tape.received
        return tape.stale or is_behind or waits.silence_level != tape.silence_level

    def predict(self, tape: Tape, waits: Waits) -> Requests[None]:
        words, end = tape.read, WindowEnd(waits.silence_s, waits.silence_level > 0)
        predictions, judgements, needed = [word.prediction for word in words], [], self._needed[end.silent]
        care = TIMED if words[-1].spoken.start is not None or are_timed(words) else UNTIMED
        start, new_words = len(words), predictions.count(None)
        tape.context.read(self.model, end.silence_s)
        if tape.stale or waits.silence_level != tape.silence_level:
            tape.stale, tape.silence_level, tape.encoded = False, waits.silence_level, tape.committed
            start = _first_to_gate(predictions)
            reading = yield GateRequest(self.model, tape.context.gate_window(start, self.language))
            judgements = self.predictor.judge(tape, range(start, len(words)), reading, end, needed)
            self._decide(tape, predictions, start, judgements, reading.choices, care)
        undecided = {at: own for at, own in enumerate(predictions) if own and not own.confident}
        if not undecided or not _has_waited(undecided, tape, waits, new_words, care):
            self.take(tape, start, judgements)
            return

        before = tape.sentence.sentence_words + LEAD_WORDS
        if care is TIMED and self.language in SHORT_WINDOW_LANGUAGES:
            reach = min(tape.sentence.sentence_words + 2, LONGEST_REACH_WORDS)
            before = max(
                LEAD_WORDS, reach * any(_may_end(own, LONG_WINDOW_END_CHANCE) for own in undecided.values())
            )
        reading = yield from self.read(tape.context, before)
        judgements = self.predictor.judge(tape, range(len(words)), reading, end, needed)
        for judgement, earlier in zip(judgements, predictions, strict=True):
            choice = judgement.prediction
            if (choice.lookahead or 0) >= care.enough_words or (
                earlier and earlier.confident and _agree(earlier, choice)
            ):
                judgement.prediction = structs.replace(choice, confident=True)
        self.take(tape, 0, judgements)
        tape.encoded = tape.received

    def _decide(
        self,
        tape: Tape,
        predictions: list[Prediction | None],
        start: int,
        judgements: list[Judgement],
        choices: list[Choice],
        care: Care,
    ) -> None:
        """Leave the gate's judgements confident only where they are final, and put them in `predictions`.

        The gate sees too little to end a sentence, open a question or close a quote.
        """
        words, sentence = tape.read, tape.sentence
        mark_doubt = care.mark_doubt * (1 - self._thresholds.mark)
        case_doubt = care.case_doubt * (1 - self._thresholds.case)
        earlier = predictions[start - 1] if start else None
        starts = assumed_start = earlier.label.capitalises if earlier else sentence.starts_sentence
        for at, (judgement, choice) in enumerate(zip(judgements, choices, strict=True), start):
            own, standing = judgement.prediction, predictions[at]
            marks = own.label.after
            is_sure = (
                own.confident
                and starts == assumed_start
                and not (starts and self._has_openers)
                and (not marks or (marks == "," and not sentence.unclosed))
                and own.label is choice.label
                and 1 - choice.label_chance <= mark_doubt
                and 1 - own.score / choice.label_chance <= case_doubt
            )
            assumed_start = starts = marks == "."
            if standing and standing.lookahead is not None:
                is_sure = standing.confident or (is_sure and _agree(standing, own))
                # With no word after it, the encoder could not yet hear the pause that the gate now has.
                own = standing if standing.lookahead else structs.replace(standing, end_chance=own.end_chance)
                judgement.preview, starts = words[at].preview, standing.label.capitalises
            if own.confident != is_sure:
                own = structs.replace(own, confident=is_sure)
            predictions[at] = judgement.prediction = own


def _first_to_gate(predictions: list[Prediction | None]) -> int:
    """The first undecided word that has a new word, or a longer silence, in the gate's sight."""
    if predictions[-1]:  # what was said of the last word may have rested on what has changed
        predictions[-1] = None
    start = max(0, predictions.index(None) - WORDS_AFTER)
    while (prediction := predictions[start]) and prediction.confident:
        start += 1
    return start


def _has_waited(
    undecided: dict[int, Prediction], tape: Tape, waits: Waits, new_words: int, care: Care
) -> bool:
    """Whether an undecided word has waited long enough for the encoder."""
    words, oldest = tape.read, next(iter(undecided))
    if tape.encoded == tape.received:
        return False
    if (waits.due and words[oldest] in tape.pending[: waits.due]) or waits.silence_level > 1:
        return True
    if new_words >= PHRASE_WORDS and oldest + 1 < len(words):
        return True
    for at, own in undecided.items():
        ahead = len(words) - 1 - at
        if ahead >= care.wait_words and (own.lookahead or 0) < TIMED.enough_words:
            return True  # whereas one that the encoder has already doubted with some context waits until due
        if (
            (waits.silence_level or ahead >= SENTENCE_END_WAIT_WORDS)
            and _may_end(own)
            and waits.is_settled(words[at])
        ):
            return True
    return False


def _may_end(prediction: Prediction, chance: float = POSSIBLE_END) -> bool:
    return prediction.end_chance >= chance or prediction.label.ends_sentence


def _agree(first: Prediction, second: Prediction) -> bool:
    """Whether two predictions differ at most in how sure they are."""
    same_marks = (
        first.label is second.label or first.label == second.label
    ) and first.opener == second.opener
    return same_marks and first.case == second.case and first.speaker_doubt == second.speaker_doubt
