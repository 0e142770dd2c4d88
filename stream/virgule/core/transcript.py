"""The words of a stream that are not yet committed, kept in step with the recogniser's revisions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from rapidfuzz.distance import Levenshtein

from virgule.core.revisions import TAIL_WORDS, Boundary, CommittedPrefix, find_cut, is_revision, middle
from virgule.core.words import Kind, PendingWord, tag_words_left

_SWAYED_WORDS = 2
"""How far back a changed word can sway the model's choices."""


@dataclass(slots=True)
class Transcript:
    committed: int = 0
    pending: list[PendingWord] = field(default_factory=list)
    """Words from finals first, then those of the open partial."""
    taken: CommittedPrefix = field(default_factory=CommittedPrefix)
    late_revisions: int = 0
    """Since the last update."""
    stale: bool = False
    """The words have changed since the model last saw them."""
    open_tag: int = 0
    """How many of the pending words may belong to a tag that a committed word opened."""

    @property
    def heard(self) -> int:
        return self.committed + len(self.pending)

    @property
    def partial(self) -> list[PendingWord]:
        return [word for word in self.pending if not word.final]

    def cut(self, words: Sequence[PendingWord]) -> Boundary:
        if not self.taken.count:
            return Boundary(0)
        return find_cut(self.taken, [word.said for word in self.partial], [word.said for word in words])

    def is_restated_with_times(self, words: Sequence[PendingWord]) -> bool:
        """Whether the open segment has no times at all, and `words` start much as it does."""
        segment = [*self.taken.tail, *(word.said for word in self.partial)]
        if self.taken.doubtful or not segment or any(middle(word) is not None for word in segment):
            return False
        same_place = words[self.taken.count - len(self.taken.tail) :][: len(segment)]
        wrong = Levenshtein.distance([it.spoken for it in segment], [it.said.spoken for it in same_place])
        return 2 * wrong <= len(segment)

    def revise(
        self, words: list[PendingWord], cut: Boundary, time: float, *, final: bool, keep_a_word: bool
    ) -> None:
        """Replace the open partial by `words`, less those before `cut`, which are committed.

        With `keep_a_word`, a revision that would leave no word to carry a closing quote is held off.
        """
        finals, old = [word for word in self.pending if word.final], self.partial
        new = words[cut.at :]
        if keep_a_word and not any(word.kind is Kind.WORD for word in new):
            new = self.outliving(keep_a_word=True)[len(finals) :] or new
        self._restate(words, cut, final=final)

        earlier = dict(_unchanged(old, new))
        heard = self.committed + len(finals) + len(new)
        for at, word in enumerate(new):
            word.final = final
            if (same := earlier.get(at)) is None:
                word.changed_s, word.changed_words = time, heard
            elif same is not word:
                word.changed_s, word.changed_words, word.shown = (
                    same.changed_s,
                    same.changed_words,
                    same.shown,
                )
                word.guess = same.guess if (same.said.end is None) == (word.said.end is None) else None
        self.pending = finals + new
        self._extend_tags()

        kept = next((at for at, word in enumerate(old) if earlier.get(at) is not word), len(old))
        self.stale |= len(new) != len(old) or kept < len(old) or any(word.guess is None for word in new)
        if kept < len(old):
            self._doubt_from(len(finals) + kept - _SWAYED_WORDS)

    def outliving(self, *, keep_a_word: bool) -> list[PendingWord]:
        """The pending words that stay when the partial is withdrawn."""
        count = sum(word.final for word in self.pending)
        if keep_a_word:
            count = max(
                count, 1 + next((at for at, it in enumerate(self.pending) if it.kind is Kind.WORD), -1)
            )
        return self.pending[:count]

    def take(self, count: int) -> None:
        """Count the first words as committed."""
        open_words = [word.said for word in self.pending[:count] if not word.final]
        self.taken.count += len(open_words)
        self.taken.tail = (self.taken.tail + open_words)[-TAIL_WORDS:]
        for word in self.pending[:count]:
            self.open_tag = tag_words_left(word, self.open_tag)
        self.committed += count
        del self.pending[:count]

    def _restate(self, words: Sequence[PendingWord], cut: Boundary, *, final: bool) -> None:
        """Take over the recogniser's spelling of the committed words, so that a revision counts once."""
        taken = self.taken
        if not taken.count:
            taken.doubtful = False
            return
        said = [word.said for word in words[: cut.at]]
        missing = taken.tail[len(taken.tail) - cut.missing :]
        if is_revision(taken, said, cut) or (final and missing and not taken.doubtful):
            self.late_revisions += 1
        if final:  # some recognisers end a final early and carry its last words over to the next partial
            self.taken = CommittedPrefix(len(missing), missing, doubtful=bool(missing))
        else:
            self.taken = CommittedPrefix(cut.at + len(missing), (said + missing)[-TAIL_WORDS:])

    def _extend_tags(self) -> None:
        left = self.open_tag
        for word in self.pending:
            if left:
                word.kind = Kind.TAG
            if word.kind is Kind.TAG:
                left = tag_words_left(word, left)

    def _doubt_from(self, first: int) -> None:
        for word in self.pending[max(0, first) :]:
            if word.guess and word.guess.sure:
                word.guess = word.guess._replace(sure=False)


def _unchanged(old: Sequence[PendingWord], new: Sequence[PendingWord]) -> Iterator[tuple[int, PendingWord]]:
    """Each word of `old` that is still in `new`, with its place there."""
    if old and new:
        spellings = ([word.said.spoken for word in words] for words in (old, new))
        for block in Levenshtein.editops(*spellings).as_matching_blocks():
            yield from ((block.b + step, old[block.a + step]) for step in range(block.size))
