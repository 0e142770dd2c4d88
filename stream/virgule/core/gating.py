"""When the encoder runs, for a stream whose model has a gate.

The gate reads the pending words whenever they change. It decides a word if it is sure that the word has
no mark, or a comma, and is sure of its case. Any other word is *undecided*, and waits for the encoder:

    we expect growth   in asia but costs are rising     "growth" is undecided, and the rest are plain
              ^^^^^^   1  2    3   4     5              the encoder runs once, at the fifth word after it

That one run judges every pending word, so most undecided words get no run of their own. A likely sentence
end does not wait so long, since a caption cannot go out without it. Only its window reaches back to the start
of the sentence, which tells a question from a statement.

What the encoder has said of a word stands. If it was not sure, the gate may confirm it but not change it.
"""

from virgule.core.config import ScoreRequests, StreamConfig
from virgule.core.context import score_words_briefly
from virgule.core.prediction import WindowEnd, predict
from virgule.core.state import LastInference, StreamState
from virgule.core.words import PendingWord, Prediction, WordKind
from virgule.features.gate import Gate, Outcome
from virgule.features.windows import WordInput
from virgule.text.labels import BASIC_LABELS
from virgule.text.languages import conventions

WAIT_WORDS = 5
"""The encoder runs when an undecided word has this many words after it."""
SENTENCE_END_WAIT_WORDS = 2
"""It runs after this many for a word that is likely to end a sentence."""
DECIDING_WORDS = 3
"""With this many words after a word, the encoder's choice is taken however narrow it is."""

LIKELY_END = 0.4
"""The probability of a sentence end from which the encoder runs early, or at a silence."""
POSSIBLE_END = 0.25
"""The probability from which its window reaches back to the start of the sentence."""

WORDS_BEFORE_UNDECIDED = 4
LONGEST_REACH_WORDS = 24

_NO_MARK, _COMMA = BASIC_LABELS[: Outcome.SENTENCE_END]


