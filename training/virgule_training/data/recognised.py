"""A recogniser's own words, given the marks and capitals of a transcript of the same speech.

A model that learns from these meets the errors and the word times that it will meet on air.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from virgule.messages import Word
from virgule.text.labels import Label, Mark
from virgule.text.languages import conventions
from virgule.text.words import Token, is_tag, split_token, spoken_form
from virgule_training.data.corpus import Document, Edit, Span

_LONGEST_MISMATCH_WORDS = 12
"""Beyond this, the transcript has left speech out or put it in other words, and says nothing of its marks."""


class _Written(NamedTuple):
    """A word of the transcript, with the marks that stand alone beside it."""

    token: Token
    starts_line: bool


def as_recognised(document: Document, heard: Sequence[Word], language: str) -> list[Document]:
    """What was heard, in one document for each stretch that the transcript follows closely."""
    written = _written_words(document, language)
    heard = [word for word in heard if (stem := _stem(word, language)) and not is_tag(stem)]
    stretches = [_Stretch(document, language)]
    for mine, theirs, matches in _blocks(
        [spoken_form(word.token.word) for word in written],
        [spoken_form(_stem(word, language)) for word in heard],
    ):
        if matches:
            stretches[-1].add_matching(written[mine], heard[theirs])
        elif max(len(written[mine]), len(heard[theirs])) > _LONGEST_MISMATCH_WORDS:
            stretches.append(_Stretch(document, language))
        else:
            stretches[-1].add_misheard(written[mine], heard[theirs])
    return [stretch.document() for stretch in stretches if stretch.tokens]


class _Stretch:
    """One document of recognised words, as it is put together."""

    def __init__(self, transcript: Document, language: str) -> None:
        self._transcript, self._language = transcript, language
        self.tokens: list[Token] = []
        self._times: list[Span] = []
        self._line_starts = {0}
        self._misheard: set[int] = set()
        self._edits: list[Edit] = []

    def add_matching(self, written: Sequence[_Written], heard: Sequence[Word]) -> None:
        for word, timed in zip(written, heard, strict=True):
            self._edits.append(Edit(spoken := spoken_form(word.token.word), spoken))
            self._append(word.token, timed, word.starts_line)

    def add_misheard(self, written: Sequence[_Written], heard: Sequence[Word]) -> None:
        """The wrong words take the marks of the right ones, counted from the end of the run."""
        self._note_errors(written, heard)
        surplus = len(written) - len(heard)
        if surplus > 0:
            self._drop(written[:surplus])
        for at, timed in enumerate(heard, surplus):
            stem = _stem(timed, self._language).lower()
            after = written[at].token.after if at >= 0 else ""
            is_first = at == surplus and bool(written)
            if is_first and written[0].token.word[0].isupper():  # an abbreviation's dot is judged by this
                stem = stem.capitalize()
            self._misheard.add(len(self.tokens))
            before = written[0].token.before if is_first else ""
            self._append(Token(before, stem, after), timed, is_first and written[0].starts_line)

    def document(self) -> Document:
        timed = any(start is not None for start, _ in self._times)
        return Document(
            ["".join(token) for token in self.tokens],
            frozenset(self._line_starts),
            self._times if timed else None,
            self._transcript.cased,
            self._transcript.id,
            frozenset(self._misheard),
            self._edits,
        )

    def _append(self, token: Token, timed: Word, starts_line: bool) -> None:
        if starts_line:
            self._line_starts.add(len(self.tokens))
        self.tokens.append(token)
        self._times.append((timed.start, timed.end))

    def _drop(self, unheard: Sequence[_Written]) -> None:
        """A sentence still ends though its last word went unheard, but a filler takes its commas along."""
        if not self.tokens:
            return
        last = self.tokens[-1]
        strongest = max((word.token.after for word in unheard), key=lambda marks: Label(marks).mark)
        marks = Label(last.after).mark, Label(strongest).mark
        opens_sentence = len(self.tokens) < 2 or Label(self.tokens[-2].after).ends_sentence
        if marks[0] < Mark.PERIOD <= marks[1]:
            self.tokens[-1] = last._replace(after=strongest)
        elif marks == (Mark.COMMA, Mark.COMMA) and not opens_sentence and not self._spoken(unheard):
            self.tokens[-1] = last._replace(after="")
        if any(word.starts_line for word in unheard):
            self._line_starts.add(len(self.tokens))

    def _note_errors(self, written: Sequence[_Written], heard: Sequence[Word]) -> None:
        """A filler that was left out, or a number that is written another way, is no error."""
        said = self._spoken(written)
        given = [spoken_form(_stem(word, self._language)) for word in heard]
        given = [word for word in given if word not in conventions(self._language).fillers]
        if not any(character.isdigit() for word in said + given for character in word):
            longest = max(len(said), len(given))
            self._edits += map(Edit, *([""] * (longest - len(side)) + side for side in (said, given)))

    def _spoken(self, written: Sequence[_Written]) -> list[str]:
        spoken = (spoken_form(word.token.word) for word in written)
        return [word for word in spoken if word not in conventions(self._language).fillers]


def _stem(word: Word, language: str) -> str:
    return split_token(word.word, language).word


def _written_words(document: Document, language: str) -> list[_Written]:
    words: list[_Written] = []
    opening, starts_line = "", False
    for at, text in enumerate(document.tokens):
        token = split_token(text, language)
        starts_line |= at in document.line_starts
        if token.word and not is_tag(token.word):
            words.append(_Written(token._replace(before=opening + token.before), starts_line))
            opening, starts_line = "", False
        elif token.after.startswith(tuple("(«„“¿¡")):
            opening += token.after
        elif words and not starts_line:
            last = words[-1].token
            words[-1] = words[-1]._replace(token=last._replace(after=last.after + token.after))
    return words


def _blocks(written: list[str], heard: list[str]) -> Iterator[tuple[slice, slice, bool]]:
    """The runs in which the two agree, and the runs between those, each with its place on both sides."""
    for matches, run in groupby(Levenshtein.opcodes(written, heard), lambda step: step.tag == "equal"):
        steps = list(run)
        first, last = steps[0], steps[-1]
        yield slice(first.src_start, last.src_end), slice(first.dest_start, last.dest_end), matches
