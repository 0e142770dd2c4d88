"""Keeping the pending words in step with the recogniser's open segment, which each hypothesis restates.

A partial mostly says the last one again, with a word more or with its last word changed. The words that the
two share are not read again. Only a hypothesis that changes committed words has to be aligned (`revisions`).
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from operator import attrgetter, ne

from msgspec import Struct, structs
from rapidfuzz.distance import Levenshtein

from virgule.core.continuity import LastFinal
from virgule.core.revisions import (
    TAIL_WORDS,
    TIMED_TAIL_WORDS,
    Boundary,
    CommittedPrefix,
    Restated,
    find_boundary,
    is_revision,
    shift_between,
)
from virgule.core.tape import Tape
from virgule.core.words import (
    PendingWord,
    attach_marks,
    mark_tags,
    midpoint,
    number_turns,
    parse_words,
    texts_of,
)
from virgule.features.timing import SpokenWord
from virgule.messages import Word

_SWAYED_WORDS = 2
"""How far back a changed word can sway the model's choices."""

_SPOKEN, _MAY_BE_NOTE = attrgetter("spoken"), attrgetter("lexeme.may_be_note")


class Revision(Struct, gc=False):
    """A hypothesis's words, read but not yet put on the tape."""

    sources: list[Word]
    leading_marks: str
    """Closing marks that came before any word, and so belong to the previous hypothesis's last."""
    words: list[PendingWord]
    spoken: list[SpokenWord]
    shared: int
    """How many of the words are the last partial's own. That is either none, or all that are committed."""
    boundary: Boundary = Boundary(0)
    repeated: Sequence[SpokenWord] = ()
    """The words before these, which only said the last final's again."""


