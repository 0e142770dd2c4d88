"""The commit policy: when the model is worth running, and how many pending words may be committed.

A word is *settled* once the recogniser is unlikely to change it, and *due* once it has waited as long as the
preset allows. It is *ready* when it is due, or when it is settled and the model is confident about it. Words
are committed in order, so each count here is of words from the front.

Without a gate the encoder runs every few words, and at pauses. `gating` has the rule for a model with one.
"""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise

from virgule import limits
from virgule.core.config import ScoreRequests, StreamConfig
from virgule.core.context import score_words
from virgule.core.gating import GatedInference
from virgule.core.prediction import WindowEnd, predict
from virgule.core.state import LastInference, StreamState
from virgule.core.words import PendingWord, Prediction, SpokenWord, WordKind
from virgule.features.timing import SILENCE_EDGES_S

SENTENCE_GAP_S = 0.25
"""After a pause this long a sentence may well have begun, and its capital should show at once."""

_SLACK_S = 1e-6


class CommitPolicy:
    """The policy applied to one moment of one stream. It changes only predictions and `last_inference`."""

    def __init__(self, state: StreamState, config: StreamConfig) -> None:
        self._state, self._config = state, config
        self._pending, self._received = state.transcript.pending, state.transcript.received
        self._words = [word for word in self._pending if word.kind is WordKind.WORD]
        self._is_live = config.preset.max_wait_s < float("inf")
        # Recognisers report late, so silence counts from when the word arrived, not from its end.
        has_waited = self._words and self._is_live
        self.silence_s = max(0.0, state.clock.time - self._words[-1].changed_s) if has_waited else 0.0
        """How long nothing has followed the last word."""
        self.settled = next(
            (at for at, word in enumerate(self._pending) if not self.is_settled(word)), len(self._pending)
        )
        self.due = self._count_due()

    def is_settled(self, word: PendingWord) -> bool:
        settings = self._config.settings
        return (
            word.final
            or word.source.stable is True
            or self._received - word.changed_words >= max(1, settings.settle_words)
            or self._state.clock.time - word.changed_s >= settings.settle_s - _SLACK_S
            or not settings.settle_words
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
        for at, word in enumerate(self._pending[self.due :], self.due):
            is_confident = word.kind is not WordKind.WORD or (word.prediction and word.prediction.confident)
            if not (is_confident and self.is_settled(word)):
                return at
        return len(self._pending)

    def predict_for_flush(
        self, count: int, silence_s: float, *, must_end: bool, following: Sequence[SpokenWord]
    ) -> ScoreRequests[None]:
        """Give the first `count` words their last predictions. The model may read on into `following`."""
        if words := [word for word in self._pending[:count] if word.kind is WordKind.WORD]:
            yield from self._infer(words, silence_s, silent=True, must_end=must_end, following=following)
        self._state.last_inference = LastInference(self._state.transcript.committed + count)

    def _count_due(self) -> int:
        """How many words must be committed now. An overdue word takes those before it along."""
        preset, clock, count = self._config.preset, self._state.clock, len(self._pending)
        # The next hypothesis would come too late, so its likely step counts against the limit.
        latest_s = clock.time + clock.tick_s - preset.max_wait_s - _SLACK_S
        longest_s = preset.max_wait_s - _SLACK_S
        due = max(0, count - limits.PENDING_WORDS)
        for at, word in enumerate(self._pending):
            waited_s, waited_words = clock.time - word.changed_s, self._received - word.changed_words
            is_overdue = waited_s >= longest_s or waited_words >= preset.max_words
            is_at_the_limit = word.changed_s < latest_s or count - at > preset.max_words
            if is_overdue or (is_at_the_limit and at < self.settled):
                due = max(due, at + 1)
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
        unseen = sum(word.prediction is None for word in self._words)
        new_words, step = self._received - last.received, self._config.preset.step_words
        if self.due or unseen > step or new_words >= step:
            return True
        return self._is_live and new_words > 0 and any(map(_may_part_sentences, pairwise(self._words[-2:])))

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


def _may_part_sentences(pair: tuple[PendingWord, PendingWord]) -> bool:
    """Whether a pause or a change of speaker lies between two words."""
    word, following = pair[0].spoken, pair[1].spoken
    if word.speaker != following.speaker:
        return True
    return (
        word.end is not None and following.start is not None and following.start - word.end >= SENTENCE_GAP_S
    )
