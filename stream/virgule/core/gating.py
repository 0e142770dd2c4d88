"""When the encoder runs, for a stream whose model has a gate.

The gate reads the pending words whenever they change. It decides a word if it is sure that the word has
no mark, or a comma, and is sure of its case. Any other word is *undecided*, and waits for the encoder:

    we expect growth   in asia but costs are     "growth" is undecided, and the rest are plain
              ^^^^^^   1  2    3   4     5       the encoder runs once, at the fifth word after it

That one run judges every pending word, so most undecided words get no run of their own. In English its window
is short, unless a sentence may have ended: the sentence's start tells a question from a statement. A likely
end does not wait so long either, since a caption cannot go out without it.

A word that the encoder has judged too, and is not sure of, is *doubted*. These few hold most of the errors,
so each waits until it is due, and is then judged with more words after it.

Words with no times get more care. With no pause to show where a sentence ends, the gate misses more ends, and
so does a short window. So the gate must be surer, and the encoder runs a word sooner, on its usual windows.

What the encoder has said of a word stands. If it was not sure, the gate may confirm it but not change it.
"""

from collections.abc import Sequence
from operator import attrgetter

from virgule.core.config import ScoreRequests, StreamConfig
from virgule.core.context import score_words, score_words_briefly
from virgule.core.prediction import WindowEnd, predict
from virgule.core.state import LastInference, StreamState
from virgule.core.words import PendingWord, Prediction, WordKind, are_timed, read_by_model
from virgule.features.gate import Gate, Outcome
from virgule.features.windows import WordInput
from virgule.text.labels import BASIC_LABELS
from virgule.text.languages import conventions

WAIT_WORDS = 5
"""The encoder runs when an undecided word has this many words after it, and its choice is then final."""
SENTENCE_END_WAIT_WORDS = 4
"""It runs after this many for a word that is likely to end a sentence."""
PHRASE_WORDS = 4
"""It runs at once when this many words arrive together."""

LIKELY_END = 0.8
"""The probability of a sentence end from which the encoder runs early."""
POSSIBLE_END = 0.5
"""The probability from which it runs at a silence, and its window reaches back to the sentence's start.

A word counts as that likely to end a sentence whenever the gate or the encoder has chosen so.
"""

UNTIMED_DOUBT = 0.35
"""The share of the gate's usual doubt that is allowed for words with no times."""

SHORT_WINDOW_LANGUAGES = frozenset({"en"})
"""Elsewhere a comma depends on more of its sentence: short windows cost Polish and French a point of F1."""
SHORT_WINDOW_DOUBT = 0.5
"""The share of the usual doubt that is allowed where windows are short, since a run costs so little there."""
WORDS_BEFORE_UNDECIDED = 6
LONGEST_REACH_WORDS = 26

