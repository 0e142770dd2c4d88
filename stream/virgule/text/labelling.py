"""Punctuated text as labelled words: each word, with the marks between it and the next.

Scoring, the speech style's normaliser and training all read text through `written_words`, so they agree on
what a word is and on which word each mark belongs to. `label_of` turns those marks into the model's label.
"""

import re
from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from virgule.text.labels import ABBREVIATION_DOT, Label, Opener
from virgule.text.languages import Conventions, conventions
from virgule.text.words import APOSTROPHES, is_tag, split_token, spoken_form

QUOTES = frozenset('"“”„«»‘' + APOSTROPHES)

_LONE_OPENERS = tuple("(«„“¿¡")
_APOSTROPHES = tuple(APOSTROPHES)
_DASHES = dict.fromkeys("—–-", "–")
_CLOSING = {mark: mark for mark in ".,;:!?…)"} | _DASHES | dict.fromkeys(QUOTES, "”")
_OPENING = {"(": "("} | dict.fromkeys(QUOTES, "“")
_ELLIPSIS = re.compile(r"\.{2,}")
_INITIAL = re.compile(r"[^\W\d_I]")
_LONGEST_ORDINAL_DIGITS = 3
_NO_MARK = Label()


@dataclass(slots=True)
class WrittenWord:
    """A word with its marks as they were written. A mark that stood alone keeps a space beside it."""

    at: int
    """The position of its token."""
    before: str
    """The marks that open it, such as `“` or `¿`."""
    word: str
    after: str
    """The marks that close it."""
    skipped: list[tuple[int, str]] = field(default_factory=list)
    """The position and the closing marks of each tag or filler between it and the next word."""
    ends_line: bool = False

    @property
    def opener(self) -> Opener:
        """The inverted mark with which it opens a question or an exclamation."""
        if "¿" in self.before:
            return Opener.QUESTION
        return Opener.EXCLAMATION if "¡" in self.before else Opener.NONE

    @property
    def runs(self) -> list[str]:
        """Its own closing marks, then those of each tag or filler."""
        return [self.after, *(marks for _, marks in self.skipped)]


def written_words(
    tokens: Sequence[str],
    language: str,
    span: range | None = None,
    *,
    line_starts: Container[int] = (),
    fillers: Container[str] = (),
) -> list[WrittenWord]:
    """Find the words among the tokens in `span`, or among them all. Tags and `fillers` are no words.

    >>> [(word.before, word.word, word.after) for word in written_words("Dijo : « ¿Qué? »".split(), "es")]
    [('', 'Dijo', ' :'), ('« ¿', 'Qué', '? »')]

    No mark closes a word across the start of a line, since a dash that opens a line of dialogue is layout.
    """
    words: list[WrittenWord] = []
    last = WrittenWord(-1, "", "", "")  # it takes whatever comes before the first word
    opening = ""
    in_quote = in_single_quote = False
    for at in range(len(tokens)) if span is None else span:
        before, word, after = split_token(tokens[at], language)
        if at in line_starts:
            last.ends_line = True
            in_quote = in_single_quote = False
        if not word and (after.startswith(_LONE_OPENERS) or (after == '"' and not in_quote)):
            before, after = f"{after} ", ""
        if before:
            opening += before
            in_quote |= not QUOTES.isdisjoint(before)
            in_single_quote |= "'" in before or "‘" in before
        if in_single_quote and word.endswith(_APOSTROPHES):
            word, after = word[:-1], word[-1] + after
        if word and not is_tag(word) and not (fillers and spoken_form(word) in fillers):
            words.append(last := WrittenWord(at, opening, word, after))
            opening = ""
        elif last.ends_line:
            pass
        elif word:
            last.skipped.append((at, after))
        elif after and last.skipped:
            skipped_at, marks = last.skipped[-1]
            last.skipped[-1] = skipped_at, f"{marks} {after}"
        elif after:
            last.after += f" {after}"
        if after and not QUOTES.isdisjoint(after):
            in_quote = in_single_quote = False
    return words


def label_of(word: WrittenWord, following: WrittenWord | None, language: str, *, cased: bool = True) -> Label:
    """The marks between a word and the next, in neutral typography.

    The next word tells whether the dot of an abbreviation, an initial or an ordinal also ends the sentence.
    `cased` says whether its capital, or the lack of one, can be trusted.
    """
    written, before = word.word, following.before if following else ""
    if not (word.after or word.skipped or before or written.endswith(".")):
        return _NO_MARK
    dashes = "" if word.ends_line else _neutral(before, _DASHES)
    after = _neutral(_ELLIPSIS.sub("…", " ".join(word.runs)) + dashes, _CLOSING)
    goes_on = following is not None and not word.ends_line
    next_word, known = following.word if following else "", conventions(language)
    opens_sentence = next_word[:1].isupper() and next_word.lower() in known.sentence_openers
    if written.endswith("."):
        stem = written[:-1]
        stops = (
            opens_sentence if "." in stem else next_word[:1].isupper() and stem.lower() not in known.titles
        )
        ends = (stops or not goes_on) and not after.strip("”)")
        after = ("." if ends else ABBREVIATION_DOT) + after
    elif after == "." and goes_on and _is_initial_or_ordinal(written, known):
        after = "." if opens_sentence else ABBREVIATION_DOT
    elif after == "…" and goes_on and cased and next_word[:1].islower():
        after = ","  # a hesitation, where the label would start a sentence
    return Label(after, _neutral(before, _OPENING))


def _neutral(marks: str, forms: dict[str, str]) -> str:
    """The marks that have a neutral form, in that form, and once where they were doubled."""
    return "".join(mark for mark, _ in groupby(filter(None, map(forms.get, marks)))) if marks else ""


def _is_initial_or_ordinal(written: str, known: Conventions) -> bool:
    if written.isdigit():
        return known.ordinal_dot and len(written) <= _LONGEST_ORDINAL_DIGITS
    return written.isupper() and bool(_INITIAL.fullmatch(written))
