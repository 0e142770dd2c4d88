"""The words of a stream that are not yet committed, kept in step with the recogniser's revisions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from rapidfuzz.distance import Levenshtein

from virgule.core.revisions import TAIL_WORDS, Boundary, CommittedPrefix, find_boundary, is_revision, midpoint
from virgule.core.words import PendingWord, WordKind, attach_marks, mark_tags, number_turns, tag_words_left
from virgule.text.words import TURN_SIGN

_SWAYED_WORDS = 2
"""How far back a changed word can sway the model's choices."""


@dataclass(slots=True)
class Transcript:
    committed: int = 0
    pending: list[PendingWord] = field(default_factory=list)
    """Words from finals first, then those of the open partial."""
    prefix: CommittedPrefix = field(default_factory=CommittedPrefix)
    late_revisions: int = 0
    """Since the last update."""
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

    def find_boundary(self, words: Sequence[PendingWord]) -> Boundary:
        if not self.prefix.count:
            return Boundary(0)
        return find_boundary(
            self.prefix, [word.spoken for word in self.partial], [word.spoken for word in words]
        )

    def is_restated_with_times(self, words: Sequence[PendingWord]) -> bool:
        """Whether the open segment has no times at all, and `words` start much as it does."""
        segment = [*self.prefix.tail, *(word.spoken for word in self.partial)]
        if self.prefix.interrupted or not segment or any(midpoint(word) is not None for word in segment):
            return False
        same_place = words[self.prefix.count - len(self.prefix.tail) :][: len(segment)]
        wrong = Levenshtein.distance(
            [word.text for word in segment], [word.spoken.text for word in same_place]
        )
        return 2 * wrong <= len(segment)

    def revise(
        self, words: list[PendingWord], boundary: Boundary, time: float, *, final: bool, keep_a_word: bool
    ) -> None:
        """Replace the open partial by `words`, less those before `boundary`, which are committed.

        With `keep_a_word`, a revision that would leave no word to carry a closing quote is held off.
        """
        finals, old = [word for word in self.pending if word.final], self.partial
        new = words[boundary.at :]
        if keep_a_word and not any(word.kind is WordKind.WORD for word in new):
            new = self._outliving(keep_a_word=True)[len(finals) :] or new
        self._restate(words, boundary, final=final)

        earlier = dict(_unchanged(old, new))
        received = self.committed + len(finals) + len(new)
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
                word.prediction = (
                    same.prediction if (same.spoken.end is None) == (word.spoken.end is None) else None
                )
        self.pending = finals + new
        mark_tags(self.pending, self.open_tag)
        number_turns(self.pending, self.turns)

        kept = next((at for at, word in enumerate(old) if earlier.get(at) is not word), len(old))
        self.stale |= len(new) != len(old) or kept < len(old) or any(word.prediction is None for word in new)
        if kept < len(old):
            self._doubt_from(len(finals) + kept - _SWAYED_WORDS)

    def _outliving(self, *, keep_a_word: bool) -> list[PendingWord]:
        """The pending words that stay when the partial is withdrawn."""
        count = sum(word.final for word in self.pending)
        if keep_a_word:
            count = max(
                count,
                1 + next((at for at, word in enumerate(self.pending) if word.kind is WordKind.WORD), -1),
            )
        return self.pending[:count]

    def withdraw_partial(self, *, keep_a_word: bool) -> None:
        self.pending = self._outliving(keep_a_word=keep_a_word)

    def attach_marks(self, marks: str, language: str) -> None:
        """Give the last final word the marks that opened the next hypothesis, unless it has its own."""
        finals = [word for word in self.pending if word.final] if marks else []
        if finals and not finals[-1].token.after:
            attach_marks(finals[-1], marks, language)

    def segment_start(self) -> float | None:
        """When the earliest word that is remembered of the recogniser's open segment starts."""
        segment = [*self.prefix.tail[:1], *(word.spoken for word in self.partial[:1])]
        return segment[0].start if segment and not self.prefix.interrupted else None

    def interrupt_segment(self) -> None:
        """Note a break, after which the recogniser may go on with its segment or start a new one."""
        self.prefix.interrupted = True

    def restart_clock(self, time: float, *, keeps_segment: bool) -> None:
        """Move to a new clock, on which any words that are still pending start their wait again."""
        if not keeps_segment:
            self.prefix = CommittedPrefix()
        for word in self.pending:
            word.changed_s = time

    def note_inference(self) -> None:
        """Note that the model has seen the words as they are now."""
        self.stale = False

    def commit(self, count: int) -> list[PendingWord]:
        """Count the first words as committed, and return them."""
        open_words = [word.spoken for word in self.pending[:count] if not word.final]
        self.prefix.count += len(open_words)
        self.prefix.tail = (self.prefix.tail + open_words)[-TAIL_WORDS:]
        for word in self.pending[:count]:
            if word.kind is WordKind.TAG:
                self.open_tag = tag_words_left(word, self.open_tag)
                self.turns += word.token.word.startswith(TURN_SIGN)
        self.committed += count
        words, self.pending = self.pending[:count], self.pending[count:]
        return words

    def _restate(self, words: Sequence[PendingWord], boundary: Boundary, *, final: bool) -> None:
        """Take over the recogniser's spelling of the committed words, so that a revision counts once."""
        prefix = self.prefix
        if not prefix.count:
            prefix.interrupted = False
            return
        spoken = [word.spoken for word in words[: boundary.at]]
        missing = prefix.tail[len(prefix.tail) - boundary.missing :]
        if is_revision(prefix, spoken, boundary) or (final and missing and not prefix.interrupted):
            self.late_revisions += 1
        if final:  # some recognisers end a final early and carry its last words over to the next partial
            self.prefix = CommittedPrefix(len(missing), missing, interrupted=bool(missing))
        else:
            self.prefix = CommittedPrefix(boundary.at + len(missing), (spoken + missing)[-TAIL_WORDS:])

    def _doubt_from(self, first: int) -> None:
        for word in self.pending[max(0, first) :]:
            if word.prediction and word.prediction.confident:
                word.prediction = word.prediction._replace(confident=False)


def _unchanged(old: Sequence[PendingWord], new: Sequence[PendingWord]) -> Iterator[tuple[int, PendingWord]]:
    """Each word of `old` that is still in `new`, with its place there."""
    if old and new:
        spellings = ([word.spoken.text for word in words] for words in (old, new))
        for block in Levenshtein.editops(*spellings).as_matching_blocks():
            yield from ((block.b + step, old[block.a + step]) for step in range(block.size))
