"""Capitals: the four cases that the model chooses from, and how each is spelled."""

import re
import unicodedata
from collections.abc import Mapping
from enum import IntEnum
from itertools import pairwise

from virgule.text.languages import conventions
from virgule.text.words import is_address, spoken_form


class Case(IntEnum):
    """How a word is written in the middle of a sentence."""

    LOWER = 0
    CAPITAL = 1
    UPPER = 2
    MIXED = 3


_ELISION = re.compile(r"(\w+)['’](?=\w)")
_POSSESSIVE = re.compile(r"(?<=\w)['’]\w{1,2}$")
_PARTICLES = frozenset(
    "aan am an and de del den der des du en et la le les lès op sur upon van von y".split()
)
_PART_START = re.compile(r"(?:^|(?<=[-/&])|(?<=^\w['’])|(?<=^mc))\w")


def recase(
    word: str, case: Case, language: str, *, starts_sentence: bool, spellings: Mapping[str, str]
) -> str:
    """Write `word` in the given case, changing nothing else about it.

    `spellings` holds the mixed forms, such as `iPhone`, by their spoken form. They win over `case`.
    """
    if word.isascii() and word.isalpha() and word.islower() and word not in spellings:  # as most words are
        if not case and not starts_sentence:
            return word
        if case <= Case.CAPITAL and not conventions(language).digraphs:
            return word.capitalize()
    if is_address(word):
        return _lower(word) if word.isupper() else word
    composed = unicodedata.normalize("NFC", word)
    elided, stem = split_elision(composed, language)
    if is_mixed(stem):
        written = stem
    elif (known := spellings.get(spoken_form(stem))) is not None:
        written = _copy_case(known, _lower(stem))
    else:
        written = _in_case(_lower(stem), case, language)
    written = _lower(elided) + written
    if starts_sentence and (elided or not is_mixed(written)):
        written = _capitalise(written, language)
    return written if composed == word else unicodedata.normalize("NFD", written)


def respell(word: str, spelling: str, language: str = "", *, starts_sentence: bool) -> str:
    """Give `word` the capitals of a glossary's `spelling`, which may lack its `l'` or its `'s`."""
    composed = unicodedata.normalize("NFC", word)
    written = _lower(composed)
    at = max(0, spoken_form(written).find(spoken_form(spelling)))
    written = written[:at] + _copy_case(spelling, written[at:])
    if starts_sentence and (at or not (is_mixed(written) or is_address(written))):
        written = _capitalise(written, language)
    return written if composed == word else unicodedata.normalize("NFD", written)


def split_elision(word: str, language: str) -> tuple[str, str]:
    """Split `l'ONU` into `l'` and `ONU`. The first part is empty for most words."""
    match = _ELISION.match(word)
    if match and match[1].lower() in conventions(language).elisions:
        return match[0], word[match.end() :]
    return "", word


def is_mixed(word: str) -> bool:
    """Whether a capital follows a small letter, as in `iPhone` and `McDonald`: nobody does that by chance."""
    return any(left.islower() and right.isupper() for left, right in pairwise(word))


def _in_case(word: str, case: Case, language: str) -> str:
    match case:
        case Case.LOWER:
            return word
        case Case.CAPITAL:
            return _capitalise(word, language)
        case Case.UPPER:
            end = suffix.start() if (suffix := _POSSESSIVE.search(word)) else len(word)
            return _upper(word[:end]) + word[end:]
        case Case.MIXED:
            known, parts = conventions(language), word.split("-")
            small = known.articles | known.prepositions | _PARTICLES  # as in `Stoke-on-Trent`
            return "-".join(
                part
                if 0 < at < len(parts) - 1 and part in small
                else _PART_START.sub(lambda letter: _upper(letter[0]), part)
                for at, part in enumerate(parts)
            )


def _capitalise(word: str, language: str) -> str:
    known = conventions(language)
    if spoken_form(word) in known.proclitics:
        return word
    first = next((at for at, character in enumerate(word) if character.isalnum()), 0)
    end = first + (2 if word[first : first + 2].lower() in known.digraphs else 1)
    return word[:first] + _upper(word[first:end]) + word[end:]


def _copy_case(pattern: str, word: str) -> str:
    cased = (_upper(mine) if theirs.isupper() else mine for mine, theirs in zip(word, pattern, strict=False))
    return "".join(cased) + word[len(pattern) :]


# `str.upper` respells some letters (ß to SS, µ to Greek Μ), so only reversible changes are made.


def _upper(text: str) -> str:
    return "".join(letter.upper() if letter.upper().lower() == letter else letter for letter in text)


def _lower(text: str) -> str:
    return "".join(letter.lower() if len(letter.lower()) == 1 else letter for letter in text)
