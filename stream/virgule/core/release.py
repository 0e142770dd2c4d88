"""Letting words out: asking the model about the pending words, and committing those whose turn has come."""

from collections.abc import Sequence

from virgule.core.commit_policy import LastInference, Timing
from virgule.core.config import ScoreRequests, StreamConfig
from virgule.core.prediction import Moment, predict
from virgule.core.reporting import report
from virgule.core.state import StreamState
from virgule.core.typesetting import SIGHT_WORDS, Typesetter
from virgule.core.words import UNJUDGED, Kind, PendingWord, Prediction, SpokenWord
from virgule.messages import Cause, RestoredWord, Update
from virgule.text.labels import Label


class Release:
    def __init__(self, state: StreamState, setup: StreamConfig) -> None:
        self._state = state
        self._setup = setup

    def what_is_ready(self) -> ScoreRequests[list[RestoredWord]]:
        """Commit from the front while words are due, or settled and sure."""
        state = self._state
        timing = Timing(state.transcript, state.clock, self._setup)
        due = timing.due()
        if timing.is_worth_a_look(state.look, due):
            yield from self._look(timing.words, timing.silence_s, silent=timing.silence > 0)
            state.look = LastInference(state.transcript.heard, timing.silence)

        pending, committed = state.transcript.pending, list[RestoredWord]()
        typesetter = Typesetter(state.pen, self._setup, state.language)
        for at, word in enumerate(pending):
            if at >= due and not (_is_sure(word) and timing.is_settled(word)):
                break
            ahead = pending[at + 1 : at + 1 + SIGHT_WORDS]
            can_stay_open = typesetter.is_enclosing() and _has_next_word(ahead, timing)
            waits = (typesetter.is_enclosing() and not can_stay_open) or typesetter.awaits_phrase(word, ahead)
            if at >= due and (waits or typesetter.awaits_pause(word, ahead)) and word.kind is Kind.WORD:
                break
            guess, silence_s = word.guess or UNJUDGED, timing.silence_s
            committed.append(
                typesetter.write(word, guess, ahead, must_close=not can_stay_open, silence_s=silence_s)
            )
        self._take(len(committed))
        return committed

    def everything(
        self, silence_s: float, *, must_end: bool = False, following: Sequence[SpokenWord] = ()
    ) -> ScoreRequests[list[RestoredWord]]:
        """Commit every pending word. The model may read on into `following`, which stay where they are."""
        state = self._state
        pending = state.transcript.pending
        if words := [word for word in pending if word.kind is Kind.WORD]:
            yield from self._look(words, silence_s, silent=True, must_end=must_end, following=following)
        typesetter, committed = Typesetter(state.pen, self._setup, state.language), []
        for at, word in enumerate(pending):
            ahead = pending[at + 1 : at + 1 + SIGHT_WORDS]
            is_last = not any(other.kind is Kind.WORD for other in ahead)
            guess = word.guess or UNJUDGED
            if must_end and word.kind is Kind.FILLER and all(other.kind is Kind.TAG for other in ahead):
                guess = Prediction(Label("."))
            committed.append(typesetter.write(word, guess, ahead, must_close=is_last))
        self._take(len(committed))
        state.look = LastInference(state.transcript.heard)
        return committed

    def _look(
        self,
        words: Sequence[PendingWord],
        silence_s: float,
        *,
        silent: bool,
        must_end: bool = False,
        following: Sequence[SpokenWord] = (),
    ) -> ScoreRequests[None]:
        """Run the model over the pending words, and keep its guesses."""
        state, model = self._state, self._setup.model_for(self._state.language)
        state.transcript.stale = False
        if state.language not in model.language_ids:
            for word in words:  # the last one waits, in case its mark comes as a token of its own
                word.guess = Prediction(sure=silent or word is not words[-1])
            return
        said = [*(word.said for word in words), *following]
        scores = yield from state.context.score(
            said, silence_s, state.pen.sentence_words, model, state.language
        )
        predict(
            words, scores, Moment(state.pen.starts_sentence, silent, must_end), self._setup, state.language
        )

    def _take(self, count: int) -> None:
        if not count:
            return
        state = self._state
        taken = state.transcript.pending[:count]
        state.context.remember([word.said for word in taken if word.kind is Kind.WORD])
        if times := [time for word in taken for time in (word.said.start, word.said.end) if time is not None]:
            state.clock.cover(min(times), max(times))
        state.transcript.take(count)

    def report(self, committed: Sequence[RestoredWord], cause: Cause) -> list[Update]:
        state = self._state
        shown = state.preview.of(state.transcript.pending, state.pen, self._setup, state.language)
        return report(state, committed, shown, cause, self._setup.name_for(state.language))


def _is_sure(word: PendingWord) -> bool:
    return word.kind is not Kind.WORD or (word.guess is not None and word.guess.sure)


def _has_next_word(ahead: Sequence[PendingWord], timing: Timing) -> bool:
    """Whether a settled word follows, which could carry a closing quote."""
    return next((timing.is_settled(word) for word in ahead if word.kind is Kind.WORD), False)
