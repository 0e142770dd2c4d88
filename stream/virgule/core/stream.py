"""One stream's state machine. Every change of a stream's state starts in this module.

A step is a generator. It yields the windows that it needs scored, is sent their scores, and returns its
updates, so that a driver can batch many streams' windows without the core knowing. It goes in this order:

1. A heartbeat only moves the clock, and a final that repeats the last one is dropped (`continuity`).
2. If the recogniser's clock has restarted, or the language has changed, the old words are committed.
3. The hypothesis replaces the pending words of the last partial (`transcript`, `revisions`).
4. The model runs if need be, and some words at the front become ready (`commit_policy`).
5. Those are written out and committed, and the rest are previewed (`typesetting`). A house style gives both
   their display text, and keeps back any that may become part of a span (`virgule.display`).
6. What has changed goes out as updates (`reporting`).

Each of those modules changes only its own part of the state, when this one calls it. These always hold:

- A word leaves `pending` only from the front, by being committed, or by the recogniser's own revision.
- What a step does depends on the state, the hypothesis and the scores alone. The model's last predictions
  are part of the state, so a restored stream goes on exactly as the saved one would have.
- A step that raises `InputError` has changed nothing.
"""

from collections.abc import Sequence
from itertools import dropwhile

from virgule import limits
from virgule.core.commit_policy import CommitPolicy
from virgule.core.config import ScoreRequests, StreamConfig
from virgule.core.context import Context
from virgule.core.continuity import fingerprint, has_restarted, last_word_time, time_of
from virgule.core.reporting import build_updates, looks_the_same
from virgule.core.revisions import Boundary
from virgule.core.sentence_ends import LONG_SILENCE_S
from virgule.core.state import LastInference, StreamState
from virgule.core.typesetting import Preview, SentenceState, Typeset, Typesetter
from virgule.core.words import (
    NO_WORDS,
    ParsedWords,
    Parser,
    PendingWord,
    SpokenWord,
    WordKind,
    midpoint,
    read_by_model,
)
from virgule.display.passage import Readiness
from virgule.display.rendering import RECENT_WORDS, renderer_for
from virgule.display.style import HouseStyle
from virgule.errors import InputError
from virgule.messages import Cause, Hypothesis, RestoredWord, Update, Word
from virgule.text.languages import primary_language

Step = ScoreRequests[list[Update]]

_NEVER: tuple[StreamConfig | None, float] = (None, 0.0)


