"""One stream's state machine.

A step is a generator. It yields the windows that it needs scored, is sent their scores, and returns its
updates, so that a driver can batch many streams' windows without the core knowing. Invariants:

- A word leaves `pending` only from the front, by being committed, or by the recogniser's own revision.
- What a step does depends on the state, the hypothesis and the scores alone. The model's last guesses
  are part of the state, so a restored stream goes on exactly as the saved one would have.
- A step that raises `InputError` has changed nothing.
"""

import hashlib
from collections.abc import Sequence
from itertools import dropwhile

from virgule import limits
from virgule.core.clock import RESTART_FALL_S
from virgule.core.config import ScoreRequests, StreamConfig
from virgule.core.context import Context
from virgule.core.release import Release
from virgule.core.revisions import Boundary, CommittedPrefix, middle
from virgule.core.state import StreamState
from virgule.core.typesetting import SentenceState
from virgule.core.words import Kind, ParsedWords, PendingWord, SpokenWord, attach, hear
from virgule.errors import InputError
from virgule.features.timing import SILENCE_EDGES_S
from virgule.messages import Cause, Hypothesis, Update
from virgule.text.languages import primary_language

Step = ScoreRequests[list[Update]]

_LONG_SILENCE_S = SILENCE_EDGES_S[-1]