_CHOICES = attrgetter("label", "case", "opener", "speaker_doubt")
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
        self._words = read_by_model(pending)
        self._places: Sequence[int] = range(len(pending))
        if len(self._words) < len(pending):
            self._places = [at for at, word in enumerate(pending) if word.kind is WordKind.WORD]
        self._encoded = self._count_encoded()
        self._new_words = [word.prediction for word in self._words].count(None)
        self._is_timed = are_timed(self._words)
        self._has_short_windows = self._is_timed and state.language in SHORT_WINDOW_LANGUAGES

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
        for at, (no_mark_odds, comma_odds, end_odds) in enumerate(scores[:, : Outcome.OTHER].tolist()):
            word, (standing, preview) = words[at], earlier[at]
            choice = word.prediction
            assert choice
            is_sure = (
                choice.confident
                and starts_sentence == assumed_start
                and self._is_sure(choice, no_mark_odds, comma_odds, starts_sentence)
            )
            assumed_start = starts_sentence = choice.label.capitalises
            if assumed_start and choice.label.ends_sentence:
                end_odds = max(end_odds, POSSIBLE_END)
            if standing and self._places[at] < self._encoded:
                is_sure = standing.confident or (is_sure and _agree(standing, choice))
                choice, word.preview, starts_sentence = standing, preview, standing.label.capitalises
                if self._places[at] + 1 < self._encoded:
                    # The encoder's own doubtful end earns a long window, but no second early run.
                    end_odds = POSSIBLE_END * choice.label.ends_sentence
            word.prediction = choice if choice.confident == is_sure else choice.with_confidence(is_sure)
            if not is_sure:
                undecided[at] = end_odds
        return undecided

    def _is_sure(
        self, choice: Prediction, no_mark_odds: float, comma_odds: float, starts_sentence: bool
    ) -> bool:
        """Whether the gate's choice is final. It sees too little to open a question or close a quote."""
        state = self._state
        if starts_sentence and conventions(state.language).inverted_marks:
            return False
        if choice.label == _NO_MARK:
            mark_odds = no_mark_odds
        elif choice.label == _COMMA and not state.sentence.unclosed:
            mark_odds = comma_odds
        else:
            return False
        (mark, case), share = self._gate.thresholds, self._allowed_doubt()
        return 1 - mark_odds <= share * (1 - mark) and 1 - choice.score / mark_odds <= share * (1 - case)

    def _allowed_doubt(self) -> float:
        """The share of the gate's usual doubt that these words are allowed."""
        if not self._is_timed:
            return UNTIMED_DOUBT
        return SHORT_WINDOW_DOUBT if self._has_short_windows else 1.0

    def _is_doubted(self, at: int) -> bool:
        """Whether the encoder has judged this undecided word with three words or more after it."""
        return self._places[at] + 3 < self._encoded

    def _needs_encoder(self, undecided: dict[int, float], due: int, settled: int) -> bool:
        """Whether an undecided word has waited long enough."""
        if not undecided or self._encoded == len(self._state.transcript.pending):
            return False
        oldest, newest = min(undecided), len(self._words) - 1
        if self._places[oldest] < due or self._silence_level > 1:
            return True
        if self._new_words >= PHRASE_WORDS and oldest < newest:
            return True  # a recogniser that sends whole phrases may send nothing more for seconds
        for at, end_odds in undecided.items():
            wait_words = WAIT_WORDS
            if self._places[at] < settled:
                if end_odds >= POSSIBLE_END and self._silence_level:
                    return True
                if end_odds >= LIKELY_END:
                    wait_words = SENTENCE_END_WAIT_WORDS
            if newest - at >= wait_words - (not self._is_timed) and not self._is_doubted(at):
                return True
        return False

    def _run_encoder(self, inputs: list[WordInput], undecided: dict[int, float]) -> ScoreRequests[None]:
        state, words = self._state, self._words
        earlier, sentence_words = [word.prediction for word in words], state.sentence.sentence_words
        first, model = len(state.context.words), self._model
        if self._has_short_windows:
            words_before = WORDS_BEFORE_UNDECIDED - min(undecided)
            if max(undecided.values()) >= POSSIBLE_END:
                words_before = max(words_before, min(sentence_words + 2, LONGEST_REACH_WORDS))
            scores = yield from score_words_briefly(inputs, first, words_before, model, state.language)
        else:
            scores = yield from score_words(inputs, first, sentence_words, model, state.language)
        predict(words, scores, self._end, state, self._config)
        for ahead, (word, standing) in enumerate(zip(reversed(words), reversed(earlier), strict=True)):
            _take_if(word, standing, has_context=ahead >= WAIT_WORDS)


def _take_if(word: PendingWord, earlier: Prediction | None, *, has_context: bool) -> None:
    """Make the encoder's choice final if it has context enough, or if the word was already decided so."""
    choice = word.prediction
    assert choice
    assert earlier
    if not choice.confident and (has_context or (earlier.confident and _agree(earlier, choice))):
        word.prediction = choice.with_confidence(True)


def _agree(first: Prediction, second: Prediction) -> bool:
    """Whether two predictions differ at most in how sure they are."""
    return _CHOICES(first) == _CHOICES(second)
