"""Which spoken words a recogniser's figure, such as `74`, `3%` or `$2.50`, can stand for."""

import re
from collections.abc import Sequence
from enum import Enum
from functools import lru_cache
from itertools import chain

from virgule.display.numerals import numerals_of
from virgule.display.vocabulary import AND, WordTables, vocabulary_of
from virgule.text.languages import conventions

_CURRENCIES = {"$": "USD", "£": "GBP", "€": "EUR", "¥": "JPY"}
_FIGURE = re.compile(r"([$£€¥]?)(\d{1,3}(?:[, ]\d{3})+|\d{1,15})(?:[.,](\d{1,2}))? ?([%$£€¥]?)")


class NumberPart(Enum):
    """What a word can be in a number."""

    NONE = 0
    FIGURE = 1
    NUMERAL = 2
    UNIT = 3
    LINK = 4
    """A word such as `and`, `point` or `a`, which is part of a number only if more of it follows."""


@lru_cache(maxsize=1 << 14)
def number_part(spoken: str, language: str) -> NumberPart:
    if any(map(str.isdigit, spoken)):
        return NumberPart.FIGURE
    vocabulary = vocabulary_of(language)
    if numerals := numerals_of(spoken, vocabulary):
        return NumberPart.LINK if numerals[0] is AND else NumberPart.NUMERAL
    return _units_and_links(vocabulary).get(spoken, NumberPart.NONE)


@lru_cache(maxsize=64)
def _units_and_links(vocabulary: WordTables) -> dict[str, NumberPart]:
    phrases = (*vocabulary.percents.entries, *vocabulary.symbols.entries)
    units = chain(vocabulary.currencies, vocabulary.cents, (phrase[-1] for phrase in phrases))
    links = chain(vocabulary.points, vocabulary.indefinite, vocabulary.zeros, vocabulary.repeats)
    links = chain(links, vocabulary.cent_links, *phrases)
    return dict.fromkeys(links, NumberPart.LINK) | dict.fromkeys(units, NumberPart.UNIT)


def rest_of(spoken: Sequence[str], figure: str, language: str) -> list[str] | None:
    """The words that `figure` says beyond those `spoken`, or None if it says more but they cannot be spelled.

    >>> rest_of(["seventy"], "74%", "en")
    ['four', 'percent']
    """
    vocabulary, parts = vocabulary_of(language), [number_part(word, language) for word in spoken]
    match = _FIGURE.fullmatch(figure)
    if not match or NumberPart.UNIT in parts:
        return []
    rest: list[str] | None = []
    if not any(word in vocabulary.points for word in spoken):
        rest = _rest_of_whole(_value(spoken, vocabulary), int(re.sub(r"\D", "", match[2])), vocabulary)
        if rest is not None and match[3] and match[3].strip("0") and not match[1] and vocabulary.points:
            rest += [min(vocabulary.points), *(_name(int(digit), vocabulary) or digit for digit in match[3])]
    return None if rest is None else rest + _unit(match[1] or match[4], figure, language)


def _value(spoken: Sequence[str], vocabulary: WordTables) -> int:
    total = group = 0
    for word in spoken:
        for value, _ in numerals_of(word, vocabulary) or ():
            if value >= 1000:
                total, group = total + max(group, 1) * value, 0
            elif value == 100:
                group = max(group, 1) * value
            elif value > 0:
                group += value
    return total + group


def _rest_of_whole(said: int, whole: int, vocabulary: WordTables) -> list[str] | None:
    """The words that lead on from `said` to `whole`. There are none if `whole` does not begin that way."""
    rest, room = whole - said, 10 ** (len(str(said)) - len(str(said).rstrip("0")))
    if 10 < said <= 20 and whole // 100 == said:  # a year
        rest, room = whole % 100, 100
    if not said or not 0 < rest < room:
        return []
    if name := _name(rest, vocabulary):
        return [name]
    tens, units = _name(rest // 10 * 10, vocabulary), _name(rest % 10, vocabulary)
    is_plain = rest < 100 and not vocabulary.grammar & {"units-first", "and-after-tens", "scores"}
    return [tens, units] if is_plain and tens and units else None


def _name(value: int, vocabulary: WordTables) -> str | None:
    names = (name for name, numeral in vocabulary.numbers.items() if numeral == (value, False))
    return next((name for name in names if not name.endswith("-")), None)


def _unit(sign: str, figure: str, language: str) -> list[str]:
    if sign == "%":
        return conventions(language).percent.split()
    names = [
        name for name, code in vocabulary_of(language).currencies.items() if code == _CURRENCIES.get(sign)
    ]
    return names[:1] if figure.strip(sign) == "1" else names[:2][-1:]