class Stream:
    def __init__(self, state: StreamState, setup: StreamConfig) -> None:
        self.state = state
        self.setup = setup

    @classmethod
    def open(cls, name: str, run: str, setup: StreamConfig) -> "Stream":
        return cls(StreamState(name, run, setup.settings.language, setup.settings.language), setup)

    def apply(self, hypothesis: Hypothesis, offset: int, *, skip_inference: bool = False) -> Step:
        """Apply the next hypothesis. It gives no update if it changes nothing.

        A `skip_inference` one is only taken in, and `catch_up` must follow the last of those.
        """
        state = self.state
        cause: Cause = "overload" if skip_inference else "input"
        language = primary_language(hypothesis.language) if hypothesis.language else state.next_language
        hearing = hear(hypothesis.words, language, hide_fillers=self.setup.settings.style == "speech")
        digest = _digest(hearing.words) if hypothesis.final else ""
        updates: list[Update] = []
        if not digest or digest != state.last_final or state.clock.is_new_session(hypothesis.origin):
            updates += yield from self._take_in(hypothesis, hearing, language, offset, cause)
            if hearing.words and hypothesis.final:
                state.last_final, state.final_until = digest, _last_time(hypothesis) or 0.0
        state.offset, state.next_language = offset, language

        if hypothesis.break_ or hypothesis.close:
            updates += (yield from self.catch_up()) if skip_inference else []
            updates += yield from self.flush("close" if hypothesis.close else "break")
        elif not skip_inference:
            updates += self._release.report((yield from self._release.what_is_ready()), cause)
        return updates

    def catch_up(self) -> Step:
        """Take one long step in place of those that hurried hypotheses skipped."""
        return self._release.report((yield from self._release.what_is_ready()), "overload")

    def flush(self, cause: Cause) -> Step:
        """Commit everything. After `idle` the stream goes on where it was; `close` and `expired` end it."""
        state = self.state
        ends_sentence = cause != "idle"
        committed = yield from self._release.everything(_LONG_SILENCE_S, must_end=ends_sentence)
        state.closed = cause in ("close", "expired")
        if ends_sentence:
            state.context, state.pen, state.transcript.taken.doubtful = Context(), SentenceState(), True
        return self._release.report(committed, cause)

    @property
    def _release(self) -> Release:
        return Release(self.state, self.setup)

    def _take_in(
        self, hypothesis: Hypothesis, hearing: ParsedWords, language: str, offset: int, cause: Cause
    ) -> Step:
        """Revise the pending words. Any updates are for the words of an old clock or language."""
        state, words = self.state, hearing.words
        time = _last_time(hypothesis) if hypothesis.time is None else hypothesis.time
        restarts = self._restarts(hypothesis, time)
        switches = bool(words) and language != state.language
        cut = Boundary(0) if restarts else state.transcript.cut(words)
        if (new_words := len(words) - cut.at) > limits.NEW_WORDS:
            raise InputError(f"{new_words} new words in one hypothesis; the limit is {limits.NEW_WORDS}")

        state.offset = offset
        updates: list[Update] = []
        if restarts:
            updates += yield from self._restart(hypothesis, time or 0.0, [] if switches else words, cause)
        if switches:
            updates += yield from self._switch_language(language, cause)
        if hypothesis.origin:
            state.clock.anchor(hypothesis.origin)
        if time is not None:
            state.clock.advance(time)

        self._attach_marks(hearing.stray_marks)
        # An empty final withdraws the partial, unless it only carries a mark or ends the programme.
        withdraws = hypothesis.final and not (hypothesis.words or hypothesis.break_ or hypothesis.close)
        if words or withdraws:
            self._revise(words, None if restarts or switches else cut, final=hypothesis.final)
        return updates

    def _restarts(self, hypothesis: Hypothesis, time: float | None) -> bool:
        state = self.state
        if state.clock.is_new_session(hypothesis.origin):
            return True
        if time is None or time >= state.clock.time - RESTART_FALL_S:
            return False
        if hypothesis.time is not None:
            return True
        # With no time of its own, a partial that shrinks, or a final that comes after heartbeats, only
        # seems to fall. It has really fallen if it is behind the words that it should follow.
        segment = [*state.transcript.taken.tail[:1], *(word.said for word in state.transcript.partial[:1])]
        floor = segment[0].start if segment and not state.transcript.taken.doubtful else None
        return time < (state.final_until if floor is None else floor) - RESTART_FALL_S

    def _restart(
        self, hypothesis: Hypothesis, time: float, upcoming: Sequence[PendingWord], cause: Cause
    ) -> Step:
        """Commit the old clock's words. Its recogniser is gone, but the sentence may go on in the new one."""
        state, transcript = self.state, self.state.transcript
        # Some recognisers time only their finals, so a restart shows late, with the new partial already here.
        carried = transcript.partial if (goes_on := transcript.is_restated_with_times(upcoming)) else []
        del transcript.pending[len(transcript.pending) - len(carried) :]
        # A new session may begin by repeating the old one's last words, which is no look-ahead.
        ahead = [] if state.clock.is_new_session(hypothesis.origin) else upcoming[: self.setup.rule.max_words]
        following = [
            SpokenWord(word.said.spoken, None, None, None) for word in ahead if word.kind is Kind.WORD
        ]
        committed = yield from self._release.everything(0.0, following=following)
        transcript.pending += carried
        updates = self._release.report(committed, cause)

        state.clock.restart(time, hypothesis.origin)
        state.context.lose_the_clock()
        transcript.taken, state.final_until = transcript.taken if goes_on else CommittedPrefix(), 0.0
        for word in carried:
            word.changed_s = time
        return updates

    def _switch_language(self, language: str, cause: Cause) -> Step:
        """Commit the old language's final words. Its partial is replaced by the hypothesis that follows."""
        state, transcript = self.state, self.state.transcript
        transcript.pending = transcript.outliving(keep_a_word=bool(state.pen.unclosed))
        committed = yield from self._release.everything(_LONG_SILENCE_S)
        updates = self._release.report(committed, cause) if committed else []
        state.language, state.context = language, Context()
        state.pen = SentenceState(starts_sentence=state.pen.starts_sentence)
        return updates

    def _attach_marks(self, marks: str) -> None:
        finals = [word for word in self.state.transcript.pending if word.final] if marks else []
        if finals and not finals[-1].token.after:
            attach(finals[-1], marks, self.state.language)

    def _revise(self, words: list[PendingWord], cut: Boundary | None, *, final: bool) -> None:
        state, clock = self.state, self.state.clock
        if (until := clock.overlap_until) is not None:
            words = list(dropwhile(lambda word: (it := middle(word.said)) is not None and it < until, words))
            cut = None
            if words and final:
                clock.overlap_until = None
        cut = state.transcript.cut(words) if cut is None else cut
        state.transcript.revise(words, cut, clock.time, final=final, keep_a_word=bool(state.pen.unclosed))


def _last_time(hypothesis: Hypothesis) -> float | None:
    times = (time for word in reversed(hypothesis.words) for time in (word.end, word.start))
    return next((time for time in times if time is not None), None)


def _digest(words: Sequence[PendingWord]) -> str:
    """Empty for words with no times at all: `no`, `no` is then two words, not one sent twice."""
    if all(word.said.start is None and word.said.end is None for word in words):
        return ""
    times = [[None if it is None else float(it) for it in (word.said.start, word.said.end)] for word in words]
    return hashlib.blake2b(
        repr(([word.said.spoken for word in words], times)).encode(), digest_size=12
    ).hexdigest()
