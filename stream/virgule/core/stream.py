"""One stream's state machine.

A step is a generator. It yields the windows that it needs scored, is sent their scores, and returns its
updates, so that a driver can batch many streams' windows without the core knowing. Invariants:

- A word leaves `pending` only from the front, by being committed, or by the recogniser's own revision.
- What a step does depends on the state, the hypothesis and the scores alone. The model's last guesses
  are part of the state, so a restored stream goes on exactly as the saved one would have.
- A step that raises `InputError` has changed nothing.
"""

from collections.abc import Sequence
from itertools import dropwhile

from virgule import limits
from virgule.core.config import ScoreRequests, StreamConfig
from virgule.core.context import Context
from virgule.core.continuity import RESTART_FALL_S, fingerprint, last_word_time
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
    def __init__(self, state: StreamState, config: StreamConfig) -> None:
        self.state = state
        self.config = config

    @classmethod
    def open(cls, name: str, run: str, config: StreamConfig) -> "Stream":
        return cls(StreamState(name, run, config.settings.language, config.settings.language), config)

    @property
    def name(self) -> str:
        return self.state.stream

    @property
    def language(self) -> str:
        """The language of the latest words."""
        return self.state.language

    @property
    def offset(self) -> int:
        """The offset of the last hypothesis applied, or -1 if there has been none."""
        return self.state.offset

    @property
    def closed(self) -> bool:
        return self.state.closed

    @property
    def has_pending(self) -> bool:
        """Whether a flush would commit anything."""
        return bool(self.state.transcript.pending)

    @property
    def words_heard(self) -> int:
        return self.state.transcript.heard

    @property
    def progress(self) -> tuple[float, int]:
        """A value that changes whenever the audio clock moves or an update goes out."""
        return self.state.clock.time, self.state.seq

    def languages_for(self, hypothesis: Hypothesis | None) -> set[str]:
        """The languages whose models may be needed to apply `hypothesis` or, without one, to flush."""
        state = self.state
        if hypothesis is None or not hypothesis.words:
            return {state.language}
        language = primary_language(hypothesis.language) if hypothesis.language else state.next_language
        return {language, state.language} if self.words_heard else {language}

    def apply(self, hypothesis: Hypothesis, offset: int, *, skip_inference: bool = False) -> Step:
        """Apply the next hypothesis. It gives no update if it changes nothing.

        A `skip_inference` one is only taken in, and `catch_up` must follow the last of those.
        """
        state = self.state
        cause: Cause = "overload" if skip_inference else "input"
        language = primary_language(hypothesis.language) if hypothesis.language else state.next_language
        hearing = hear(hypothesis.words, language, hide_fillers=self.config.settings.style == "speech")
        digest = fingerprint([word.said for word in hearing.words]) if hypothesis.final else ""
        updates: list[Update] = []
        if not digest or digest != state.last_final or state.clock.is_new_session(hypothesis.origin):
            updates += yield from self._take_in(hypothesis, hearing, language, offset, cause)
            if hearing.words and hypothesis.final:
                state.last_final, state.final_until = digest, last_word_time(hypothesis) or 0.0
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
        return Release(self.state, self.config)

    def _take_in(
        self, hypothesis: Hypothesis, hearing: ParsedWords, language: str, offset: int, cause: Cause
    ) -> Step:
        """Revise the pending words. Any updates are for the words of an old clock or language."""
        state, words = self.state, hearing.words
        time = last_word_time(hypothesis) if hypothesis.time is None else hypothesis.time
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
        ahead = (
            [] if state.clock.is_new_session(hypothesis.origin) else upcoming[: self.config.preset.max_words]
        )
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
