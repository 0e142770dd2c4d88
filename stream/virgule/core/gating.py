"""When the encoder runs, for a stream whose model has a gate.

The gate reads the newest words whenever they change. It decides a word if it is sure that the word has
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

from msgspec import structs

from virgule.core.choices import Reading, Requests
from virgule.core.model import GateRequest, Model, ScoreRequest
from virgule.core.policy import Policy, Waits, are_timed
from virgule.core.prediction import Judgement, WindowEnd
from virgule.core.tape import Tape
from virgule.core.words import Prediction
from virgule.features.gate import WORDS_AFTER
from virgule.settings import Settings
from virgule.text.languages import conventions

WAIT_WORDS = 5
SENTENCE_END_WAIT_WORDS = 4
PHRASE_WORDS = 4
LIKELY_END = 0.8
POSSIBLE_END = 0.5
UNTIMED_DOUBT = 0.35
SHORT_WINDOW_LANGUAGES = frozenset({"en"})
SHORT_WINDOW_DOUBT = 0.5
WORDS_BEFORE_UNDECIDED = 6
LONGEST_REACH_WORDS = 26


class GatedPolicy(Policy):
    def __init__(self, model: Model, language: str, settings: Settings) -> None:
        super().__init__(model, language, settings)
        assert model.gate
        self._thresholds = model.gate.thresholds
        self._has_openers = conventions(language).inverted_marks

    def is_needed(self, tape: Tape, waits: Waits) -> bool:
        is_behind = waits.due > 0 and tape.encoded < tape.received
        return tape.stale or is_behind or waits.silence_level != tape.silence_level

    def predict(self, tape: Tape, waits: Waits) -> Requests[None]:
        words, context, end = tape.read, tape.context, WindowEnd(waits.silence_s, waits.silence_level > 0)
        count = len(words)
        has_changed = tape.stale or waits.silence_level != tape.silence_level
        tape.stale, tape.silence_level = False, waits.silence_level
        new = next((at for at, word in enumerate(words) if not word.prediction), count)
        is_timed = words[-1].spoken.start is not None or are_timed(words)
        is_short = is_timed and self.language in SHORT_WINDOW_LANGUAGES
        start, judgements = count, []
        context.read(self.model, end.silence_s)
        if has_changed:
            if new == count and (last := words[-1].prediction):
                words[-1].prediction = structs.replace(last, confident=False, lookahead=None)
            start = max(0, min(new, count - 1) - WORDS_AFTER)
            while (earlier := words[start].prediction) and earlier.confident:
                start += 1
            reading = yield GateRequest(self.model, context.gate_window(start, self.language))
            judgements = self.predictor.judge(
                tape, range(start, count), reading, end, self._needed[end.silent]
            )
            share = UNTIMED_DOUBT if not is_timed else SHORT_WINDOW_DOUBT if is_short else 1.0
            self._limit(tape, start, judgements, reading, share)
            tape.encoded = min(tape.encoded, tape.received - 1)
        predictions = [word.prediction for word in words[:start]] + [own.prediction for own in judgements]
        undecided = [(at, own) for at, own in enumerate(predictions) if own and not own.confident]
        if not undecided or not self._needs_encoder(tape, waits, undecided, count - new):
            self.take(tape, start, judgements)
            return
        sentence_words, window = tape.sentence.sentence_words, None
        if is_short:
            before = WORDS_BEFORE_UNDECIDED - undecided[0][0]
            if max(_end_chance(own) for _, own in undecided) >= POSSIBLE_END:
                before = max(before, min(sentence_words + 2, LONGEST_REACH_WORDS))
            window = context.window_after(self.model, self.language, max(3, before), 0, 3)
        reading = (
            (yield ScoreRequest(self.model, [window]))
            if window
            else (yield from self.read(context, sentence_words))
        )
        judgements = self.predictor.judge(tape, range(count), reading, end, self._needed[end.silent])
        for judgement, earlier in zip(judgements, predictions, strict=True):
            choice = judgement.prediction
            assert earlier
            assert choice.lookahead is not None
            if not choice.confident and (
                choice.lookahead >= WAIT_WORDS or (earlier.confident and _agree(earlier, choice))
            ):
                judgement.prediction = structs.replace(choice, confident=True)
        self.take(tape, 0, judgements)
        tape.encoded = tape.received

    def _limit(
        self, tape: Tape, start: int, judgements: list[Judgement], reading: Reading, share: float
    ) -> None:
        words, sentence = tape.read, tape.sentence
        earlier = words[start - 1].prediction if start else None
        starts = assumed = earlier.label.capitalises if earlier else sentence.starts_sentence
        mark_doubt, case_doubt = share * (1 - self._thresholds.mark), share * (1 - self._thresholds.case)
        for word, judgement, row in zip(words[start:], judgements, reading.choices, strict=True):
            choice, standing = judgement.prediction, word.prediction
            after = choice.label.after
            is_sure = (
                choice.confident
                and starts == assumed
                and not (starts and self._has_openers)
                and (not after or (after == "," and not sentence.unclosed))
                and choice.label is row.label
                and 1 - row.label_chance <= mark_doubt
                and 1 - choice.score / row.label_chance <= case_doubt
            )
            assumed = starts = after == "."
            if standing and standing.lookahead is not None:
                is_sure = standing.confident or (is_sure and _agree(standing, choice))
                if not standing.lookahead:
                    standing = structs.replace(standing, end_chance=choice.end_chance)
                choice, judgement.preview, starts = standing, word.preview, standing.label.capitalises
            judgement.prediction = (
                choice if choice.confident == is_sure else structs.replace(choice, confident=is_sure)
            )

    def _needs_encoder(
        self, tape: Tape, waits: Waits, undecided: list[tuple[int, Prediction]], new_words: int
    ) -> bool:
        """Whether an undecided word has waited long enough."""
        if tape.encoded == tape.received:
            return False
        words, pending = tape.read, tape.pending
        oldest, newest = undecided[0][0], len(words) - 1
        if words[oldest] in pending[: waits.due] or waits.silence_level > 1:
            return True
        if new_words >= PHRASE_WORDS and oldest < newest:
            return True  # a recogniser that sends whole phrases may send nothing more for seconds
        is_untimed = words[-1].spoken.start is None and not are_timed(words)
        for at, own in undecided:
            wait_words, end_chance = WAIT_WORDS, _end_chance(own)
            if end_chance >= POSSIBLE_END and waits.is_settled(words[at]):
                if waits.silence_level:
                    return True
                if end_chance >= LIKELY_END:
                    wait_words = SENTENCE_END_WAIT_WORDS
            if newest - at >= wait_words - is_untimed and (own.lookahead or 0) < 3:
                return True
        return False


def _end_chance(own: Prediction) -> float:
    ends = POSSIBLE_END * (own.label.after != "" and own.label.ends_sentence)
    return ends if own.lookahead else max(ends, own.end_chance)


def _agree(first: Prediction, second: Prediction) -> bool:
    """Whether two predictions differ at most in how sure they are."""
    same_marks = first.label == second.label and first.opener == second.opener
    return same_marks and first.case == second.case and first.speaker_doubt == second.speaker_doubt
