"""A transcript joined to a recogniser's output for the same speech.

The transcript can take the recogniser's times. Or the recogniser's own words can take the transcript's marks
and capitals, so that a model that learns from them meets the errors that it will meet on air.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from virgule.errors import InputError
from virgule.messages import Word
from virgule.scoring.alignment import blocks
from virgule.text.labelling import written_words
from virgule.text.labels import Label, Mark
from virgule.text.languages import conventions
from virgule.text.words import Token, spoken_form
from virgule_training.data.corpus import read_timed_words
from virgule_training.data.document import Document, Span
from virgule_training.recipe import Source

_LEAST_MATCHED = 0.3
_LONGEST_MISMATCH_WORDS = 12
"""Beyond this, the transcript has left speech out or put it in other words, and says nothing of its marks."""


class Edit(NamedTuple):
    """A spoken word and what a recogniser made of it. One side is empty for an insertion or a deletion."""

    said: str
    heard: str


@dataclass(frozen=True, slots=True)
class RecognisedDocument(Document):
    """A recogniser's words, with a transcript's marks and capitals."""

    misheard: frozenset[int] = frozenset()
    """The positions of the tokens that it got wrong, whose right case is unknown."""
    edits: Sequence[Edit] = ()
    """Their alignment with the transcript."""


class _TranscriptWord(NamedTuple):
    """A word of the transcript with all its marks, and the position of its token."""

    at: int
    token: Token
    starts_line: bool


class AlignedRun(NamedTuple):
    """A run of the transcript, and the bare words that were heard for it."""

    written: list[_TranscriptWord]
    heard: list[Word]
    matches: bool


def join_recording(
    documents: Sequence[Document], path: Path, source: Source, encoding: str | None
) -> list[Document]:
    """Give each document the times, or the very words, of the recording at `path`.

    Where the recording has several streams, a document's id names its own. One with no stream stays untimed.
    """
    streams = read_timed_words(path, encoding)
    if len(streams) == len(documents) == 1:
        streams = {documents[0].id: next(iter(streams.values()))}
    if not any(document.id in streams for document in documents):
        raise InputError(f"{path} has no timed words in a stream named {documents[0].id!r}, as the text is")
    joined: list[Document] = []
    for document in documents:
        if (heard := streams.get(document.id)) is None:
            joined.append(document)
            continue
        runs = align_with_recording(document, heard, source.language)
        matched = sum(len(run.written) for run in runs if run.matches)
        if (share := matched / max(1, sum(len(run.written) for run in runs))) < _LEAST_MATCHED:
            raise InputError(f"{path} has only {share:.0%} of the text's words; is it the same programme?")
        if source.words == "recognised":
            joined += as_recognised(document, runs, source.language)
        else:
            joined.append(replace(document, times=heard_times(document, runs)))
    return joined


def heard_times(document: Document, runs: Sequence[AlignedRun]) -> list[Span]:
    """Find each token's times.

    Subtitles leave words out. The time that those took is no pause, so the word before them gets no times.
    """
    times: list[Span] = [(None, None)] * len(document.tokens)
    last_at = left_out_after = None
    for written, timed, matches in runs:
        if not written:
            left_out_after = last_at
            continue
        if left_out_after is not None:
            times[left_out_after] = None, None
        if matches or len(written) == len(timed) == 1:
            for word, other in zip(written, timed, strict=True):
                times[word.at] = other.start, other.end
        last_at = written[-1].at
    return times


def as_recognised(document: Document, runs: Sequence[AlignedRun], language: str) -> list[RecognisedDocument]:
    """Return what was heard, in one document for each stretch that the transcript follows closely."""
    stretches = [_Stretch(document, language)]
    for written, timed, matches in runs:
        if matches:
            stretches[-1].add_matching(written, timed)
        elif max(len(written), len(timed)) > _LONGEST_MISMATCH_WORDS:
            stretches.append(_Stretch(document, language))
        else:
            stretches[-1].add_misheard(written, timed)
    return [stretch.document() for stretch in stretches if stretch.tokens]


def align_with_recording(document: Document, heard: Sequence[Word], language: str) -> list[AlignedRun]:
    """Pair the transcript's words with those that were heard, run by run."""
    written, starts_line = [], True
    for word in written_words(document.tokens, language, line_starts=document.line_starts):
        token = Token(word.before.replace(" ", ""), word.word, "".join(word.runs).replace(" ", ""))
        written.append(_TranscriptWord(word.at, token, starts_line))
        starts_line = word.ends_line
    bare = written_words([word.word for word in heard], language)
    timed = [replace(heard[word.at], word=word.word) for word in bare]
    keys = [spoken_form(word.token.word) for word in written], [spoken_form(word.word) for word in bare]
    return [AlignedRun(written[ours], timed[theirs], matches) for ours, theirs, matches in blocks(*keys)]


class _Stretch:
    """One document of recognised words, as it is put together."""

    def __init__(self, transcript: Document, language: str) -> None:
        self._transcript, self._language = transcript, language
        self.tokens: list[Token] = []
        self._times: list[Span] = []
        self._line_starts = {0}
        self._misheard: set[int] = set()
        self._edits: list[Edit] = []

    def add_matching(self, written: Sequence[_TranscriptWord], heard: Sequence[Word]) -> None:
        for word, timed in zip(written, heard, strict=True):
            self._edits.append(Edit(spoken := spoken_form(word.token.word), spoken))
            self._append(word.token, timed, word.starts_line)

    def add_misheard(self, written: Sequence[_TranscriptWord], heard: Sequence[Word]) -> None:
        """The wrong words take the marks of the right ones, counted from the end of the run."""
        self._note_errors(written, heard)
        surplus = len(written) - len(heard)
        if surplus > 0:
            self._drop(written[:surplus])
        for at, timed in enumerate(heard, surplus):
            stem = timed.word.lower()
            after = written[at].token.after if at >= 0 else ""
            is_first = at == surplus and bool(written)
            if is_first and written[0].token.word[0].isupper():  # an abbreviation's dot is judged by this
                stem = stem.capitalize()
            self._misheard.add(len(self.tokens))
            before = written[0].token.before if is_first else ""
            self._append(Token(before, stem, after), timed, is_first and written[0].starts_line)

    def document(self) -> RecognisedDocument:
        timed = any(start is not None for start, _ in self._times)
        return RecognisedDocument(
            ["".join(token) for token in self.tokens],
            frozenset(self._line_starts),
            self._times if timed else None,
            self._transcript.cased,
            self._transcript.id,
            misheard=frozenset(self._misheard),
            edits=self._edits,
        )

    def _append(self, token: Token, timed: Word, starts_line: bool) -> None:
        if starts_line:
            self._line_starts.add(len(self.tokens))
        self.tokens.append(token)
        self._times.append((timed.start, timed.end))

    def _drop(self, unheard: Sequence[_TranscriptWord]) -> None:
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

    def _note_errors(self, written: Sequence[_TranscriptWord], heard: Sequence[Word]) -> None:
        """A filler that was left out, or a number that is written another way, is no error."""
        said = self._spoken(written)
        given = [spoken_form(word.word) for word in heard]
        given = [word for word in given if word not in conventions(self._language).fillers]
        if not any(character.isdigit() for word in said + given for character in word):
            longest = max(len(said), len(given))
            self._edits += map(Edit, *([""] * (longest - len(side)) + side for side in (said, given)))

    def _spoken(self, written: Sequence[_TranscriptWord]) -> list[str]:
        spoken = (spoken_form(word.token.word) for word in written)
        return [word for word in spoken if word not in conventions(self._language).fillers]
