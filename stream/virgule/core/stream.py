"""One stream's state machine. Every change of a stream's state starts in this module.

A step is a generator. It yields what it needs scored, is sent the answer, and returns its updates, so that a
driver can take many streams' steps in rounds without the core knowing. It goes in this order:

1. A heartbeat before the stream's deadline only moves the clock, and takes no step at all.
2. A final that repeats the last one is dropped (`continuity`). If the recogniser's clock has restarted, or
   the language has changed, the old words are committed.
3. The hypothesis replaces the pending words of the last partial (`segment`, `revisions`). What a final
   changes among the committed words becomes a correction (`corrections`).
4. The model runs if need be, and some words at the front become ready (`policy`, `gating`, `prediction`).
   Where they follow a script, its marks and case stand in for the model's (`scripting`).
5. Those are written out and committed, and the rest are previewed (`typesetting`). A house style gives both
   their display text, and keeps back any that may become part of a span (`virgule.display`).
6. What has changed goes out as updates.

The words lie on the `tape`, which keeps each stage's work on a word until it changes. These always hold:

- A word leaves `pending` only from the front, by being committed, or by the recogniser's own revision.
- What a step does depends on the state, the hypothesis and the scores alone. The model's last predictions
  are part of the state, so a restored stream goes on exactly as the saved one would have.
- A step that raises `InputError` has changed nothing.
"""

from collections.abc import Sequence
from itertools import dropwhile, takewhile
from math import inf
from typing import Self

from virgule import limits
from virgule.core import scripting
from virgule.core.choices import Requests
from virgule.core.clock import Clock, has_restarted
from virgule.core.config import StreamConfig
from virgule.core.continuity import fingerprint, last_word_time
from virgule.core.correction_text import draft_correction, finish_correction
from virgule.core.corrections import AiredWord, Corrector
from virgule.core.policy import Waits
from virgule.core.prediction import WindowEnd
from virgule.core.reporting import looks_the_same, split_update
from virgule.core.revisions import Restated
from virgule.core.segment import Revision, Segment, read_afresh
from virgule.core.sentence_ends import LONG_SILENCE_S
from virgule.core.tape import Tape
from virgule.core.typesetting import SentenceState, Typeset
from virgule.core.words import PendingWord, WordKind, midpoint, texts_of
from virgule.display import number_part
from virgule.display.passage import Readiness
from virgule.display.rendering import RECENT_WORDS, Renderer, renderer_for
from virgule.errors import InputError
from virgule.features.timing import SpokenWord
from virgule.messages import Cause, Correction, Hypothesis, RestoredWord, Update, Word
from virgule.text.languages import primary_language

Step = Requests[list[Update]]