class Stream:
    """One recogniser's hypotheses on their way to becoming updates. `config` may change between steps."""

    def __init__(self, state: StreamState, config: StreamConfig) -> None:
        self.state = state
        self.config = config
        self._parser, self._preview = Parser(), Preview()
        self._quiet = _NEVER
        """A config, and the time until which a heartbeat can change nothing under it."""
        self._last_shown: tuple[object, list[RestoredWord]] = (None, [])
        """What the house style was last given, if it had nothing to commit, and what it made of that."""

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
        """How many words are committed or pending."""
        return self.state.transcript.received

    @property
    def progress(self) -> tuple[float, int]:
        """A value that changes whenever the audio clock moves or an update goes out."""
        return self.state.clock.time, self.state.seq

    def languages_for(self, hypothesis: Hypothesis | None) -> set[str]:
        """The languages whose models may be needed to apply `hypothesis` or, without one, to flush."""
        if hypothesis is None or not hypothesis.words:
            return {self.language}
        language = self._language_of(hypothesis)
        return {language, self.language} if self.has_pending else {language}

    def apply(self, hypothesis: Hypothesis, offset: int, *, skip_inference: bool = False) -> Step:
        """Apply the next hypothesis. It gives no update if it changes nothing.

        With `skip_inference` its words are only taken in, and `catch_up` must follow the last such call.
        """
        state, language = self.state, self._language_of(hypothesis)
        if self._is_heartbeat(hypothesis, language):
            state.offset, state.next_language = offset, language
            state.clock.advance(hypothesis.time or 0.0)
            config, until = self._quiet
            is_quiet = config is self.config and state.clock.time < until
            return [] if is_quiet or skip_inference else (yield from self._commit_ready("input"))

        cause: Cause = "overload" if skip_inference else "input"
        self._quiet = _NEVER
        restarts = self._restarts(hypothesis, time_of(hypothesis))
        parsed = self._parse(hypothesis, language, restarts=restarts)
        digest = fingerprint([word.spoken for word in parsed.words]) if hypothesis.final else ""
        updates: list[Update] = []
        last_final = state.transcript.last_final
        if not digest or digest != last_final.digest or state.clock.is_new_session(hypothesis.origin):
            updates += yield from self._take_in(
                hypothesis, parsed, language, offset, cause, restarts=restarts
            )
            if parsed.words and hypothesis.final:
                last_final.digest, state.final_until = digest, last_word_time(hypothesis) or 0.0
        state.offset, state.next_language = offset, language

        if hypothesis.break_ or hypothesis.close:
            updates += (yield from self.catch_up()) if skip_inference else []
            updates += yield from self.flush("close" if hypothesis.close else "break")
        elif not skip_inference:
            updates += yield from self._commit_ready(cause)
        return updates

    def catch_up(self) -> Step:
        """Take one long step in place of those that were applied with `skip_inference`."""
        return self._commit_ready("overload")

    def flush(self, cause: Cause) -> Step:
        """Commit everything. After `idle` the stream goes on where it was; `close` and `expired` end it."""
        state = self.state
        ends_sentence = cause != "idle"
        state.closed = cause in ("close", "expired")
        updates = yield from self._commit_all(cause, LONG_SILENCE_S, must_end=ends_sentence)
        if ends_sentence:
            state.context, state.sentence = Context(), SentenceState()
            state.transcript.interrupt_segment()
        return updates

    def _language_of(self, hypothesis: Hypothesis) -> str:
        return primary_language(hypothesis.language) if hypothesis.language else self.state.next_language

    # Taking words in

    def _is_heartbeat(self, hypothesis: Hypothesis, language: str) -> bool:
        """Whether a hypothesis says only that time has passed, as about half of them do."""
        if hypothesis.final or hypothesis.break_ or hypothesis.close or hypothesis.origin:
            return False
        if hypothesis.time is None or hypothesis.time < self.state.clock.time:
            return False
        return not hypothesis.words or self._is_open_partial(hypothesis.words, language)

    def _is_open_partial(self, words: Sequence[Word], language: str) -> bool:
        is_last = self._parser.is_last_partial(words, language, self.config.hides_fillers)
        return is_last and self.state.transcript.holds_partial(len(words))

    def _parse(self, hypothesis: Hypothesis, language: str, *, restarts: bool) -> ParsedWords:
        """The hypothesis's words, or none if it is the open partial once more."""
        transcript, parser, known = self.state.transcript, self._parser, 0
        if hypothesis.words and not restarts:
            if not hypothesis.final and self._is_open_partial(hypothesis.words, language):
                return NO_WORDS
            is_plain = not transcript.turns and not self.state.clock.overlap_until
            if is_plain and transcript.prefix.count and transcript.holds_partial(parser.partial_words):
                known = transcript.prefix.count
        return parser.parse(hypothesis, language, self.config.hides_fillers, known)

    def _take_in(
        self,
        hypothesis: Hypothesis,
        parsed: ParsedWords,
        language: str,
        offset: int,
        cause: Cause,
        *,
        restarts: bool,
    ) -> Step:
        """Revise the pending words. Any updates are for the words of an old clock or language."""
        state, words, time = self.state, parsed.words, time_of(hypothesis)
        switches = bool(words) and language != state.language
        boundary = self._find_boundary(words, final=hypothesis.final) if words and not restarts else None
        if (new_words := len(words) - (boundary.at if boundary else 0)) > limits.NEW_WORDS:
            self._parser.forget()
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

        if parsed.leading_marks:
            state.transcript.attach_marks(parsed.leading_marks, state.language)
        # An empty final withdraws the partial, unless it only carries a mark or ends the programme.
        withdraws = hypothesis.final and not (hypothesis.words or hypothesis.break_ or hypothesis.close)
        if words or withdraws:
            self._revise(words, None if switches else boundary, final=hypothesis.final)
        return updates

    def _restarts(self, hypothesis: Hypothesis, time: float | None) -> bool:
        """Whether the hypothesis is on a new clock."""
        state = self.state
        if state.clock.is_new_session(hypothesis.origin):
            return True
        if not has_restarted(time, state.clock.time):
            return False
        # With no time of its own, a partial that shrinks, or a final that comes after heartbeats, only
        # seems to fall. It has really fallen if it is behind the words that it should follow.
        floor = state.transcript.segment_start()
        return hypothesis.time is not None or has_restarted(
            time, state.final_until if floor is None else floor
        )

    def _restart(
        self, hypothesis: Hypothesis, time: float, upcoming: Sequence[PendingWord], cause: Cause
    ) -> Step:
        """Commit the old clock's words. Its recogniser is gone, but the sentence may go on in the new one."""
        state, transcript = self.state, self.state.transcript
        # Some recognisers time only their finals, so a restart shows late, with the new partial already here.
        keeps_segment = transcript.is_restated_with_times([word.spoken for word in upcoming])
        # A new session may begin by repeating the old one's last words, which is no look-ahead.
        lookahead = 0 if state.clock.is_new_session(hypothesis.origin) else self.config.preset.max_words
        following = [
            SpokenWord(word.spoken.text, None, None, None)
            for word in upcoming[:lookahead]
            if word.kind is WordKind.WORD
        ]
        kept = len(transcript.partial) if keeps_segment else 0
        updates = yield from self._commit_all(cause, 0.0, following=following, kept=kept)

        state.clock.restart(time, hypothesis.origin)
        state.context.forget_last_pause()
        transcript.restart_clock(time, keeps_segment=keeps_segment)
        state.final_until = 0.0
        return updates

    def _switch_language(self, language: str, cause: Cause) -> Step:
        """Commit the old language's final words. Its partial is replaced by the hypothesis that follows."""
        state = self.state
        state.transcript.withdraw_partial(keep_a_word=bool(state.sentence.unclosed))
        updates = (yield from self._commit_all(cause, LONG_SILENCE_S)) if self.has_pending else []
        state.language, state.context = language, Context()
        state.sentence = SentenceState(starts_sentence=state.sentence.starts_sentence)
        state.last_inference = LastInference(state.transcript.received)
        return updates

    def _revise(self, words: list[PendingWord], boundary: Boundary | None, *, final: bool) -> None:
        """Put `words` in place of the last partial, less any that the recogniser's last session gave."""
        state, clock = self.state, self.state.clock
        if (until := clock.overlap_until) is not None:
            words = list(dropwhile(lambda word: _lies_before(word.spoken, until), words))
            boundary = None
            if words and final:
                clock.end_overlap()
        boundary = boundary or self._find_boundary(words, final=final)
        keep_a_word = bool(state.sentence.unclosed)
        state.transcript.revise(
            words, boundary, clock.time, state.language, final=final, keep_a_word=keep_a_word
        )

    def _find_boundary(self, words: Sequence[PendingWord], *, final: bool) -> Boundary:
        return self.state.transcript.find_boundary(
            [word.spoken for word in words], self.language, final=final
        )

    # Letting words out

    def _commit_ready(self, cause: Cause) -> Step:
        """Commit the words that the policy allows, short of any whose writing depends on words to come."""
        state, policy = self.state, CommitPolicy(self.state, self.config)
        typeset: list[Typeset] = []
        if ready := (yield from policy.count_ready()):
            typeset = Typesetter(state.sentence, self.config, state.language).write_ready(
                state.transcript.pending, ready, policy.due, policy.is_settled, policy.silence_s
            )
        self._quiet = self.config, policy.quiet_until()
        return self._commit(typeset, Readiness(len(typeset), policy.settled, policy.due), cause)

    def _commit_all(
        self,
        cause: Cause,
        silence_s: float,
        *,
        must_end: bool = False,
        following: Sequence[SpokenWord] = (),
        kept: int = 0,
    ) -> Step:
        """Commit all pending words but the last `kept`. The model may read on into `following`."""
        state, typeset, self._quiet = self.state, [], _NEVER
        words = state.transcript.pending[: len(state.transcript.pending) - kept]
        policy = CommitPolicy(state, self.config)
        yield from policy.predict_for_flush(len(words), silence_s, must_end=must_end, following=following)
        if words:
            typeset = Typesetter(state.sentence, self.config, state.language).write_all(
                words, must_end=must_end
            )
        return self._commit(typeset, Readiness(len(words), len(words), len(words), True, must_end), cause)

    def _commit(self, typeset: Sequence[Typeset], progress: Readiness, cause: Cause) -> list[Update]:
        """Commit the first pending words as they were typeset, preview the rest, and report any change."""
        state, transcript = self.state, self.state.transcript
        committed = [word for word, _ in typeset]
        sentence = typeset[-1].sentence if typeset else state.sentence
        pending = self._preview.write(
            transcript.pending[len(typeset) :], sentence, self.config, state.language
        )
        if style := self.config.house_style:
            committed, pending = self._in_house_style(style, committed + pending, progress)
        if committed:
            words = transcript.commit(len(committed))
            state.sentence = typeset[len(committed) - 1].sentence
            state.context.extend([word.spoken for word in read_by_model(words)])
            state.clock.cover([word.spoken for word in words])

        is_event = cause == "break" or state.closed or transcript.late_revisions
        if not committed and not is_event and looks_the_same(pending, state.reported):
            return []
        updates = build_updates(state, committed, pending, cause, self.config.name_for(state.language))
        state.seq, state.reported, transcript.late_revisions = state.seq + len(updates), pending, 0
        return updates

    def _in_house_style(
        self, style: HouseStyle, words: list[RestoredWord], progress: Readiness
    ) -> tuple[list[RestoredWord], list[RestoredWord]]:
        """Give the words their display text, and return those to commit and those that stay pending."""
        state, tags = self.state, []
        if style.sound_tags == "hide":
            tags = [at for at, word in enumerate(state.transcript.pending) if word.kind is WordKind.TAG]
        given = (style, state.language, words, tags)
        if not progress.ready_words and not progress.is_flush and given == self._last_shown[0]:
            return [], self._last_shown[1]  # as at most heartbeats
        count, words = renderer_for(style, state.language).render(state.recent, words, progress, tags)
        self._last_shown = (None if progress.ready_words or progress.is_flush else given, words)
        if count or progress.is_complete:
            state.recent = [] if progress.is_complete else (state.recent + words[:count])[-RECENT_WORDS:]
        return words[:count], words[count:]


def _lies_before(word: SpokenWord, time: float) -> bool:
    return (middle := midpoint(word)) is not None and middle < time
