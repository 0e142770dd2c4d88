"""The commit policy: when the model is worth running, and how many pending words may be committed.

A word is *settled* once the recogniser is unlikely to change it, and *due* once it has waited as long as the
preset allows. It is *ready* when it is due, or when it is settled and the model is confident about it. Words
are committed in order, so each count here is of words from the front.

Without a gate the encoder runs every few words, and at pauses. `gating` has the rule for a model with one.
"""

from bisect import bisect_right
from collections.abc import Sequence
from math import inf

from virgule import limits
from virgule.core.clock import LONGEST_TICK_S
from virgule.core.config import ScoreRequests, StreamConfig
from virgule.core.context import score_words
from virgule.core.gating import GatedInference
from virgule.core.prediction import WindowEnd, predict
from virgule.core.state import LastInference, StreamState
from virgule.core.words import PendingWord, Prediction, SpokenWord, WordKind, read_by_model
from virgule.features.timing import SILENCE_EDGES_S

SENTENCE_GAP_S = 0.25
"""After a pause this long a sentence may well have begun, and its capital should show at once."""

_SLACK_S = 1e-6


class CommitPolicy:
    """The policy applied to one moment of one stream. It changes only predictions and `last_inference`."""

    def __init__(self, state: StreamState, config: StreamConfig) -> None:
        self._state, self._config = state, config
        self._pending = pending = state.transcript.pending
        self._received = state.transcript.committed + len(pending)
        self._words = read_by_model(pending)
        self._is_live = config.preset.max_wait_s < inf
        # Recognisers report late, so silence counts from when the word arrived, not from its end.
        waited_s = state.clock.time - self._words[-1].changed_s if self._words and self._is_live else 0.0
        self.silence_s = waited_s if waited_s > 0 else 0.0
        """How long nothing has followed the last word."""
        settings = config.settings
        self._settled_by_words = self._received - settings.settle_words if settings.settle_words else inf
        self._settled_by_s = state.clock.time - settings.settle_s + _SLACK_S
        self.settled = 0
        for word in pending:
            if not self.is_settled(word):
                break
            self.settled += 1
        self.due = self._count_due() if pending else 0

    def is_settled(self, word: PendingWord) -> bool:
        return (
            word.final
            or word.changed_words <= self._settled_by_words
            or word.changed_s <= self._settled_by_s
            or word.source.stable is True
        )

    def count_ready(self) -> ScoreRequests[int]:
        """Run the model if that could change anything, and return how many words are ready."""
        silence_level = bisect_right(SILENCE_EDGES_S, self.silence_s + _SLACK_S)
        state = self._state
        if self._words and (gate := self._config.gate_for(state.language)):
            if GatedInference.is_needed(state, self.due, silence_level):
                inference = GatedInference(gate, state, self._config, self.silence_s, silence_level)
                yield from inference.run(self.due, self.settled)
        elif self._needs_inference(silence_level):
            yield from self._infer(self._words, self.silence_s, silent=silence_level > 0)
            state.last_inference = LastInference(self._received, silence_level)
        for at in range(self.due, len(self._pending)):
            word = self._pending[at]
            is_confident = (word.prediction and word.prediction.confident) or word.kind is not WordKind.WORD
            if not (is_confident and self.is_settled(word)):
                return at
        return len(self._pending)

    def quiet_until(self) -> float:
        """A time before which, once the ready words are out, the clock alone can change nothing."""
        pending, settings = self._pending, self._config.settings
        if self.due or self.silence_s >= SILENCE_EDGES_S[0] - _SLACK_S:
            return -inf
        until = self._words[-1].changed_s + SILENCE_EDGES_S[0] if self._words else inf
        longest_s = self._config.preset.max_wait_s - LONGEST_TICK_S
        for word in pending:
            wait_s = (
                longest_s if longest_s < settings.settle_s or self.is_settled(word) else settings.settle_s
            )
            if word.changed_s + wait_s < until:
                until = word.changed_s + wait_s
        return until - 2 * _SLACK_S

    def predict_for_flush(
        self, count: int, silence_s: float, *, must_end: bool, following: Sequence[SpokenWord]
    ) -> ScoreRequests[None]:
        """Give the first `count` words their last predictions. The model may read on into `following`."""
        if words := read_by_model(self._pending[:count]):
            yield from self._infer(words, silence_s, silent=True, must_end=must_end, following=following)
        self._state.last_inference = LastInference(self._state.transcript.committed + count)

    def _count_due(self) -> int:
        """How many words must be committed now. An overdue word takes those before it along."""
        preset, clock, count = self._config.preset, self._state.clock, len(self._pending)
        overdue_s, overdue_words = (
            clock.time - preset.max_wait_s + _SLACK_S,
            self._received - preset.max_words,
        )
        # The next hypothesis would come too late, so its likely step counts against the limit.
        latest_s = clock.time + clock.tick_s - preset.max_wait_s - _SLACK_S
        due = count - limits.PENDING_WORDS if count > limits.PENDING_WORDS else 0
        for at, word in enumerate(self._pending[due:], due):
            is_overdue = word.changed_s <= overdue_s or word.changed_words <= overdue_words
            if is_overdue or (
                at < self.settled and (word.changed_s < latest_s or count - at > preset.max_words)
            ):
                due = at + 1
        return due

    def _needs_inference(self, silence_level: int) -> bool:
        """Whether running the model could change a commit, or spare the viewer a capital that comes late."""
        last, is_stale = self._state.last_inference, self._state.transcript.stale
        if not self._words:
            return False
        if silence_level and (silence_level != last.silence_level or is_stale):
            return True
        if not is_stale:
            return False
        new_words, step = self._received - last.received, self._config.preset.step_words
        if self.due or new_words >= step or [word.prediction for word in self._words].count(None) > step:
            return True
        is_pair = self._is_live and new_words > 0 and len(self._words) > 1
        return is_pair and _may_part_sentences(self._words[-2].spoken, self._words[-1].spoken)

    def _infer(
        self,
        words: Sequence[PendingWord],
        silence_s: float,
        *,
        silent: bool,
        must_end: bool = False,
        following: Sequence[SpokenWord] = (),
    ) -> ScoreRequests[None]:
        """Run the model over `words`, and keep its predictions on them."""
        state, model = self._state, self._config.model_for(self._state.language)
        state.transcript.note_inference()
        if state.language not in model.language_ids:
            for word in words:  # the last one waits, in case its mark comes as a token of its own
                word.prediction = Prediction(confident=silent or word is not words[-1])
            return
        spoken = [*(word.spoken for word in words), *following]
        inputs = state.context.inputs(spoken, silence_s, model)
        scores = yield from score_words(
            inputs, len(state.context.words), state.sentence.sentence_words, model, state.language
        )
        predict(words, scores, WindowEnd(silence_s, silent, must_end), state, self._config)


def _may_part_sentences(word: SpokenWord, following: SpokenWord) -> bool:
    """Whether a pause or a change of speaker lies between two words."""
    if word.speaker != following.speaker:
        return True
    return (
        word.end is not None and following.start is not None and following.start - word.end >= SENTENCE_GAP_S
    )
