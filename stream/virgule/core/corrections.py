"""What a final changes among the words that its partials have already put on air.

`revisions` finds where the committed words end in a final. The words up to there are compared with those that
went out, and each run that differs is a correction, unless it only writes a number another way:

    on air    he will     resign at ten | thirty             `|` is the end of the committed words
    final     he will not resign at 10:30       today        `not` is put in, and `10:30` corrects nothing

A correction may take in words that are still pending. It is then owed until they have been committed.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile, zip_longest

from msgspec import Struct
from rapidfuzz.distance import Levenshtein

from virgule.core.words import PendingWord, lexeme_of
from virgule.display import NumberPart, changes_meaning, continues_number, number_part, same_value
from virgule.display.passage import PAUSE_S
from virgule.messages import Correction, RestoredWord
from virgule.text.labels import Label

AIRED_WORDS = 500
"""How far back a final can correct."""

_LONGEST_WITHDRAWAL = 6
"""Partials that lose more committed words than this have not withdrawn them, but keep only their latest."""

_LEAD_WORDS, _NUMBER_WORDS = 2, 4
_BREAK = "stop"
"""A word that is part of no number."""
_distance = Levenshtein.distance


class AiredWord(Struct, gc=False, array_like=True):
    """A committed word, as far as a correction needs it."""

    spoken: str
    text: str
    display: str | None = None
    was_last: bool = False
    """It went out before any later word was heard."""


class Edit(Struct):
    """The words on air from `index` on, and the place of those that the final has instead."""

    index: int
    replaces: int
    new: range
    changes_meaning: bool
    lead: list[str]
    """The words of its sentence that come just before it, if the final does not have them."""


class Corrector:
    """One stream's words that no final has vouched for yet, and the corrections that it owes."""

    def __init__(self) -> None:
        self.aired: list[AiredWord] = []
        """The last committed words, from a little before the first that may yet be corrected."""
        self.confirmed = 0
        """How many of the stream's words have been compared with their final."""
        self.broken_at = 0
        """How many it had at the last break. A final need not restate those."""
        self.owed: list[Correction] = []
        """Their words have their case, but do not yet have the marks of those that they replace."""

    def forget_confirmed(self, committed: int) -> None:
        if not self.owed:
            unconfirmed = committed - self.confirmed
            del self.aired[: -_LEAD_WORDS - (0 if unconfirmed < 0 else min(AIRED_WORDS, unconfirmed))]

    def unconfirmed(self, committed: int) -> list[AiredWord]:
        """The committed words that a final may yet correct."""
        return self.aired[max(0, len(self.aired) - max(0, committed - self.confirmed)) :]

    def compare(
        self,
        committed: int,
        promised: Sequence[str],
        said: list[PendingWord],
        dropped: int,
        carried: list[str],
        language: str,
    ) -> tuple[list[Edit], list[PendingWord]]:
        """Compare the words on air, and those `promised` to follow them, with what a final has `said` there.

        Its partials `dropped` so many of their oldest words, and it stops short of the `carried` ones, which
        wait for the next final. Return the edits, and the final's words that they refer to.
        """
        first, aired = max(self.confirmed, committed - len(self.aired)), self.unconfirmed(committed)
        old = [*(word.spoken for word in aired), *promised[max(0, first - committed) :]]
        old = old[: _best_start(old, carried)] if carried else old
        is_forgotten, self.confirmed = first > self.confirmed, first + len(old)
        if old == _texts(said) and not any(word.was_last for word in aired):
            return [], said
        said = said[_best_start(_texts(said), old) :] if is_forgotten else said
        new = _texts(said)
        start = self._count_standing(first, old, new, dropped)
        first, old, aired = first + start, old[start:], aired[start:]
        earlier = self.aired[: len(self.aired) - max(0, committed - first)][-_LEAD_WORDS:]
        lead = [
            word.spoken
            for word in takewhile(lambda word: not ends_sentence(word, language), reversed(earlier))
        ]
        edits = []
        for mine, theirs in _differences(old, said, aired, language, is_mid_sentence=bool(lead)):
            before, after = old[mine.start : mine.stop], new[theirs.start : theirs.stop]
            is_cut = any(_cuts_number(aired, old, at, language) for at in mine[:-1] if at < len(aired))
            if is_cut or (before != after and not _is_rewritten(before, after, language)):
                # No phrase could put right a whole sentence that was never said.
                is_gone = (
                    not (mine.start or lead) and len(mine) > len(theirs) + _LEAD_WORDS and len(theirs) <= 1
                )
                is_serious = is_cut or (changes_meaning(before, after, language) and not is_gone)
                edits.append(
                    Edit(
                        first + mine.start, len(mine), theirs, is_serious, [] if theirs.start else lead[::-1]
                    )
                )
        return edits, said

    def _count_standing(self, first: int, old: list[str], new: list[str], dropped: int) -> int:
        """How many of the oldest words stand although the final lacks them."""
        if dropped > _LONGEST_WITHDRAWAL:
            return min(_best_start(old, new), dropped + _LONGEST_WITHDRAWAL)
        broken = max(0, self.broken_at - first)
        return broken if _distance(old[broken:], new) <= _distance(old, new) else 0

    def take_in_spans(self, index: int, words: Sequence[RestoredWord]) -> None:
        """Widen each owed correction that ends inside a span of the words just committed from `index` on."""
        for at, (own, following) in enumerate(zip_longest(self.owed, self.owed[1:])):
            # Words that no final has vouched for may yet have a correction of their own.
            start, stop = own.index + own.replaces - index, following.index if following else self.confirmed
            tail = takewhile(
                lambda word: word.display == "", words[start : max(0, stop - index)] if start > 0 else ()
            )
            more = [replace(word, display=None) for word in tail]
            self.owed[at] = replace(own, replaces=own.replaces + len(more), words=[*own.words, *more])

    def take_due(
        self, committed: int, *, has_pending: bool
    ) -> Iterator[tuple[Correction, list[AiredWord], AiredWord | None]]:
        """Yield each correction whose words are all on air, with those words and the one before them."""
        while self.owed:
            correction = self.owed[0]
            # A phrase that is shown ends with the next word, which would otherwise air again after it.
            if (
                correction.index + correction.replaces + (has_pending and bool(correction.display))
                > committed
            ):
                return
            del self.owed[0]
            at = len(self.aired) - (committed - correction.index)
            yield (
                correction,
                self.aired[at : at + correction.replaces],
                self.aired[at - 1] if at > 0 else None,
            )


