"""Giving a stream's words their display text, and saying how many of them may be committed.

The house style acts before the commit. Words that may yet become part of a span simply stay pending, where
the recogniser can still revise them, and they are read afresh at every step. So the only state is the last
few committed words, which the rules look back at.
"""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from enum import IntEnum
from functools import lru_cache
from operator import attrgetter
from types import MappingProxyType
from typing import NamedTuple

from virgule.display.grammar import grammar_of
from virgule.display.masking import Masker
from virgule.display.meaning import NumberPart, number_part
from virgule.display.numbers import is_tied
from virgule.display.numerals import is_number
from virgule.display.passage import (
    CONTEXT_WORDS,
    Gap,
    MarksAndStem,
    Parts,
    Passage,
    Readiness,
    Reading,
    WrittenWord,
    parts_of,
)
from virgule.display.style import SPAN_WORDS, HouseStyle
from virgule.display.vocabulary import vocabulary_of
from virgule.errors import quoted
from virgule.messages import RestoredWord
from virgule.text.casing import respell
from virgule.text.labels import Label
from virgule.text.languages import conventions, primary_language
from virgule.text.phrases import Phrases
from virgule.text.words import is_tag, split_token

log = logging.getLogger(__name__)

RECENT_WORDS = CONTEXT_WORDS
"""How many committed words the rules can look back at."""
_word_of, _extra_of = attrgetter("word"), attrgetter("source.extra")


class _Role(IntEnum):
    PLAIN = 0
    START = 1
    """A figure or a replacement may start here."""
    SECOND = 2
    """The word before this one may start an address."""
    MASKED = 3
    DELETED = 4
    """An offensive word that is hidden. Its marks are the sentence's, so they all move to a neighbour."""
    NOISE = 5
    """A filler, debris or a hidden tag. Its commas go with it."""


class _Span(NamedTuple):
    """What the rules made of a run of words, by their places among all the words."""

    start: int
    end: int
    text: str | None
    is_provisional: bool


