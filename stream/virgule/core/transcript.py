"""The words of a stream that are not yet committed, kept in step with the recogniser's revisions."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from rapidfuzz.distance import Levenshtein

from virgule.core.continuity import LastFinal
from virgule.core.revisions import (
    TAIL_WORDS,
    TIMED_TAIL_WORDS,
    Boundary,
    CommittedPrefix,
    Segment,
    find_boundary,
    is_revision,
    shift_between,
)
from virgule.core.words import (
    PendingWord,
    SpokenWord,
    WordKind,
    attach_marks,
    mark_tags,
    midpoint,
    number_turns,
    parse_words,
    tag_words_left,
)
from virgule.text.words import TURN_SIGN

_SWAYED_WORDS = 2
"""How far back a changed word can sway the model's choices."""

_SHIFT_WORDS = 16
"""How many of a final's last words show how far its times are from its partials'."""


@dataclass(slots=True)
class Transcript:
    """The pending words, and what is needed to tell the next hypothesis's new words from its old ones."""

    committed: int = 0
    """How many words have been committed."""
    pending: list[PendingWord] = field(default_factory=list)
    """Words that will not be revised come first, and then those of the open partial."""
    prefix: CommittedPrefix = field(default_factory=CommittedPrefix)
    last_final: LastFinal = field(default_factory=LastFinal)
    late_revisions: int = 0
    """How often the recogniser has changed committed words since the last update."""
    stale: bool = False
    """The words have changed since the model last saw them."""
    open_tag: int = 0
    """How many of the pending words may belong to a tag that a committed word opened."""
    turns: int = 0
    """How many `>>` signs have been committed."""

    @property
    def received(self) -> int:
        return self.committed + len(self.pending)

    @property
    def partial(self) -> list[PendingWord]:
        return [word for word in self.pending if not word.final]

    def find_boundary(self, words: Sequence[SpokenWord], language: str, *, final: bool) -> Boundary:
        """Where the new words of a hypothesis start. This changes nothing."""
        partial = [word.spoken for word in self.pending if not word.final]
        boundary = find_boundary(self.prefix, partial, words, language, final=final)
        if boundary.at or not words:
            return boundary
        return boundary._replace(at=self.last_final.count_repeated(words, partial, final=final))

    def holds_partial(self, words: int) -> bool:
        """Whether the last partial, of so many `words`, is all here, as committed words and pending ones."""
        return self.prefix.segment is Segment.OPEN and self.prefix.count + len(self.partial) == words

    def is_restated_with_times(self, words: Sequence[SpokenWord]) -> bool:
        """Whether the open segment has no times at all, and `words` start much as it does."""
        tail = self.prefix.tail[-TIMED_TAIL_WORDS:]
        segment = [*tail, *(word.spoken for word in self.partial)]
        if self.prefix.segment is not Segment.OPEN or any(midpoint(word) is not None for word in segment):
            return False
        same_place = words[self.prefix.count - len(tail) :][: len(segment)]
        wrong = Levenshtein.distance([word.text for word in segment], [word.text for word in same_place])
        return bool(segment) and 2 * wrong <= len(segment)

    def segment_start(self) -> float | None:
        """When the earliest word of the recogniser's open segment starts, as far as it is remembered."""
        segment = [*self.prefix.tail[-TIMED_TAIL_WORDS:][:1], *(word.spoken for word in self.partial[:1])]
        return segment[0].start if segment and self.prefix.segment is Segment.OPEN else None

    def revise(
        self,
        words: list[PendingWord],
        boundary: Boundary,
        time: float,
        language: str,
        *,
        final: bool,
        keep_a_word: bool,
    ) -> None:
        """Replace the open partial by `words`, less those before `boundary`, which have been put out.

        With `keep_a_word`, a revision that would leave no word to carry a closing quote is held off.
        """
        spoken, old = [word.spoken for word in words], self.partial
        if final and words:
            before = [*self.prefix.tail[-_SHIFT_WORDS:], *(word.spoken for word in old[:_SHIFT_WORDS])]
            shift_s = shift_between(before, spoken[max(0, boundary.at - _SHIFT_WORDS) :][: 2 * _SHIFT_WORDS])
            self.last_final.extend(spoken, boundary.at, shift_s)
        self._restate(spoken, boundary, final=final)

        fixed, new = self.pending[: len(self.pending) - len(old)], words[boundary.at :]
        if boundary.kept or boundary.completion:
            completion = _completion(boundary.completion, words[boundary.at - 1], language)
            for word in completion:
                word.changed_s, word.changed_words = time, self.received + len(completion)
            fixed, old = fixed + old[: boundary.kept] + completion, old[boundary.kept :]
            for word in fixed:
                word.final = True
            self.stale = True
        if keep_a_word and not any(word.kind is WordKind.WORD for word in fixed + new):
            new = _up_to_first_word(old) or new
        self._replace(fixed, old, new, time, final=final)

    def withdraw_partial(self, *, keep_a_word: bool) -> None:
        """Drop the open partial's words. With `keep_a_word`, one stays if no other could close a quote."""
        finals = [word for word in self.pending if word.final]
        self.pending = max(finals, _up_to_first_word(self.pending) if keep_a_word else [], key=len)

    def attach_marks(self, marks: str, language: str) -> None:
        """Give the last final word the marks that opened the next hypothesis, unless it has its own."""
        finals = [word for word in self.pending if word.final]
        if finals and not finals[-1].token.after:
            attach_marks(finals[-1], marks, language)

    def interrupt_segment(self) -> None:
        """Note a break, after which the recogniser may go on with its segment or start a new one."""
        if self.prefix.segment is Segment.OPEN and self.prefix.count:
            self.prefix.segment = Segment.BROKEN

    def restart_clock(self, time: float, *, keeps_segment: bool) -> None:
        """Move to a new clock, on which any words that are still pending start their wait again."""
        self.last_final.forget_words()
        if not keeps_segment:
            self.prefix = CommittedPrefix()
        for word in self.pending:
            word.changed_s = time

    def note_inference(self) -> None:
        """Note that the model has seen the words as they are now."""
        self.stale = False

    def commit(self, count: int) -> list[PendingWord]:
        """Count the first words as committed, and return them."""
        words, self.pending = self.pending[:count], self.pending[count:]
        self.committed += count
        if open_words := [word.spoken for word in words if not word.final]:
            # The words that the segment might have restated have not come, since these are past them.
            prefix = self.prefix if self.prefix.segment is Segment.OPEN else CommittedPrefix()
            self.prefix = CommittedPrefix(
                prefix.count + len(open_words), (prefix.tail + open_words)[-TAIL_WORDS:]
            )
        for word in words:
            if word.kind is WordKind.TAG:
                self.open_tag = tag_words_left(word, self.open_tag)
                self.turns += word.token.word.startswith(TURN_SIGN)
        return words

    def _restate(self, words: list[SpokenWord], boundary: Boundary, *, final: bool) -> None:
        """Take over the recogniser's spelling of the committed words, so that a revision counts once."""
        prefix, is_open = self.prefix, self.prefix.segment is Segment.OPEN
        if not final and not is_open and (boundary.missing or not boundary.at):
            return  # whether the words are restated shows only as the partial grows
        if is_revision(prefix, words, boundary) or (final and boundary.missing and is_open):
            self.late_revisions += 1
        missing = prefix.tail[max(0, len(prefix.tail) - boundary.missing) :]
        if not final:
            tail = (words[: boundary.at] + missing)[-TAIL_WORDS:]
            self.prefix = CommittedPrefix(boundary.at + boundary.missing, tail)
        elif missing and boundary.at == len(words):
            # Some recognisers end a final early, and carry its last words over to the next partial.
            self.prefix = CommittedPrefix(boundary.missing, missing, Segment.CARRIED)
        else:
            self.prefix = CommittedPrefix()

    def _replace(
        self,
        fixed: list[PendingWord],
        old: list[PendingWord],
        new: list[PendingWord],
        time: float,
        *,
        final: bool,
    ) -> None:
        """Put `new` in place of `old`, after `fixed`. A word in both keeps its age and its prediction."""
        earlier = _unchanged(old, new)
        received = self.committed + len(fixed) + len(new)
        for at, word in enumerate(new):
            word.final = final
            if (same := earlier.get(at)) is None:
                word.changed_s, word.changed_words = time, received
            elif same is not word:
                word.changed_s, word.changed_words, word.preview = (
                    same.changed_s,
                    same.changed_words,
                    same.preview,
                )
                if (same.spoken.end is None) == (word.spoken.end is None):
                    word.prediction = same.prediction
        self.pending = fixed + new
        mark_tags(self.pending, self.open_tag)
        number_turns(self.pending, self.turns)

        kept = 0
        while kept < len(old) and earlier.get(kept) is old[kept]:
            kept += 1
        self.stale |= (
            len(new) != len(old)
            or kept < len(old)
            or any(word.prediction is None and word.kind is WordKind.WORD for word in new)
        )
        if kept < len(old):
            for word in self.pending[max(0, len(fixed) + kept - _SWAYED_WORDS) :]:
                if word.prediction and word.prediction.confident:
                    word.prediction = word.prediction.with_confidence(False)


def _completion(texts: Sequence[str], figure: PendingWord, language: str) -> list[PendingWord]:
    """The words that finish a spoken number. They have its figure's fields, and lie at that figure's end."""
    return parse_words(
        [replace(figure.source, word=text, start=figure.source.end) for text in texts], language
    ).words


def _up_to_first_word(words: list[PendingWord]) -> list[PendingWord]:
    return words[: 1 + next((at for at, word in enumerate(words) if word.kind is WordKind.WORD), -1)]


def _unchanged(old: Sequence[PendingWord], new: Sequence[PendingWord]) -> dict[int, PendingWord]:
    """The words of `old` that are still in `new`, by their places there."""
    before, after = [word.spoken.text for word in old], [word.spoken.text for word in new]
    if before == after[: len(before)]:
        return dict(enumerate(old))
    blocks = Levenshtein.editops(before, after).as_matching_blocks()
    return {block.b + step: old[block.a + step] for block in blocks for step in range(block.size)}