class GatedInference:
    """The gate and the encoder applied to one moment of one stream."""

    def __init__(
        self, gate: Gate, state: StreamState, config: StreamConfig, silence_s: float, silence_level: int
    ) -> None:
        self._gate, self._state, self._config = gate, state, config
        self._model = config.model_for(state.language)
        self._end, self._silence_level = WindowEnd(silence_s, silence_level > 0, False), silence_level
        pending = state.transcript.pending
        self._places = [at for at, word in enumerate(pending) if word.kind is WordKind.WORD]
        self._words = [pending[at] for at in self._places]
        self._encoded = self._count_encoded()

    @staticmethod
    def is_needed(state: StreamState, due: int, silence_level: int) -> bool:
        """Whether anything has happened that the gate or the encoder should see."""
        transcript, last = state.transcript, state.last_inference
        return (
            transcript.stale
            or silence_level != last.silence_level
            or (due > 0 and last.received < transcript.received)
        )

    def run(self, due: int, settled: int) -> ScoreRequests[None]:
        """Predict every pending word, of which the first `due` are due and the first `settled` settled."""
        state, transcript = self._state, self._state.transcript
        inputs = state.context.inputs([word.spoken for word in self._words], self._end.silence_s, self._model)
        previews = [word.preview for word in self._words]
        undecided = self._run_gate(inputs)
        if any(self._needs_encoder(at, end_odds, due, settled) for at, end_odds in undecided.items()):
            for word, preview in zip(self._words, previews, strict=True):
                word.preview = preview  # the gate's has not been shown, so the encoder need not respect it
            yield from self._run_encoder(inputs, undecided)
            self._encoded = len(transcript.pending)
        transcript.note_inference()
        state.last_inference = LastInference(transcript.committed + self._encoded, self._silence_level)

    def _count_encoded(self) -> int:
        """How many of the pending words the encoder has read as they are now."""
        transcript, last = self._state.transcript, self._state.last_inference
        count = last.received - transcript.committed
        if transcript.stale or self._silence_level != last.silence_level:
            new = (at for at in self._places if transcript.pending[at].prediction is None)
            count = min(count, next(new, len(transcript.pending) - 1))
        return count

    def _run_gate(self, inputs: list[WordInput]) -> dict[int, float]:
        """Return each undecided word's place among the words, with its probability of ending a sentence."""
        state, words = self._state, self._words
        scores = self._gate.score(inputs, len(state.context.words), state.language)
        earlier = [(word.prediction, word.preview) for word in words]
        predict(words, scores, self._end, state, self._config)

        undecided = {}
        starts_sentence = assumed_start = state.sentence.starts_sentence
        for at, odds in enumerate(scores[:, : Outcome.OTHER].tolist()):
            word, (standing, preview) = words[at], earlier[at]
            choice = word.prediction
            assert choice
            is_sure = starts_sentence == assumed_start and self._is_sure(choice, odds, starts_sentence)
            assumed_start = choice.label.capitalises
            end_odds = 1.0 if choice.label.ends_sentence else odds[Outcome.SENTENCE_END]
            if standing and self._places[at] < self._encoded:
                is_sure = standing.confident or (is_sure and _agree(standing, choice))
                choice, word.preview = standing, preview
                if self._places[at] + 1 < self._encoded:
                    end_odds = POSSIBLE_END * choice.label.ends_sentence
            word.prediction = choice if choice.confident == is_sure else choice._replace(confident=is_sure)
            starts_sentence = choice.label.capitalises
            if not is_sure:
                undecided[at] = end_odds
        return undecided

    def _is_sure(self, choice: Prediction, odds: list[float], starts_sentence: bool) -> bool:
        """Whether the gate's choice is final. It sees too little to open a question or close a quote."""
        state = self._state
        if not choice.confident or (starts_sentence and conventions(state.language).inverted_marks):
            return False
        if choice.label == _NO_MARK:
            mark_odds = odds[Outcome.NO_MARK]
        elif choice.label == _COMMA and not state.sentence.unclosed:
            mark_odds = odds[Outcome.COMMA]
        else:
            return False
        thresholds = self._gate.thresholds
        return mark_odds >= thresholds.mark and choice.score >= mark_odds * thresholds.case

    def _needs_encoder(self, at: int, end_odds: float, due: int, settled: int) -> bool:
        """Whether the undecided word at this place has waited long enough."""
        if self._encoded == len(self._state.transcript.pending):
            return False
        place, ahead = self._places[at], len(self._words) - at - 1
        if place < due or ahead >= WAIT_WORDS or self._silence_level > 1:
            return True
        if end_odds < LIKELY_END or place >= settled:
            return False
        # A change of speaker counts only once it has lasted, so an earlier run would decide nothing.
        ends_turn = self._words[at].spoken.speaker != self._words[-1].spoken.speaker
        return self._silence_level > 0 or ahead >= (DECIDING_WORDS if ends_turn else SENTENCE_END_WAIT_WORDS)

    def _run_encoder(self, inputs: list[WordInput], undecided: dict[int, float]) -> ScoreRequests[None]:
        state, words = self._state, self._words
        words_before = WORDS_BEFORE_UNDECIDED - min(undecided)
        if max(undecided.values()) >= POSSIBLE_END:
            words_before = max(words_before, min(state.sentence.sentence_words + 2, LONGEST_REACH_WORDS))
        earlier = [word.prediction for word in words]
        scores = yield from score_words_briefly(
            inputs, len(state.context.words), words_before, self._model, state.language
        )
        predict(words, scores, self._end, state, self._config)
        for ahead, (word, standing) in enumerate(zip(reversed(words), reversed(earlier), strict=True)):
            _take_if(word, standing, has_context=ahead >= DECIDING_WORDS)


def _take_if(word: PendingWord, earlier: Prediction | None, *, has_context: bool) -> None:
    """Make the encoder's choice final if it has context enough, or if the word was already decided so."""
    choice = word.prediction
    assert choice
    assert earlier
    if not choice.confident and (has_context or (earlier.confident and _agree(earlier, choice))):
        word.prediction = choice._replace(confident=True)


def _agree(first: Prediction, second: Prediction) -> bool:
    return first._replace(score=second.score, confident=second.confident) == second
