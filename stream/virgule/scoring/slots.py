"""Written text as the things that are scored: each word, with the marks between it and the next."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from virgule.messages import RestoredWord, Word
from virgule.settings import Style
from virgule.text.labels import Label, Mark
from virgule.text.normalising import normalise_speech
from virgule.text.words import is_address, is_tag, split_token, spoken_form

_OPENERS = tuple("(„«“‘¿¡")
_QUOTES = re.compile("[“”„«»‘’']")
_DASHES = re.compile("[-–—]+")
_INNER_BREAK = re.compile(r"(?<=[^\W\d])(--+|—|\.\.\.|…)(?=[^\W\d])")


@dataclass(slots=True)
class Slot:
    source: Word
    text: str
    """As written, for people to read."""
    word: str
    key: str
    """The word whatever its case, by which transcripts are aligned."""
    marks: str
    """All up to the next word, that word's opening marks included, with one style of quote and dash."""
    score: float = 0.0

    @property
    def mark(self) -> Mark:
        return _mark_of(self.marks)

    @property
    def cased(self) -> str:
        """The word's spelling if it has any capital, else nothing."""
        if self.word == self.word.lower():
            return ""
        return unicodedata.normalize("NFC", self.word).replace("’", "'").rstrip(".-")


def slots_of(words: Sequence[RestoredWord], language: str, style: Style = "full") -> list[Slot]:
    """Tags such as `[music]` are no words. The dot of `Mr.` or `U.S.` is spelling, and no mark."""
    tokens = list(_tokens(words))
    if style == "speech":
        times = [(it.source.start, it.source.end) for it in tokens]
        texts = normalise_speech([it.text for it in tokens], language, times)
        tokens = [replace(it, text=text) for it, text in zip(tokens, texts, strict=True)]
    slots: list[Slot] = []
    opening = ""
    for token in tokens:
        before, word, after = split_token(token.text, language)
        if word and not is_tag(word):
            if slots:
                slots[-1].marks += _neutral(opening + before)
            text, opening = opening + token.text, ""
            slots.append(Slot(token.source, text, word, spoken_form(word), _neutral(after), token.score))
        elif not word and after.startswith(_OPENERS):
            opening += after
        elif slots and after and not (word and slots[-1].mark):  # `so, [cough], then` has one comma
            slots[-1].marks += _neutral(after)
            slots[-1].text += after if word else f" {after}"
    if style == "basic":
        for slot in slots:
            slot.marks = slot.mark.written
            slot.text = slot.word + slot.marks
    return slots


def _tokens(words: Sequence[RestoredWord]) -> Iterator[RestoredWord]:
    """As a reader would part them: `well-` joined to `known` is one word, and `yes—but` is two."""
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
def _neutral(marks: str) -> str:
    return "".join(_DASHES.sub("–", _QUOTES.sub('"', marks)).replace("…", "...").split())


@lru_cache(maxsize=1024)
def _mark_of(marks: str) -> Mark:
    return Label(marks).mark