class Segment:
    """What is needed to tell the next hypothesis's new words from its old ones."""

    def __init__(self, tape: Tape) -> None:
        self._tape = tape
        self.prefix = CommittedPrefix()
        self.last_final = LastFinal()
        self.late_revisions = 0
        """How often the recogniser has changed committed words since the last update."""
        self.last_partial = _NO_PARTIAL
        """The last hypothesis, if its words are just the prefix and the open partial. It is not saved."""

    @property
    def partial(self) -> list[PendingWord]:
        return [word for word in self._tape.pending if not word.final]

    def read(self, sources: Sequence[Word], language: str, hide_fillers: bool, *, final: bool) -> Revision:
        """Parse a hypothesis that follows the last one, and find where its new words start."""
        last, sources = self.last_partial, list(sources)
        shared = len(last.sources)
        if sources[:shared] != last.sources:
            shared = next(compress(range(shared), map(ne, sources, last.sources)), len(sources))
        if shared and shared >= self.prefix.count:
            _, new = parse_words(sources[shared:], language, hide_fillers)
            spoken = [*last.spoken[:shared], *map(_SPOKEN, new)]
            is_new = self.prefix.count or not self._count_repeated(spoken, language, final=final)
            if is_new and len(spoken) == len(sources):
                words = last.words[:shared] + new
                return Revision(sources, "", words, spoken, shared, Boundary(self.prefix.count))
        return self.aligned(read_afresh(sources, language, hide_fillers), language, final=final)

    def aligned(self, revision: Revision, language: str, *, final: bool) -> Revision:
        """Take out what a revision that was read afresh repeats of the last final, and find its boundary."""
        if count := not revision.repeated and self._count_repeated(revision.spoken, language, final=final):
            revision.repeated, revision.spoken = revision.spoken[:count], revision.spoken[count:]
            del revision.words[:count]
        partial = [word.spoken for word in self._tape.pending if not word.final]
        revision.boundary = find_boundary(self.prefix, partial, revision.spoken, language, final=final)
        return revision

    def _count_repeated(self, words: list[SpokenWord], language: str, *, final: bool) -> int:
        if not words or not self.last_final.may_be_repeated(words[0]):
            return 0
        # Where carried words start is itself a guess, which the partial that restates them puts right.
        heard = self._heard() if final or self.prefix.restated is Restated.OPEN else []
        return self.last_final.count_repeated(words, heard, language, final=final)

    def _heard(self) -> list[SpokenWord]:
        """The open segment's words."""
        return [*self.prefix.as_saved, *map(_SPOKEN, self.partial)]

    def is_restated_with_times(self, words: Sequence[SpokenWord]) -> bool:
        """Whether the open segment has no times at all, and `words` start much as it does."""
        tail = self.prefix.tail[-TIMED_TAIL_WORDS:]
        segment = [*tail, *(word.spoken for word in self.partial)]
        if self.prefix.restated is not Restated.OPEN or any(midpoint(word) is not None for word in segment):
            return False
        same_place = words[self.prefix.count - len(tail) :][: len(segment)]
        wrong = Levenshtein.distance(texts_of(segment), texts_of(same_place))
        return bool(segment) and 2 * wrong <= len(segment)

    def start(self) -> float | None:
        """When the earliest word of the open segment starts, as far as it is remembered."""
        segment = [*self.prefix.tail[-TIMED_TAIL_WORDS:][:1], *(word.spoken for word in self.partial[:1])]
        return segment[0].start if segment and self.prefix.restated is Restated.OPEN else None

    def revise(self, revision: Revision, time: float, language: str, *, final: bool) -> None:
        """Replace the open partial by the revision's new words."""
        tape, words, spoken, boundary = self._tape, revision.words, revision.spoken, revision.boundary
        old, new, is_whole = self.partial, words[boundary.at :], not final
        if final and words:
            self._note_final(revision)
        if not revision.shared:
            self._restate(spoken, boundary, final=final)
            is_whole &= self.prefix.restated is Restated.OPEN and self.prefix.count == boundary.at
        elif final:
            self.prefix = CommittedPrefix()

        place = len(tape.pending) - len(old)
        if boundary.kept or boundary.completion:
            completion = _completion(boundary.completion, words[boundary.at - 1], language)
            for word in completion:
                word.changed_s, word.changed_words = time, tape.received + len(completion)
            tape.pending[place + boundary.kept : place + boundary.kept] = completion
            place, old = place + boundary.kept + len(completion), old[boundary.kept :]
            for word in tape.pending[:place]:
                word.final = True
            tape.stale, is_whole = True, False
            tape.touch()
        if tape.sentence.unclosed and not _up_to_first_word(tape.pending[:place] + new):
            new, is_whole = _up_to_first_word(old) or new, False  # a word must stay to close the quote
        elif (unchanged := revision.shared - boundary.at) > 0:
            for word in old[:unchanged] if final else ():
                word.final = True
            place, old, new = place + unchanged, old[unchanged:], new[unchanged:]
        has_notes = self._replace(place, old, new, time, language, final=final)
        is_whole &= not has_notes and len(words) == len(revision.sources)
        self.last_partial = revision if is_whole else _NO_PARTIAL

    def commit(self, words: Sequence[PendingWord]) -> None:
        """Note words that the tape has committed."""
        if open_words := [word.spoken for word in words if not word.final]:
            if self.prefix.restated is not Restated.OPEN:
                # The words that the segment might have restated have not come, since these are past them.
                self.prefix = CommittedPrefix()
            self.prefix.count += len(open_words)
            self.prefix.tail += open_words
            del self.prefix.tail[:-TAIL_WORDS]

    def withdraw_partial(self) -> None:
        """Drop the open partial's words. One stays if no other could close a quote."""
        tape = self._tape
        finals = [word for word in tape.pending if word.final]
        del tape.pending[
            max(len(finals), len(_up_to_first_word(tape.pending)) if tape.sentence.unclosed else 0) :
        ]
        tape.touch()
        self.last_partial = _NO_PARTIAL

    def attach_marks(self, marks: str, language: str) -> None:
        """Give the last final word the marks that opened the next hypothesis, unless it has its own."""
        finals = [word for word in self._tape.pending if word.final]
        if finals and not finals[-1].token.after:
            attach_marks(finals[-1], marks, language)
            self._tape.touch()

    def interrupt(self) -> None:
        """Note a break, after which the recogniser may go on with its segment or start a new one."""
        if self.prefix.restated is Restated.OPEN and self.prefix.count:
            self.prefix.restated = Restated.BROKEN
        self.last_partial = _NO_PARTIAL

    def restart_clock(self, time: float, *, goes_on: bool) -> None:
        """Move to a new clock, on which any words that are still pending start their wait again."""
        self.last_final.forget_words()
        if not goes_on:
            self.prefix = CommittedPrefix()
        for word in self._tape.pending:
            word.changed_s = time
        self.last_partial = _NO_PARTIAL

    def forget_last_partial(self) -> None:
        self.last_partial = _NO_PARTIAL

    def _note_final(self, final: Revision) -> None:
        is_unmoved = final.shared and final.spoken[0].end is not None
        shift_s = 0.0 if is_unmoved else shift_between(self._heard(), final.spoken)
        self.last_final.extend(
            [*final.repeated, *final.spoken], len(final.repeated) + final.boundary.at, shift_s
        )

    def _restate(self, words: list[SpokenWord], boundary: Boundary, *, final: bool) -> None:
        """Take over the recogniser's spelling of the committed words, so that a revision counts once."""
        prefix, is_open = self.prefix, self.prefix.restated is Restated.OPEN
        if boundary.starts_afresh:
            self.prefix = CommittedPrefix()
            return
        if not final and not is_open and (boundary.missing or not boundary.at):
            return  # whether the words are restated shows only as the partial grows
        if is_revision(prefix, words, boundary) or (final and boundary.missing and is_open):
            self.late_revisions += 1
        missing = prefix.tail[max(0, len(prefix.tail) - boundary.missing) :]
        if not final:
            tail = (words[: boundary.at] + missing)[-TAIL_WORDS:]
            count = boundary.at + boundary.missing
            dropped = prefix.dropped + max(0, prefix.count - count) * is_open
            self.prefix = CommittedPrefix(count, tail, dropped=dropped)
        elif missing and boundary.at == len(words):
            # Some recognisers end a final early, and carry its last words over to the next partial.
            self.prefix = CommittedPrefix(boundary.missing, missing, Restated.CARRIED)
        else:
            self.prefix = CommittedPrefix()

    def _replace(
        self,
        place: int,
        old: list[PendingWord],
        new: list[PendingWord],
        time: float,
        language: str,
        *,
        final: bool,
    ) -> bool:
        """Put `new` in place of `old`, the pending words from `place` on. Say whether there may be a note."""
        tape, pending = self._tape, self._tape.pending
        pending[place:] = new
        received = tape.committed + len(pending)
        earlier = _unchanged(old, new) if old else {}
        for at, word in enumerate(new):
            word.final = final
            if (same := earlier.get(at)) is None:
                word.changed_s, word.changed_words = time, received
            elif same is not word:  # a word in both keeps its age and its prediction
                word.changed_s, word.changed_words = same.changed_s, same.changed_words
                word.preview = same.preview
                if (same.spoken.end is None) == (word.spoken.end is None):
                    word.prediction = same.prediction
        has_notes = tape.open_tag > 0 or any(map(_MAY_BE_NOTE, pending))
        if has_notes or tape.turns:
            mark_tags(pending, tape.open_tag, language)
            number_turns(pending, tape.turns)
        tape.touch(0 if has_notes else place)

        kept = 0
        while kept < len(old) and earlier.get(kept) is old[kept]:
            kept += 1
        if kept < len(old):
            for word in pending[max(0, place + kept - _SWAYED_WORDS) :]:
                if word.prediction:
                    word.prediction = structs.replace(word.prediction, confident=False, lookahead=None)
        if kept < len(old) or len(new) > kept or any(not word.prediction for word in tape.read):
            tape.stale = True
        return has_notes