class Renderer:
    """Applies one house style in one language. It keeps nothing of any stream's, so streams share it."""

    def __init__(self, style: HouseStyle, tag: str, initialisms: frozenset[str]) -> None:
        self._style, self._tag, language = style, tag, primary_language(tag)
        self._vocabulary = vocabulary = vocabulary_of(language)
        if style.figures and not vocabulary.numerals:
            log.warning("the house style has no figures for %s, so numbers stay in words", quoted(language))
        self._masker = Masker(style, language)
        has_figures = style.figures and vocabulary.numerals
        self._grammar = grammar_of(language, style.words_below, initialisms) if has_figures else None
        self._fillers = conventions(language).fillers if style.fillers == "hide" else frozenset()
        self._noise = style.debris | self._fillers
        owned = {f"{heard}'s": f"{text}'s" for heard, text in style.replacements.items() if text}
        self._replacements = Phrases(owned | dict(style.replacements))
        self._common = {
            ("", text, "")
            for word in vocabulary.words["small_words"] - self._replacements.first_words
            for text in (word, word.capitalize())
            if self._find_role(("", text, "")) <= _Role.SECOND
        }
        self._own_words = frozenset(style.replacements.values())  # which the house does not want masked
        self._role_of = lru_cache(maxsize=1 << 14)(self._find_role)
        self._is_known = lru_cache(maxsize=1 << 14)(
            lambda token: bool(self._grammar and self._grammar.knows(parts_of(token, vocabulary).spoken))
        )
        self._starts_masked = lru_cache(maxsize=1 << 14)(
            lambda token: self._masker.may_grow_offensive(parts_of(token, vocabulary).spoken)
        )

    def render(
        self,
        recent: Sequence[RestoredWord],
        words: Sequence[WrittenWord],
        readiness: Readiness,
        tags: Sequence[int] = (),
        given: Mapping[int, tuple[int, str]] = MappingProxyType({}),
    ) -> tuple[int, list[RestoredWord]]:
        """Return how many of `words` to commit, and all of them with their display text.

        `recent` are the words committed last, and `tags` the places of the sound tags that are to be hidden.
        `given` has the end and the text of each span that a script has written, by where it starts.
        The count falls short of the due words only inside a span, which waits as long as its last word may.
        """
        if readiness.is_flush and (ready := readiness.ready_words) < len(words):
            flushed_tags = [at for at in tags if at < ready]
            _, flushed = self.render(recent, words[:ready], readiness, flushed_tags, given)
            later_tags = [at - ready for at in tags if at >= ready]
            _, later = self.render([*recent, *flushed], words[ready:], Readiness(0, 0, 0), later_tags)
            return ready, flushed + later
        if not (tags or given) and self._is_plain(recent, words, readiness):
            count = readiness.ready_words
            return count, self._finished(words, self._growing(words, count, readiness))

        first, everything = len(recent), [*map(self.as_written, recent), *words]
        roles = [self._role_of(own.token) for own in everything]
        for at in tags:
            roles[first + at] = _Role.NOISE
        ready, settled, due, *flags = readiness
        readiness = Readiness(first + ready, first + settled, first + due, *flags)
        fixed = {
            first + at: Reading(first + end, text)
            for at, (end, text) in given.items()
            if max(roles[first + at : first + end]) < _Role.MASKED
        }
        spans = list(self._read(everything, roles, first, readiness, fixed))
        count = self._count_to_commit(everything, roles, spans, first, readiness)
        shown = self._write(everything, roles, spans, first, count)
        shown = self._growing(everything, count, readiness) | shown
        return count - first, self._finished(words, {at - first: text for at, text in shown.items()})

    def _growing(self, words: Sequence[WrittenWord], count: int, readiness: Readiness) -> dict[int, str]:
        """Hide a last word that stays pending, if it may be the first letters of a masked one."""
        may_grow = readiness.last_may_grow and count < len(words)
        return {len(words) - 1: ""} if may_grow and self._starts_masked(words[-1].token) else {}

    def _is_plain(
        self, recent: Sequence[RestoredWord], words: Sequence[WrittenWord], readiness: Readiness
    ) -> bool:
        """Whether the rules can be skipped, as they can at most steps.

        A word such as `a` or `at` starts nothing unless a rarer word follows. Until that is known it matters
        only when it, or the word before it, is about to be committed.
        """
        ready, settled = readiness.ready_words, readiness.settled_words
        for at, own in enumerate(words):
            if role := self._role_of(own.token):
                is_idle = role is _Role.START and at + 1 < settled and not self._is_known(words[at + 1].token)
                if own.token not in self._common or (ready and at <= ready and not is_idle):
                    return False
        for word in recent[-2:]:  # a hidden word may hand on a capital
            if word.display == "" and self._role_of(self.as_written(word).token) >= _Role.DELETED:
                return False
        return True

    def _find_role(self, token: MarksAndStem) -> _Role:
        text, spoken, grammar = "".join(token), parts_of(token, self._vocabulary).spoken, self._grammar
        if spoken in self._noise or self._replacements.entries.get((spoken,)) == "":
            return _Role.NOISE
        if (spoken,) not in self._replacements.entries and self._masker.masked(text) != text:
            return _Role.DELETED if self._style.mask == "hide" else _Role.MASKED
        if grammar and spoken in self._vocabulary.words["joiners"]:
            return _Role.SECOND
        may_start = grammar and grammar.may_start("figure", spoken)
        return _Role.START if may_start or spoken in self._replacements.first_words else _Role.PLAIN

    # Finding spans

    def _read(
        self,
        words: list[WrittenWord],
        roles: list[_Role],
        first: int,
        readiness: Readiness,
        fixed: Mapping[int, Reading],
    ) -> Iterator[_Span]:
        """Apply the rules from left to right. A reading with no text only makes its words wait."""
        self._keep_units(words, roles)
        if not fixed and {*roles[first:]} <= {_Role.PLAIN, _Role.DELETED, _Role.NOISE}:
            return
        places = [at for at, role in enumerate(roles) if role < _Role.DELETED]
        passage, grammar = Passage(words, places, self._tag, readiness), self._grammar
        end, after_span = first, bool(first) and words[first - 1].word.display is not None
        for at, place in enumerate(places):
            if place < end:
                continue
            precedes_joiner = at + 1 < len(places) and roles[places[at + 1]] is _Role.SECOND
            if not (roles[place] or precedes_joiner or place in fixed):
                after_span = False
                continue
            passage.start_reading(at)
            found = None if place in fixed else self._replacement(passage, at)
            is_common = roles[place] is _Role.START and words[place].token in self._common
            is_idle = is_common and not (grammar and grammar.knows(passage.next(at + 1, Gap.BREAK)))
            if grammar and not (found or is_idle or place in fixed):
                found = grammar.read(passage, at, after_span=after_span)
            end, text = (places[found.end - 1] + 1, found.text) if found else (place + 1, None)
            if not fixed.keys().isdisjoint(range(place, end)):
                end, text = fixed[place][:2] if place in fixed else (place + 1, None)
            is_forced = passage.is_provisional and end <= readiness.due_words
            is_doubtful = found is not None and "doubtful" in found.kinds
            following = words[end : readiness.settled_words]
            is_cut_short = is_forced and (is_doubtful or self._may_grow(words[end - 1], following))
            while text and words[end - 1].word.join and end < len(words) and roles[end] < _Role.DELETED:
                # No space may follow, so the span takes in the `'s` of `b b c 's`.
                before, stem, _, _ = self._parts(words[end])
                text = text.removesuffix("-") + "-" * words[end - 1].word.text.endswith("-") + before + stem
                end += 1
            if is_cut_short or end - place > SPAN_WORDS or words[end - 1].word.join:
                text = None
            after_span = text is not None
            yield _Span(place, end, text, passage.is_provisional)

    def _keep_units(self, words: list[WrittenWord], roles: list[_Role]) -> None:
        """Show a filler that is a unit here, as in `five mm`."""
        vocabulary = self._vocabulary
        for at, role in enumerate(roles[1:], 1) if _Role.NOISE in roles else ():
            is_unit = role is _Role.NOISE and self._spoken(words[at]) in vocabulary.words["measures"]
            if is_unit and is_number(self._spoken(words[at - 1]), vocabulary):
                roles[at] = _Role.PLAIN

    def _replacement(self, passage: Passage, at: int) -> Reading | None:
        found = passage.phrase(at, passage.spoken(at), self._replacements)
        is_whole = found and not is_tied(passage, at) and not is_tied(passage, found[0])
        return Reading(*found) if found and is_whole else None

    def _may_grow(self, last: WrittenWord, following: list[WrittenWord]) -> bool:
        """Whether a figure that ends with `last` could have grown, given the settled words that follow."""
        lists, ahead = self._vocabulary.words, self._spoken(following[0]) if following else ""
        is_range = len(following) == 1 and ahead in lists["range_words"]
        is_open = not ahead or is_range or ahead in lists["points"] or ahead in lists["and"]
        is_numeral = number_part(self._spoken(last), self._tag) in (NumberPart.NUMERAL, NumberPart.FIGURE)
        return is_open and is_numeral and not last.word.sentence_end

    def _parts(self, word: WrittenWord) -> Parts:
        return parts_of(word.token, self._vocabulary)

    def _spoken(self, word: WrittenWord) -> str:
        return self._parts(word).spoken

    def as_written(self, word: RestoredWord) -> WrittenWord:
        return WrittenWord.of(word, self._vocabulary.language)

    # Holding words back

    def _count_to_commit(
        self,
        words: list[WrittenWord],
        roles: list[_Role],
        spans: list[_Span],
        first: int,
        readiness: Readiness,
    ) -> int:
        count, due = readiness.ready_words, readiness.due_words
        for start, end, text, is_provisional in spans:
            if start >= count or not (is_provisional or end > count):
                continue
            if (text is not None and end > due) or self._was_span(words, roles, start, readiness):
                count = start
            elif end > due:
                count = min(count, max(start, due))
        if not first < count < len(words) or roles[count] < _Role.DELETED:
            return count
        hidden = self._parts(words[count])
        if not hidden.after and (hidden.spoken in self._fillers or is_tag(hidden.stem)):
            return count  # the model does not read it, and so will give it no mark
        # The next word is hidden and may hand on a mark, so the last visible word waits for it.
        last = max((at for at in range(first, count) if roles[at] < _Role.DELETED), default=count)
        start = next((start for start, end, text, _ in spans if start <= last < end and text), last)
        return start if last >= due else count

    def _was_span(
        self, words: list[WrittenWord], roles: list[_Role], start: int, readiness: Readiness
    ) -> bool:
        """Whether overdue words are in a span but for an unsettled word, which may have been misheard."""
        settled = readiness.settled_words
        if not start < readiness.due_words < settled < len(words):
            return False
        reading = next(self._read(words[:settled], roles[:settled], start, readiness, {}), None)
        return reading is not None and reading.text is not None and reading.end > readiness.due_words

    # Writing

    def _write(
        self, words: list[WrittenWord], roles: list[_Role], spans: list[_Span], first: int, count: int
    ) -> dict[int, str]:
        """The display text of the words from `first` on, by place. The first `count` places are committed."""
        written = {span.start: span for span in spans if span.text is not None}
        shown: dict[int, str] = {}
        if not written and max(roles) < _Role.MASKED and not (first and words[first - 1].word.display == ""):
            return shown
        starts_sentence, owes_capital, opening, previous = True, False, "", -1
        # Only what follows the last visible committed word can leave a capital or a mark to hand on.
        at = max(0, first - 1)
        while at and (words[at].word.display == "" or is_tag(words[at].word.text)):
            at -= 1
        while at < len(words):
            word, span = words[at].word, written.get(at)
            end = span.end if span else at + 1
            if roles[at] >= _Role.DELETED or (span and not span.text):
                shown |= dict.fromkeys(range(at, end), "")
                before, _, after, _ = self._parts(words[at])
                opening += "" if after else before
                owes_capital = starts_sentence
                if previous >= first and (previous < count) == (at < count):
                    text = shown.get(previous, words[previous].word.text)
                    shown[previous] = self._with_marks_of(words[end - 1], roles[at], text)
            elif not (is_tag(word.text) and roles[at] is _Role.PLAIN):
                if span:
                    shown |= dict.fromkeys(range(at, end), "")
                    shown[at] = self._span_text(span, words, starts_sentence=starts_sentence)
                elif roles[at] is _Role.MASKED:
                    shown[at] = self._masker.masked(word.text)
                if owes_capital or opening:
                    text = shown.get(at, word.text)
                    shown[at] = opening + (_capitalised(text) if owes_capital else text)
                starts_sentence, owes_capital, opening = False, False, ""
                previous = previous if word.display == "" else at
            starts_sentence |= words[end - 1].word.sentence_end
            at = end
        return shown

    def _span_text(self, span: _Span, words: list[WrittenWord], *, starts_sentence: bool) -> str:
        """A span's written form, with its capital and the outer marks of its words."""
        last, text = words[span.end - 1].word, span.text or ""
        if text not in self._own_words:
            text = self._masker.masked(text)
        closing = self._parts(words[span.end - 1]).after
        if last.sentence_end and not Label(closing).ends_sentence:  # an abbreviation's dot served for both
            closing = f".{closing}"
        if not last.sentence_end or text.endswith("."):
            closing = closing.removeprefix(".")
        opening = self._parts(words[span.start]).before
        is_elided = opening[-1:] in ("'", "’")
        if is_elided and text[1:2] in ("'", "’"):  # a script's span has the `l'` already
            text = text[2:]
        return opening + (_capitalised(text) if starts_sentence and not is_elided else text) + closing

    def _with_marks_of(self, hidden: WrittenWord, role: _Role, text: str) -> str:
        """The text of the word before a hidden one, once that has handed on its marks or taken its commas."""
        opening, _, marks, _ = self._parts(hidden)
        own = split_token(text, self._vocabulary.language).after
        if opening:  # the marks enclose the hidden word alone, as in `¡eh!`
            marks = "." * hidden.word.sentence_end
        if role is _Role.NOISE and marks == ",":
            return text.removesuffix(",")
        if Label(marks).mark < Label(own).mark or not marks or Label(own).ends_sentence:
            return text
        return text.removesuffix(own) + (marks.removeprefix(".") if text.endswith(".") else marks)

    def _finished(self, written: Sequence[WrittenWord], shown: dict[int, str]) -> list[RestoredWord]:
        """Give the words their display text and their speakers' names."""
        names, words = self._style.speakers, [*map(_word_of, written)]
        if not (shown or names or any(map(_extra_of, words))):
            return words
        finished = list(words)
        for at, word in enumerate(words):
            source, display = word.source, shown.get(at, word.text)
            name = names.get(str(source.speaker)) if names and source.speaker is not None else None
            # A recogniser's own `display` field would pass through, and be taken for the house style's.
            is_changed = display != word.text or (source.extra and "display" in source.extra)
            if is_changed or name:
                finished[at] = replace(word, display=display if is_changed else None, speaker_name=name)
        return finished


@lru_cache(maxsize=64)
def renderer_for(style: HouseStyle, language: str, initialisms: frozenset[str] = frozenset()) -> Renderer:
    """`language` is a whole tag, such as `es-MX`. The `initialisms` are a glossary's, in lower case."""
    return Renderer(style, language, initialisms)


def _capitalised(text: str) -> str:
    first, space, rest = text.partition(" ")
    return respell(first, first, starts_sentence=True) + space + rest
