"""The commit policy: when the model is worth running, and how many pending words may be committed.

A word is *settled* once the recogniser is unlikely to change it, and *due* once it has waited as long as the
preset allows. It is *ready* when it is due, or when it is settled and its prediction is confident. Words are
committed in order, so each count here is of words from the front.

Without a gate the encoder runs every few words, and at pauses. `gating` has the rule for a model with one.
"""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from math import inf
from operator import attrgetter

from virgule import limits
from virgule.core.choices import Reading, Requests
from virgule.core.clock import LONGEST_TICK_S, Clock
from virgule.core.context import Context
from virgule.core.model import Model, ScoreRequest
from virgule.core.prediction import Judgement, Predictor, WindowEnd
from virgule.core.tape import Tape
from virgule.core.words import PendingWord, Prediction
from virgule.features.timing import SILENCE_EDGES_S, SpokenWord
from virgule.settings import Preset, Settings, rule_of

SENTENCE_GAP_S = 0.25
"""After a pause this long a sentence may well have begun, and its capital should show at once."""

UNTIMED_CONFIDENCE = 0.95
"""What the preset `live` asks of words that have no times and go through no gate.

With no pauses to go by, the next words correct the model more often.
"""

LEAD_WORDS = 6
"""A window reaches this far past its sentence's start, which question marks depend on."""

_SLACK_S = 1e-6
_CHANGED_S, _CHANGED_WORDS = attrgetter("changed_s"), attrgetter("changed_words")
_SILENCE_EDGES_S = (*SILENCE_EDGES_S, inf)


class Waits:
    """How long one stream's pending words have waited, at one moment."""

    __slots__ = ("_settled_s", "_settled_words", "deadline", "due", "settled", "silence_level", "silence_s")

    def __init__(self, tape: Tape, clock: Clock, settings: Settings, preset: Preset) -> None:
        pending, time, received = tape.pending, clock.time, tape.committed + len(tape.pending)
        self.settled = self.due = 0
        self.silence_s = 0.0
        """How long nothing has followed the last word. Recognisers report late, so it is since that came."""
        self.silence_level = 0
        """How many of the model's steps of silence that makes."""
        self.deadline = inf
        """A time before which, once the ready words are out, the clock alone can change nothing."""
        self._settled_words = settled_words = (
            received - settings.settle_words if settings.settle_words else inf
        )
        self._settled_s = settled_s = time - settings.settle_s + _SLACK_S
        if not pending:
            return
        for word in pending:
            if not (
                word.final
                or word.changed_words <= settled_words
                or word.changed_s <= settled_s
                or word.source.stable
            ):
                break
            self.settled += 1
        times = [*map(_CHANGED_S, pending)]
        deadline = min(times) + preset.max_wait_s - LONGEST_TICK_S
        is_long = (
            len(pending) > preset.max_words
            or min(map(_CHANGED_WORDS, pending)) <= received - preset.max_words
        )
        if is_long or time + 2 * _SLACK_S >= deadline:
            self.due = self._count_due(tape, clock, preset)
        if unsettled := times[self.settled :]:
            deadline = min(deadline, min(unsettled) + settings.settle_s)
        if tape.read and preset.max_wait_s < inf:
            if time > (last_s := tape.read[-1].changed_s):
                self.silence_s = time - last_s
                self.silence_level = bisect_right(SILENCE_EDGES_S, self.silence_s + _SLACK_S)
            deadline = min(deadline, last_s + _SILENCE_EDGES_S[self.silence_level])
        self.deadline = -inf if self.due else deadline - 2 * _SLACK_S

    def _count_due(self, tape: Tape, clock: Clock, preset: Preset) -> int:
        """How many words must be committed now. An overdue word takes those before it along."""
        count, overdue_words = len(tape.pending), tape.received - preset.max_words
        overdue_s = clock.time - preset.max_wait_s + _SLACK_S
        # The next hypothesis would come too late, so its likely step counts against the limit.
        latest_s = clock.time + clock.tick_s - preset.max_wait_s - _SLACK_S
        due = max(0, count - limits.PENDING_WORDS)
        for place, word in enumerate(tape.pending[due:], due + 1):
            is_late = place <= self.settled and (
                word.changed_s < latest_s or count - place >= preset.max_words
            )
            if is_late or word.changed_s <= overdue_s or word.changed_words <= overdue_words:
                due = place
        return due

    def is_settled(self, word: PendingWord) -> bool:
        is_old = word.changed_words <= self._settled_words or word.changed_s <= self._settled_s
        return word.final or is_old or word.source.stable is True

    def count_ready(self, pending: Sequence[PendingWord]) -> int:
        for at in range(self.due, len(pending)):
            word = pending[at]
            is_sure = word.choice.confident or not word.lexeme.is_read
            if not (is_sure and (at < self.settled or self.is_settled(word))):
                return at
        return len(pending)


