"""Restored or written text as slots, the units that are scored: each word with the marks up to the next."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import zip_longest

from virgule.messages import RestoredWord, Word
from virgule.settings import Style
from virgule.text.labelling import QUOTES, written_words
from virgule.text.labels import Label, Mark, Opener
from virgule.text.normalising import normalise_speech
from virgule.text.words import is_address, spoken_form

_ONE_STYLE = str.maketrans(dict.fromkeys(QUOTES, '"') | {"…": "..."})
_DASHES = re.compile("[-–—]+")
_INNER_BREAK = re.compile(r"(?<=[^\W\d])(--+|—|\.\.\.|…)(?=[^\W\d])")


@dataclass(slots=True)
class Slot:
    """A word of a reference or of a system's output, with its marks."""

    source: Word
    text: str
    """All that was written from this word up to the next, tags included, for people to read."""
    word: str
    key: str
    """The word whatever its case, by which transcripts are aligned."""
    marks: str
    """All marks up to the next word, that word's opening marks included, in one style of quote and dash."""
    written_marks: str
    """The same marks as they were written."""
    mark: Mark
    """The basic class of those marks."""
    opener: Opener
    score: float
    """The model's probability for this case and these marks, or 0 if no model gave one."""

    @property
    def cased(self) -> str:
        """The word's spelling if it has any capital, else nothing."""
        if self.word == self.word.lower():
            return ""
        return unicodedata.normalize("NFC", self.word).replace("’", "'").rstrip(".-")


def slots_of(words: Sequence[RestoredWord], language: str, style: Style = "full") -> list[Slot]:
    """Make a slot for each word, in the given style. The dot of `Mr.` or `U.S.` is spelling, and no mark."""
    tokens = list(_tokens(words))
    texts = [token.text for token in tokens]
    if style == "speech":
        texts = normalise_speech(
            texts, language, [(token.source.start, token.source.end) for token in tokens]
        )
    written, slots = written_words(texts, language), list[Slot]()
    for word, following in zip_longest(written, written[1:]):
        after = word.after
        for _, run in word.skipped:
            after += "" if _neutral(after)[1] else run  # `so, [cough], then` has one comma
        run = f"{after} {following.before}" if following else after
        marks, mark = _neutral(run)
        text = " ".join(texts[word.at if slots else 0 : following.at if following else None])
        if style == "basic":
            text, marks, run = word.word + mark.written, mark.written, mark.written
        token, key = tokens[word.at], spoken_form(word.word)
        slots.append(Slot(token.source, text, word.word, key, marks, run, mark, word.opener, token.score))
    return slots


def _tokens(words: Sequence[RestoredWord]) -> Iterator[RestoredWord]:
    """Part the text as a reader would: `well-` joined to `known` is one word, and `yes—but` is two."""
    glued = ""
    for at, word in enumerate(words, 1):
        text, glued = glued + word.text, ""
        if word.join and at < len(words):
            glued = text
        elif text.isalpha() and text == word.text:
            yield word
        else:
            parts = (text if is_address(text) else _INNER_BREAK.sub(r"\1 ", text)).split()
            yield from (RestoredWord(word.source, part, word.score) for part in parts)


@lru_cache(maxsize=1024)
def _neutral(written: str) -> tuple[str, Mark]:
    """A run of marks in one typography, and its basic class."""
    marks = "".join(_DASHES.sub("–", written.translate(_ONE_STYLE)).split())
    return marks, Label(marks).mark