def _differences(
    old: list[str],
    said: list[PendingWord],
    aired: Sequence[AiredWord],
    language: str,
    *,
    is_mid_sentence: bool,
) -> list[tuple[range, range]]:
    """The runs that differ. Each takes in whole numbers and whole spans, and a word to carry its marks."""
    new, steps = _texts(said), []
    for step in Levenshtein.opcodes(old, new):
        mine, theirs = range(step.src_start, step.src_end), range(step.dest_start, step.dest_end)
        if step.tag != "equal":
            steps.append((mine, theirs))
            continue
        # The same words differ too, if a number was ended for want of more and the final has it run on.
        for at, place in zip(range(mine.start, min(mine.stop - 1, len(aired))), theirs, strict=False):
            is_cut = aired[at].was_last and _cuts_number(aired, old, at, language)
            if is_cut and (said[place + 1].spoken.start or 0.0) - (said[place].spoken.end or 0.0) < PAUSE_S:
                steps.append((range(at, at + 1), range(place, place + 1)))
    hidden = {at for at, word in enumerate(aired) if word.display == ""}
    marks = {at: Label(lexeme_of(word.text, language).token.after) for at, word in enumerate(aired)}
    runs: list[tuple[range, range]] = []
    for number, (mine, theirs) in enumerate(steps):
        low, high = steps[number - 1][0].stop if number else 0, len(old)
        high = steps[number + 1][0].start if number + 1 < len(steps) else high
        start, stop = mine.start, mine.stop
        if (
            not (mine and theirs)
            and marks.get(start - 1, Label("" if is_mid_sentence else ".")).ends_sentence
            and stop < high
        ):
            stop += 1  # the sentence's capital moves
        elif not theirs and marks.get(stop - 1, Label()).after and start > low:
            start -= 1
        is_number = _is_numeric([*old[mine.start : mine.stop], *new[theirs.start : theirs.stop]], language)
        while start > low and (start in hidden or (is_number and _is_numeric([old[start - 1]], language))):
            start -= 1
        while stop < high and (stop in hidden or (is_number and _is_numeric([old[stop]], language))):
            stop += 1
        mine, theirs = (
            range(start, stop),
            range(theirs.start - mine.start + start, theirs.stop + stop - mine.stop),
        )
        if runs and runs[-1][0].stop + 1 >= start:  # their phrases would overlap
            last = runs.pop()
            mine, theirs = range(last[0].start, stop), range(last[1].start, theirs.stop)
        runs.append((mine, theirs))
    return runs


def _is_rewritten(old: list[str], new: list[str], language: str) -> bool:
    """Whether two runs differ only in how they write their numbers."""
    others = ([word for word in run if not _is_numeric([word], language)] for run in (old, new))
    has_digits = any(number_part(word, language) is NumberPart.FIGURE for word in (*old, *new))
    return has_digits and next(others) == next(others) and same_value(old, new, language)


def _cuts_number(aired: Sequence[AiredWord], spoken: list[str], at: int, language: str) -> bool:
    """Whether a number was cut after a word, and so reads as another: `two. Hundred`, `70 four`."""
    word, left, right = aired[at], spoken[: at + 1][-_NUMBER_WORDS:], spoken[at + 1 :][:_NUMBER_WORDS]
    is_in_span = at + 1 < len(aired) and aired[at + 1].display == ""
    if is_in_span or (word.display is None and not ends_sentence(word, language)):
        return False
    if number_part(word.spoken, language) is NumberPart.LINK and _is_numeric(right[:1], language):
        return True  # as in `half. A million`
    is_other = not same_value([*left, _BREAK, *right], left + right, language)
    return is_other or continues_number(word.spoken, right[0], language)


def ends_sentence(word: AiredWord, language: str) -> bool:
    return Label(lexeme_of(word.text, language).token.after).ends_sentence


def _is_numeric(words: Sequence[str], language: str) -> bool:
    return any(number_part(word, language) is not NumberPart.NONE for word in words)


def _best_start(longer: list[str], other: list[str]) -> int:
    return min(range(len(longer) + 1), key=lambda start: _distance(longer[start:], other))


def _texts(words: Sequence[PendingWord]) -> list[str]:
    return [word.spoken.text for word in words]
