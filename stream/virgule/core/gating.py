"""When the encoder runs, for a stream whose model has a gate.

The gate reads the pending words whenever they change. It decides a word if it is sure that the word has
no mark, or a comma, and is sure of its case. Any other word is *undecided*, and waits for the encoder:

    we expect growth   in asia but costs are up too     "growth" is undecided, and the rest are plain
              ^^^^^^   1  2    3   4     5   6          the encoder runs once, at the sixth word after it

That one run judges every pending word, so most undecided words get no run of their own. A likely sentence
end does not wait so long, since a caption cannot go out without it. Only its window reaches back to the start
of the sentence, which tells a question from a statement.

Words with no times get more care. With no pause to show where a sentence ends, the gate misses more ends, and
so does a short window. So the gate must be surer, and the encoder runs a word sooner, on its usual windows.

What the encoder has said of a word stands. If it was not sure, the gate may confirm it but not change it.
"""

from virgule.core.config import ScoreRequests, StreamConfig
from virgule.core.context import score_words, score_words_briefly
from virgule.core.prediction import WindowEnd, predict
from virgule.core.state import LastInference, StreamState
from virgule.core.words import PendingWord, Prediction, WordKind
from virgule.features.gate import Gate, Outcome
from virgule.features.windows import WordInput
from virgule.text.labels import BASIC_LABELS
from virgule.text.languages import conventions

WAIT_WORDS = 6
"""The encoder runs when an undecided word has this many words after it."""
CROWD_WORDS = 4
"""It runs a word sooner if this many are undecided, or text that is full of marks would always be late."""
SENTENCE_END_WAIT_WORDS = 3
"""It runs after this many for a word that is likely to end a sentence."""
DECIDING_WORDS = 4
"""With this many words after a word, the encoder's choice is taken however narrow it is."""

LIKELY_END = 0.5
"""The probability of a sentence end from which the encoder runs early, or at a silence."""
POSSIBLE_END = 0.4
"""The probability from which its window reaches back to the start of the sentence."""

UNTIMED_DOUBT = 0.2
"""The share of the gate's usual doubt about a mark that is allowed for words with no times."""

WORDS_BEFORE_UNDECIDED = 3
LONGEST_REACH_WORDS = 16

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
        self._new_words = sum(word.prediction is None for word in self._words)
        self._is_timed = any(word.spoken.start is not None for word in self._words)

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
        if self._needs_encoder(undecided, due, settled):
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
                    # The encoder's own doubtful end earns a long window, but no second early run.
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
        allowed_doubt = (1 - thresholds.mark) * (1 if self._is_timed else UNTIMED_DOUBT)
        return 1 - mark_odds <= allowed_doubt and choice.score >= mark_odds * thresholds.case

    def _needs_encoder(self, undecided: dict[int, float], due: int, settled: int) -> bool:
        """Whether an undecided word has waited long enough."""
        if not undecided or self._encoded == len(self._state.transcript.pending):
            return False
        oldest, newest = min(undecided), len(self._words) - 1
        wait_words = WAIT_WORDS - (len(undecided) >= CROWD_WORDS) - (not self._is_timed)
        if self._places[oldest] < due or newest - oldest >= wait_words or self._silence_level > 1:
            return True
        if self._new_words >= DECIDING_WORDS and oldest < newest:
            return True  # a recogniser that sends whole phrases may send nothing more for seconds
        return any(
            self._silence_level > 0 or newest - at >= SENTENCE_END_WAIT_WORDS
            for at, end_odds in undecided.items()
            if end_odds >= LIKELY_END and self._places[at] < settled
        )

    def _run_encoder(self, inputs: list[WordInput], undecided: dict[int, float]) -> ScoreRequests[None]:
        state, words = self._state, self._words
        earlier, sentence_words = [word.prediction for word in words], state.sentence.sentence_words
        first, model = len(state.context.words), self._model
        if self._is_timed:
            words_before = WORDS_BEFORE_UNDECIDED - min(undecided)
            if max(undecided.values()) >= POSSIBLE_END:
                words_before = max(words_before, min(sentence_words + 2, LONGEST_REACH_WORDS))
            scores = yield from score_words_briefly(inputs, first, words_before, model, state.language)
        else:
            scores = yield from score_words(inputs, first, sentence_words, model, state.language)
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