_NO_PARTIAL = Revision([], "", [], [], 0)


def read_afresh(sources: Sequence[Word], language: str, hide_fillers: bool) -> Revision:
    """Parse a hypothesis with no regard to the last one."""
    leading_marks, words = parse_words(sources, language, hide_fillers)
    return Revision(list(sources), leading_marks, words, list(map(_SPOKEN, words)), 0)


def _completion(texts: Sequence[str], figure: PendingWord, language: str) -> list[PendingWord]:
    """The words that finish a spoken number. They have its figure's fields, and lie at that figure's end."""
    return parse_words(
        [replace(figure.source, word=text, start=figure.source.end) for text in texts], language
    )[1]


def _up_to_first_word(words: list[PendingWord]) -> list[PendingWord]:
    return words[: 1 + next((at for at, word in enumerate(words) if word.lexeme.is_read), -1)]


def _unchanged(old: Sequence[PendingWord], new: Sequence[PendingWord]) -> dict[int, PendingWord]:
    """The words of `old` that are still in `new`, by their places there."""
    before, after = [word.spoken.text for word in old], [word.spoken.text for word in new]
    if before == after[: len(before)]:
        return dict(enumerate(old))
    blocks = Levenshtein.editops(before, after).as_matching_blocks()
    return {block.b + step: old[block.a + step] for block in blocks for step in range(block.size)}