class Policy:
    """Runs one language's encoder for any number of streams. It changes only their predictions."""

    def __init__(self, model: Model, language: str, settings: Settings) -> None:
        self.model, self.language, self.preset = model, language, rule_of(settings)
        self.predictor = Predictor(model, language, self.preset, settings.keep_marks)
        self._needed = [_needed(self.preset, silent=silent) for silent in (False, True)]
        self._needed_untimed = self._needed[False]
        if settings.preset in (None, "live") and settings.confidence is None:
            self._needed_untimed = _needed(replace(self.preset, confidence=UNTIMED_CONFIDENCE), silent=False)

    def is_needed(self, tape: Tape, waits: Waits) -> bool:
        """Whether running the model could change a commit, or spare the viewer a capital that comes late."""
        if waits.silence_level and (waits.silence_level != tape.silence_level or tape.stale):
            return True
        if not tape.stale:
            return False
        words, step = tape.read, self.preset.step_words
        new_words = tape.committed + len(tape.pending) - tape.encoded
        if waits.due or new_words >= step or sum([not word.prediction for word in words]) > step:
            return True
        is_pair = self.preset.max_wait_s < inf and new_words > 0 and len(words) > 1
        return is_pair and _may_part_sentences(words[-2].spoken, words[-1].spoken)

    def predict(self, tape: Tape, waits: Waits) -> Requests[None]:
        """Give every pending word a prediction."""
        tape.encoded, tape.silence_level = tape.received, waits.silence_level
        return self._encode(
            tape, tape.context, len(tape.read), WindowEnd(waits.silence_s, tape.silence_level > 0)
        )

    def predict_last(
        self, tape: Tape, count: int, end: WindowEnd, following: Sequence[SpokenWord]
    ) -> Requests[None]:
        """Give the first `count` words their last predictions. The model may read on into `following`."""
        context, count = tape.context, sum(word.lexeme.is_read for word in tape.pending[:count])
        if following or count < len(tape.read):
            context = Context(context.words[: context.first])
            context.replace(0, [*(word.spoken for word in tape.read[:count]), *following])
        if count:
            yield from self._encode(tape, context, count, end)

    def _encode(self, tape: Tape, context: Context, count: int, end: WindowEnd) -> Requests[None]:
        words, tape.stale = tape.read, False
        if self.language not in self.model.language_ids:
            for at in range(count):  # the last one waits, in case its mark comes as a token of its own
                words[at].prediction = Prediction(confident=end.silent or at + 1 < count)
            return
        context.read(self.model, end.silence_s)
        reading = yield from self.read(context, tape.sentence.sentence_words + LEAD_WORDS)
        needed = self._needed[True] if end.silent else self._needed[False]
        if not end.silent and words[-1].spoken.start is None and not are_timed(words):
            needed = self._needed_untimed
        self.take(tape, 0, self.predictor.judge(tape, range(count), reading, end, needed))

    def read(self, context: Context, before: int) -> Requests[Reading]:
        """Ask the encoder about the pending words, with so many committed words `before` them."""
        model, inputs, language = self.model, context.inputs, self.model.language_ids[self.language]
        runs = context.runs(model, before, min(before, LEAD_WORDS))
        if len(runs) == 1:
            return (yield ScoreRequest(model, [inputs.window(language, runs[0], context.first)]))
        reading = yield ScoreRequest(model, [inputs.window(language, run) for run in runs])
        scores = context.blend(runs, reading.scores)
        return Reading(scores, self.predictor.label_set.choose(scores))

    @staticmethod
    def take(tape: Tape, start: int, judgements: Sequence[Judgement]) -> None:
        """Keep the judgements of the words that the model reads, from `start` on."""
        for word, judgement in zip(tape.read[start:], judgements, strict=False):
            word.prediction, word.preview = judgement.prediction, judgement.preview
        del tape.previews[start if tape.read is tape.pending else 0 :]


def are_timed(words: Sequence[PendingWord]) -> bool:
    """Whether the recogniser gave any of the words a time, so that the model can hear their pauses."""
    return any(word.spoken.start is not None for word in words)


@lru_cache(maxsize=64)
def _needed(preset: Preset, *, silent: bool) -> Sequence[float]:
    """The certainty at which a word may be committed, by the number of words after it."""
    fewest, sure = preset.min_words, preset.confidence
    eased = (
        min(1.0, more / max(1, preset.max_words - fewest)) for more in range(preset.max_words + 2 - fewest)
    )
    return [sure if silent else 2.0] * fewest + [min(sure, sure + (0.5 - sure) * share) for share in eased]


def _may_part_sentences(word: SpokenWord, following: SpokenWord) -> bool:
    """Whether a pause or a change of speaker lies between two words."""
    if word.speaker != following.speaker:
        return True
    return (
        word.end is not None and following.start is not None and following.start - word.end >= SENTENCE_GAP_S
    )
