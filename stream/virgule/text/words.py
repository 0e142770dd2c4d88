"""Where a word ends and its marks begin."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from virgule.text.languages import conventions

APOSTROPHES = "'’"
TURN_SIGN = ">>"
"""What captions put before another speaker's words."""

_SPACES = "".join(filter(str.isspace, map(chr, range(0x3001))))
_MARKS = '.,;:!?…"“”„«»‘()—–-¿¡' + APOSTROPHES + _SPACES

_INITIALS = re.compile(r"(?:[^\W\d_]\.)+[^\W\d_]")
_CLIPPED = re.compile(r"\d\d(?:s|\b)|(?:em|tis|twas|til|cause|bout|n|s|t|ll|re|ve|d|m)$", re.IGNORECASE)
_OPERATOR = re.compile(r"[-!?/]*[<>=](?:[-=<>/]|(?<=<)[!?])*")
"""A symbol that is drawn partly with marks, such as `-->`, `<!--` or `!=`."""
_SIGN = re.compile(rf"[♩-♬🎵🎶]+|(?=.*[<>]){_OPERATOR.pattern}|[\[\]]|%hesitation", re.IGNORECASE)
_VOWEL_OR_H = re.compile(r"[aeiouyhàâæèéêëìíîïòóôœùúû]", re.IGNORECASE)
_ADDRESS = re.compile(r"\w@\w|://|^www\.|^[@#]\w|^[\w.-]*\w\w\.[a-z]{2,}(?:[/:?]|$)", re.IGNORECASE)


class Token(NamedTuple):
    """A written token in three parts. `word` is empty if the token is marks alone."""

    before: str
    word: str
    after: str


@lru_cache(maxsize=1 << 14)
def split_token(written: str, language: str) -> Token:
    """Take the outer marks off a token, leaving on those that are part of the word's spelling.

    >>> split_token('"players\\',', "en")
    Token(before='"', word="players'", after=',')
    """
    written = written.strip()
    if not written.strip(_MARKS + "[]"):
        return Token("", "", written)
    if (symbol := _OPERATOR.search(written)) and not written.replace(symbol[0], "", 1).strip(_MARKS):
        return Token(*written.partition(symbol[0]))
    start = len(written) - len(written.lstrip(_MARKS))
    end = len(written.rstrip(_MARKS))
    before, word, after = written[:start], written[start:end], written[end:]
    if _opens_word(before, word, language):
        before, word = before[:-1], before[-1] + word
    if _closes_word(before, word, after, language):
        word, after = word + after[0], after[1:]
    return Token(before, word, after)


def _opens_word(before: str, word: str, language: str) -> bool:
    """Whether the last leading mark is spelling: `-0.4`, `.5`, `.net`, `-ce`, `'90s`."""
    mark = before[-1:]
    if not mark or before.endswith(mark * 2):
        return False
    if mark in APOSTROPHES:
        return bool(_CLIPPED.match(word)) or f"'{word.lower()}" in conventions(language).proclitics
    return mark == "-" or before == "." or (mark in ".–" and word[0].isdigit())


def _closes_word(before: str, word: str, after: str, language: str) -> bool:
    """Whether the first trailing mark is spelling: `u.s.`, `players'`, the broken-off `déj-`."""
    mark = after[:1]
    if not mark or after.startswith(mark * 2):
        return False
    if mark in APOSTROPHES:
        return not any(quote in before for quote in "'‘")
    if mark == ")":
        return word.count("(") > word.count(")")
    return mark == "-" or has_abbreviation_dot(word, after, language)


def has_abbreviation_dot(word: str, after: str, language: str) -> bool:
    """Whether the marks `after` a word start with a dot that is part of its spelling."""
    return after.startswith(".") and not after.startswith("..") and is_abbreviation(word, language)


def is_abbreviation(word: str, language: str) -> bool:
    """Whether a dot after this word would be an abbreviation's."""
    known, key = conventions(language), word.lower()
    return key in known.titles or key in known.abbreviations or bool(_INITIALS.fullmatch(word))


def is_tag(word: str) -> bool:
    """Whether this is a recogniser's note, such as `[music]` or `<unk>`, or one end of a longer note."""
    return word.startswith(("[", "<")) or word.endswith(("]", ">"))


def is_sign(written: str) -> bool:
    """Whether this is a sign that stands by itself and is not said, such as `♪`, `>>`, `-->` or `[`."""
    return bool(_SIGN.fullmatch(written))


def starts_passage(tag: str) -> bool:
    """Whether no sentence runs across this tag: `>>` for another speaker, or `♪` around a sung line."""
    return tag.startswith((TURN_SIGN, "♩", "♪", "♫", "♬", "🎵", "🎶"))


def is_piece(previous: str, token: Token, language: str) -> bool:
    """Whether `token` is the rest of the word whose spoken form is `previous`.

    Some recognisers cut words at an apostrophe or a hyphen: `j 'ai`, `l' heure`, `we 've`, `pouvez -vous`.
    """
    known = conventions(language)
    if not previous[-1:].isalnum():
        return previous[-1:] == "'" and previous[:-1] in known.elisions and not token.before
    piece = spoken_form(token.before + token.word)
    if piece[0] == "-":
        return piece[1:2].isalpha()
    if piece in known.enclitics:
        return True
    is_quoted = any(mark in APOSTROPHES for mark in token.after) or token.word[-1] in APOSTROPHES
    return piece[0] == "'" and not is_quoted and bool(known.elisions and _VOWEL_OR_H.match(piece, 1))


@lru_cache(maxsize=1 << 14)
def leads_on(token: Token) -> bool:
    """Whether the recogniser's sentence goes on after this token, in text that is not all in capitals."""
    ends = token.word.endswith(".") or (token.after and any(mark in token.after for mark in ".!?…:"))
    return not ends and not token.word.isupper()


def is_address(word: str) -> bool:
    """Whether this is a web address, mail address or handle, whose case is not ours to change."""
    return bool(_ADDRESS.search(word))


def spoken_form(word: str) -> str:
    """The one spelling that the model reads, whatever the case, accents and apostrophes of the input."""
    key = unicodedata.normalize("NFC", word).lower().replace("’", "'")
    return key.rstrip(".-") or key