class Stream:
    """One recogniser's hypotheses on their way to becoming updates. `snapshot` saves its public parts.

    Each part is bounded, however long the stream runs.
    """

    config: StreamConfig
    """It is not part of the state: a stream that was loaded gets one by `configure`."""

    def __init__(self, name: str, run: str, language: str) -> None:
        self.name, self.run, self.language = name, run, language
        """The language of the pending words and the context."""
        self.next_language = self.language
        """The language of words to come, unless their hypothesis names another."""
        self.tag = ""
        """The last language tag that was given. Its region decides how figures are written."""
        self.seq = 0
        """The number of the next update."""
        self.offset = -1
        """The offset of the last hypothesis applied."""
        self.closed = False
        self.final_until = 0.0
        """The time of the last final word. A word that ends well before it is on a new clock."""
        self.clock, self.tape, self.corrector = Clock(), Tape(), Corrector()
        self.segment = Segment(self.tape)
        self.reported: list[RestoredWord] = []
        """The pending words of the last update."""
        self.recent: list[RestoredWord] = []
        """The last few committed words, which a house style looks back at. Without one, none are kept."""
        self._deadline = -inf
        """The time until which a heartbeat can change nothing."""

    @classmethod
    def open(cls, name: str, run: str, config: StreamConfig) -> Self:
        return cls(name, run, config.settings.language).configure(config)

    def configure(self, config: StreamConfig) -> Self:
        """Go on with other settings or another model, as when the glossary has been edited."""
        self.config, self._deadline = config, -inf
        self.tape.context.inputs.forget_from(0)
        self.tape.previews.clear()
        if config.script is None:
            self.tape.follower = self.tape.saved_place = None
            scripting.drop_cues(self.tape)
        self.segment.forget_last_partial()
        return self

    def pass_time(self, hypothesis: Hypothesis, offset: int) -> bool:
        """Apply a hypothesis if it is a heartbeat that changes nothing else, as about half of them are."""
        time = hypothesis.time
        if (
            time is None or not self.clock.time <= time < self._deadline
            or hypothesis.final or hypothesis.break_ or hypothesis.close
            or (hypothesis.origin and hypothesis.origin != self.clock.session_origin)
            or (hypothesis.words and hypothesis.words != self.segment.last_partial.sources)
            or (hypothesis.language and hypothesis.language != self.tag)
        ):  # fmt: skip
            return False
        self.offset = offset
        self.clock.advance(time)
        return True

    def apply(self, hypothesis: Hypothesis, offset: int, *, skip_inference: bool = False) -> Step:
        """Apply the next hypothesis. It gives no update if it changes nothing.

        With `skip_inference` its words are only taken in, and `catch_up` must follow the last such call.
        """
        clock, tag, final, updates = self.clock, hypothesis.language, hypothesis.final, []
        cause: Cause = "overload" if skip_inference else "input"
        language = primary_language(tag) if tag and tag != self.tag else self.next_language
        time = last_word_time(hypothesis) if hypothesis.time is None else hypothesis.time
        may_restart = hypothesis.origin or (time is not None and time < clock.time)
        restarts = bool(may_restart) and self._restarts(hypothesis, time)
        revision = self._read(hypothesis, language, restarts=restarts)
        digest = fingerprint([*revision.repeated, *revision.spoken]) if final else ""
        is_repeat = digest and digest == self.segment.last_final.digest
        if not is_repeat or clock.is_new_session(hypothesis.origin):
            if (new_words := len(revision.words) - revision.boundary.at) > limits.NEW_WORDS:
                raise InputError(f"{new_words} new words in one hypothesis; the limit is {limits.NEW_WORDS}")
            self.offset, switches = offset, bool(revision.words) and language != self.language
            if restarts:
                updates += yield from self._restart(
                    hypothesis, time or 0.0, [] if switches else revision.words, cause
                )
            if switches:
                updates += yield from self._switch_language(language, cause)
            if hypothesis.origin:
                clock.anchor(hypothesis.origin)
            if time is not None:
                clock.advance(time)
            if revision.leading_marks:
                self.segment.attach_marks(revision.leading_marks, self.language)
            # An empty final withdraws the partial, unless it only carries a mark or ends the programme.
            if revision.words or (final and not (hypothesis.words or hypothesis.break_ or hypothesis.close)):
                if restarts or switches or clock.overlap_until is not None:
                    self._realign(revision, final=final)
                if revision.boundary.starts_afresh:
                    self.corrector.confirmed = self.tape.received
                if final:
                    yield from self._take_final(revision)
                else:
                    self.segment.revise(revision, clock.time, self.language, final=False)
            if final and (revision.spoken or revision.repeated):
                self.segment.last_final.digest, self.final_until = digest, last_word_time(hypothesis) or 0.0
        self.offset, self.next_language, self.tag = offset, language, tag or self.tag

        if hypothesis.break_ or hypothesis.close:
            updates += (yield from self.catch_up()) if skip_inference else []
            return updates + (yield from self.flush("close" if hypothesis.close else "break"))
        if skip_inference:
            self._deadline = -inf
            return updates
        return updates + (yield from self.catch_up(cause))

    def catch_up(self, cause: Cause = "overload") -> Step:
        """Commit the words that the policy allows, short of any whose writing depends on words to come."""
        tape, config, typeset = self.tape, self.config, []
        waits = Waits(tape, self.clock, config.settings, config.preset)
        if tape.pending:
            policy, typesetter, _ = config.stages_for(self.language)
            if tape.read and config.script is not None:
                yield from scripting.predict_with_script(config, tape, policy, waits)
            elif tape.read and policy.is_needed(tape, waits):
                yield from policy.predict(tape, waits)
            if ready := waits.count_ready(tape.pending):
                typeset = typesetter.write_ready(
                    tape.sentence, tape.pending, ready, waits.due, waits.is_settled, waits.silence_s
                )
                while typeset and scripting.is_tied(tape.pending[len(typeset) - 1]):
                    typeset.pop()
            if tape.follower and config.preset.max_wait_s == inf:
                scripting.drop_cues(tape, len(typeset))
        self._deadline = waits.deadline
        return self._commit(typeset, waits, cause)

    def flush(self, cause: Cause) -> Step:
        """Commit everything. After `idle` the stream goes on where it was; `close` and `expired` end it."""
        tape, ends_sentence = self.tape, cause != "idle"
        self.closed = cause in ("close", "expired")
        if cause == "close" and self.segment.prefix.restated is Restated.CARRIED and not self.segment.partial:
            nothing = read_afresh([], self.language, False)  # they were not carried over, then
            yield from self._correct(nothing)
        updates = yield from self._commit_all(cause, WindowEnd(LONG_SILENCE_S, True, ends_sentence))
        if ends_sentence:
            tape.sentence, self.corrector.broken_at = SentenceState(), tape.committed
            tape.forget_context()
            self.segment.interrupt()
        return updates

    # Taking words in

    def _read(self, hypothesis: Hypothesis, language: str, *, restarts: bool) -> Revision:
        """Parse a hypothesis, and find its new words. This changes nothing."""
        if restarts or not hypothesis.words:
            revision = read_afresh(hypothesis.words, language, self.config.hides_fillers)
            return revision if restarts else self.segment.aligned(revision, language, final=hypothesis.final)
        if language != self.language or self.clock.overlap_until is not None:
            revision = read_afresh(hypothesis.words, language, self.config.hides_fillers)
            return self.segment.aligned(revision, self.language, final=hypothesis.final)
        return self.segment.read(
            hypothesis.words, language, self.config.hides_fillers, final=hypothesis.final
        )

    def _realign(self, revision: Revision, *, final: bool) -> None:
        """Find the new words on a new clock or in a new language, less any that the last session gave."""
        if (until := self.clock.overlap_until) is not None:
            revision.words = list(dropwhile(lambda word: _lies_before(word.spoken, until), revision.words))
            revision.spoken = [word.spoken for word in revision.words]
            if revision.words and final:
                self.clock.end_overlap()
        self.segment.aligned(revision, self.language, final=final)

    def _take_final(self, revision: Revision) -> Requests[None]:
        tape, corrector = self.tape, self.corrector
        if corrector.confirmed < tape.received:
            yield from self._correct(revision)
        self.segment.revise(revision, self.clock.time, self.language, final=True)
        if self.segment.prefix.restated is not Restated.CARRIED:
            corrector.confirmed = tape.received

    def _correct(self, revision: Revision) -> Requests[None]:
        """Draft the corrections that a final calls for."""
        tape, (at, missing, kept, completion, _) = self.tape, revision.boundary
        promised = [word for word in tape.pending if word.final] + (
            self.segment.partial[:kept] if kept else []
        )
        is_short = missing and at == len(revision.words)
        # The new words that may finish a number on air are compared too.
        rest = [
            *takewhile(lambda word: number_part(word.spoken.text, self.language).value, revision.words[at:])
        ]
        at += len(rest)
        edits, said = self.corrector.compare(
            tape.committed,
            [*(word.spoken.text for word in promised), *completion, *(word.spoken.text for word in rest)],
            revision.words[:at],
            self.segment.prefix.dropped,
            texts_of(self.segment.prefix.tail[-missing:]) if is_short else [],
            self.language,
        )
        for edit in edits:
            style, policy = self.config.house_style, self.config.stages_for(self.language).policy
            renderer = self._renderer() if style and style.corrections else None
            self.corrector.owed.append(
                (yield from draft_correction(edit, said + revision.words[at:], policy, renderer))
            )

    def _restarts(self, hypothesis: Hypothesis, time: float | None) -> bool:
        """Whether the hypothesis is on a new clock."""
        if self.clock.is_new_session(hypothesis.origin):
            return True
        if not has_restarted(time, self.clock.time):
            return False
        # With no time of its own, a partial that shrinks, or a final that comes after heartbeats, only
        # seems to fall. It has really fallen if it is behind the words that it should follow.
        floor = self.segment.start()
        return hypothesis.time is not None or has_restarted(
            time, self.final_until if floor is None else floor
        )

    def _restart(
        self, hypothesis: Hypothesis, time: float, upcoming: Sequence[PendingWord], cause: Cause
    ) -> Step:
        """Commit the old clock's words. Its recogniser is gone, but the sentence may go on in the new one."""
        # Some recognisers time only their finals, so a restart shows late, with the new partial already here.
        goes_on = self.segment.is_restated_with_times([word.spoken for word in upcoming])
        # A new session may begin by repeating the old one's last words, which is no look-ahead.
        lookahead = 0 if self.clock.is_new_session(hypothesis.origin) else self.config.preset.max_words
        following = [SpokenWord(word.spoken.text) for word in upcoming[:lookahead] if word.lexeme.is_read]
        kept = len(self.segment.partial) if goes_on else 0
        updates = yield from self._commit_all(cause, WindowEnd(0.0, True), following, kept)

        self.clock.restart(time, hypothesis.origin)
        self.tape.context.forget_last_pause()
        self.segment.restart_clock(time, goes_on=goes_on)
        self.final_until = 0.0
        if not goes_on:
            self.corrector.confirmed = self.tape.committed
        return updates

    def _switch_language(self, language: str, cause: Cause) -> Step:
        """Commit the old language's final words. Its partial is replaced by the hypothesis that follows."""
        tape = self.tape
        self.segment.withdraw_partial()
        updates = (
            (yield from self._commit_all(cause, WindowEnd(LONG_SILENCE_S, True))) if tape.pending else []
        )
        self.language, self.corrector.broken_at = language, tape.committed
        self.segment.interrupt()
        tape.sentence = SentenceState(starts_sentence=tape.sentence.starts_sentence)
        tape.encoded, tape.silence_level = tape.received, 0
        tape.forget_context()
        return updates

    # Letting words out

    def _commit_all(
        self, cause: Cause, end: WindowEnd, following: Sequence[SpokenWord] = (), kept: int = 0
    ) -> Step:
        """Commit all pending words but the last `kept`. The model may read on into `following`."""
        tape, typeset, self._deadline = self.tape, [], -inf
        if count := len(tape.pending) - kept:
            policy, typesetter, _ = self.config.stages_for(self.language)
            yield from policy.predict_last(tape, count, end, following)
            if (config := self.config).script is not None:
                closes = cause == "close"
                scripting.cue_last(config, tape, self.language, count, must_end=end.must_end, closes=closes)
            typeset = typesetter.write_all(tape.sentence, tape.pending[:count], end.must_end)
        tape.encoded, tape.silence_level = tape.committed + count, 0
        return self._commit(typeset, Readiness(count, count, count, True, end.must_end), cause)

    def _commit(self, typeset: list[Typeset], readiness: Waits | Readiness, cause: Cause) -> list[Update]:
        """Commit the first pending words as they were typeset, preview the rest, and report any change."""
        tape, segment, clock, corrector = self.tape, self.segment, self.clock, self.corrector
        is_event = segment.late_revisions or self.closed or cause == "break"
        if not (tape.pending or self.reported or corrector.owed or is_event):
            return []
        _, typesetter, config_name = self.config.stages_for(self.language)
        previews = tape.previews_after(typeset)
        sentence = typeset[-1].sentence if typeset else tape.sentence
        typesetter.preview(sentence, tape.pending[len(typeset) :] if typeset else tape.pending, previews)
        if self.config.house_style:
            committed, pending = self._in_house_style(typeset + previews, len(typeset), readiness)
        else:
            committed, pending = [own.word for own in typeset], [own.word for own in previews]
            self.recent = []
        index, count = tape.committed, len(committed)
        tape.previews = previews if count == len(typeset) else []
        if count:
            words = tape.commit(count, typeset[count - 1].sentence)
            segment.commit(words)
            clock.cover(words)
            corrector.aired += map(_aired, words, committed)
            corrector.aired[-1].was_last = not tape.pending and not words[-1].final
            if corrector.owed:
                corrector.take_in_spans(index, committed)
        corrections = self._take_corrections() if corrector.owed else ()
        if count:
            corrector.forget_confirmed(tape.committed)
        elif not (corrections or is_event) and looks_the_same(pending, self.reported):
            return []
        updates = split_update(
            Update(
                stream=self.name,
                run=self.run,
                seq=self.seq,
                index=index,
                time=clock.time,
                shift=clock.shift,
                origin=clock.origin,
                cause=cause,
                offset=self.offset,
                config=config_name,
                language=self.language,
                closed=self.closed,
                committed=committed,
                pending=pending,
                late_revisions=segment.late_revisions,
                corrections=corrections,
            )
        )
        self.seq, self.reported, segment.late_revisions = self.seq + len(updates), pending, 0
        return updates

    def _take_corrections(self) -> tuple[Correction, ...]:
        due = self.corrector.take_due(self.tape.committed, has_pending=bool(self.tape.pending))
        renderer = self._renderer()
        return tuple(finish_correction(*owed, self.language, renderer) for owed in due)

    def _renderer(self) -> Renderer | None:
        style, settings = self.config.house_style, self.config.settings
        tag = (self.next_language == self.language and self.tag) or self.language
        tag = settings.locale if tag == settings.language else tag
        return renderer_for(style, tag, settings.glossary.initialisms) if style else None

    def _in_house_style(
        self, typeset: list[Typeset], ready: int, waits: Waits | Readiness
    ) -> tuple[list[RestoredWord], list[RestoredWord]]:
        """Give the words their display text, and return those to commit and those that stay pending."""
        tape, style, renderer, tags = self.tape, self.config.house_style, self._renderer(), []
        assert style
        assert renderer
        if tape.read is not tape.pending and style.sound_tags == "hide":
            tags = [at for at, word in enumerate(tape.pending) if word.kind is WordKind.TAG]
        if not self.recent and tape.context.first:  # the style has come in mid-stream, perhaps in mid-number
            self.recent = _as_recent(tape)
        if isinstance(readiness := waits, Waits):
            may_grow = bool(typeset) and not (tape.pending[-1].final or tape.pending[-1].source.stable)
            readiness = Readiness(ready, readiness.settled, readiness.due, False, False, may_grow)
        spans = scripting.spans_of(tape.pending) if tape.follower else {}
        count, words = renderer.render(self.recent, typeset, readiness, tags, spans)
        if count or readiness.is_complete:
            self.recent = [] if readiness.is_complete else (self.recent + words[:count])[-RECENT_WORDS:]
        return words[:count], words[count:]


def _aired(word: PendingWord, restored: RestoredWord) -> AiredWord:
    return AiredWord(word.spoken.text, restored.text, restored.display)


def _as_recent(tape: Tape) -> list[RestoredWord]:
    """The last committed words, as far as the context tells how they were written."""
    spoken = tape.context.words[: tape.context.first][-RECENT_WORDS:][-tape.sentence.sentence_words or None :]
    words = [Word(word.text, word.start, word.end) for word in spoken if tape.sentence.sentence_words]
    return [RestoredWord(word, word.word, 0.0) for word in words]


def _lies_before(word: SpokenWord, time: float) -> bool:
    return (middle := midpoint(word)) is not None and middle < time
