"""Punctuated text as words, each with the marks between it and the next.

Scoring, the speech style's normaliser and training all read text through `written_words`, so they agree on
what a word is and on which word each mark belongs to.
"""

from collections.abc import Container, Sequence
from dataclasses import dataclass, field

from virgule.text.labels import Opener
from virgule.text.words import APOSTROPHES, is_tag, split_token, spoken_form

QUOTES = frozenset('"“”„«»‘' + APOSTROPHES)

_LONE_OPENERS = tuple("(«„“¿¡")
_APOSTROPHES = tuple(APOSTROPHES)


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
