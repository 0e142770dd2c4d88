"""A word between its arrival and its commit."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from functools import lru_cache
from typing import NamedTuple

from virgule.messages import Word
from virgule.text.casing import Case
from virgule.text.labels import Label
from virgule.text.languages import conventions
from virgule.text.words import Token, is_tag, split_token, spoken_form

_OPENERS = "(„«“‘¿¡"
_MAX_MARKS = 12
_LONGEST_TAG_WORDS = 6


class Kind(Enum):
    WORD = "word"
    FILLER = "filler"
    """An `uh` in the speech style: hidden from the model, and given a case but no marks."""
    TAG = "tag"
    """A `[music]`: hidden from the model, and written as it came."""


class SpokenWord(NamedTuple):
    """All of a word that the model reads."""

    spoken: str
    start: float | None
    end: float | None
    speaker: object


class Prediction(NamedTuple):
    label: Label = Label()
    case: Case = Case.LOWER
    score: float = 0.0
    sure: bool = False
    """Good enough to commit."""


UNJUDGED = Prediction()


@dataclass(slots=True)
class PendingWord:
    source: Word
    token: Token
    said: SpokenWord
    kind: Kind
    final: bool = False
    changed_s: float = 0.0
    """The stream's time when the word last changed."""
    changed_words: int = 0
    """How many words the stream had heard then."""
    guess: Prediction | None = None
    """The model's latest choice, if it has seen the word."""
    shown: Prediction = UNJUDGED
    """What is shown while the word is pending, which is more cautious."""


class ParsedWords(NamedTuple):
    stray_marks: str
    """Closing marks that came before any word, and so belong to the previous message's last."""
    words: list[PendingWord]


def hear(words: Sequence[Word], language: str, *, hide_fillers: bool) -> ParsedWords:
    """Take a message's words apart. A token of marks alone is no word: it joins its neighbour's marks."""
    heard: list[PendingWord] = []
    stray = opening = ""
    for word in words:
        token, spoken, kind = _analyse(word.word, language, hide_fillers)
        if token.word:
            if opening:
                token, opening = token._replace(before=opening + token.before), ""
            heard.append(
                PendingWord(word, token, SpokenWord(spoken, word.start, word.end, word.speaker), kind)
            )
        elif token.after and token.after[0] in _OPENERS:
            opening = (opening + token.after + _space(token.after, language))[:_MAX_MARKS]
        elif heard:
            attach(heard[-1], token.after, language)
        else:
            stray = (stray + token.after)[:_MAX_MARKS]
    return ParsedWords(stray, heard)


def tag_words_left(word: PendingWord, left: int) -> int:
    """How many more words may belong to a tag such as `[crowd cheers loudly]`, once `word` is past."""
    stem = word.token.word
    if "]" in stem:
        return 0
    return _LONGEST_TAG_WORDS if stem.startswith("[") else max(0, left - 1)


def attach(word: PendingWord, marks: str, language: str) -> None:
    if marks and len(word.token.after) < _MAX_MARKS:
        word.token = word.token._replace(
            after=word.token.after + _space(marks, language) + marks[:_MAX_MARKS]
        )


def _space(marks: str, language: str) -> str:
    return " " if marks[0] in conventions(language).spaced_marks + "—–-" else ""


@lru_cache(maxsize=1 << 14)
def _analyse(written: str, language: str, hide_fillers: bool) -> tuple[Token, str, Kind]:
    # A line break inside a word would break a caption, so any but a no-break space becomes a plain one.
    token = split_token(" ".join(filter(None, written.translate(_BREAKS).split(" "))), language)
    spoken = spoken_form(token.word)
    if is_tag(token.word):
        return token, spoken, Kind.TAG
    return (
        token,
        spoken,
        Kind.FILLER if hide_fillers and spoken in conventions(language).fillers else Kind.WORD,
    )


_BREAKS = str.maketrans(dict.fromkeys("\t\n\v\f\r\x1c\x1d\x1e\x85\u2028\u2029", " ") | {"\ufeff": ""})
