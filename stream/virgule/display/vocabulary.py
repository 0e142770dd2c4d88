"""The words and rules that a house style has in one language: the `[display]` table of its file."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import msgspec

from virgule.errors import SettingsError
from virgule.text.languages import Conventions, WordList, conventions, primary_language
from virgule.text.phrases import Phrases


class Numeral(NamedTuple):
    """The smallest part of a spoken number: `two`, `hundred`, or the `vierzig` in `zweiundvierzig`."""

    value: int
    is_ordinal: bool = False
    is_alone: bool = False
    """It ends no longer number, as `premier` does not."""


AND = Numeral(-1)
"""The conjunction in `a hundred and one` and in `einundzwanzig`."""


class _Table(msgspec.Struct, forbid_unknown_fields=True):
    """The keys of the table. rules.toml says what each means."""

    numbers: str = ""
    ordinals: str = ""
    ordinal_endings: str = ""
    lone_ordinals: str = ""
    ands: str = ""
    features: str = ""
    fractions: str = ""
    currencies: str = ""
    ordinal_marks: str = ""
    ordinal_kinds: str = ""
    inflections: dict[str, str] = {}
    words: dict[str, str] = {}
    rules: dict[str, str] = {}


@dataclass(frozen=True, slots=True, eq=False)
class Vocabulary:
    """A language's table, ready for use, with the lists and rules that all languages share."""

    language: str
    numerals: Mapping[str, Numeral]
    """By their spelling. A spelling that ends in a hyphen occurs only inside a longer word."""
    beginnings: tuple[str, ...]
    """Their first letters, by which most words are ruled out at a glance."""
    names: Mapping[int, str]
    """The first spelling of each value, with which the rest of a number is spelled out."""
    features: WordList
    fractions: Phrases[str]
    currencies: Mapping[str, str]
    """ISO 4217 codes, by the currency's name."""
    ordinal_marks: Mapping[str, str]
    ordinal_kinds: Mapping[str, str]
    inflections: Mapping[str, str]
    words: Mapping[str, WordList]
    rules: Mapping[str, str]


@lru_cache(maxsize=256)
def vocabulary_of(tag: str) -> Vocabulary:
    """Read a language's table. A language with no file has no numerals, and so gets no figures."""
    if (language := primary_language(tag)) != tag:
        return vocabulary_of(language)
    return read_vocabulary(language, conventions(language))


def read_vocabulary(language: str, known: Conventions) -> Vocabulary:
    shared = _shared_table()
    try:
        table = msgspec.convert(known.display, _Table)
        numerals = _numerals(table)
        for pattern in table.inflections:
            re.compile(pattern)
        if numerals and not {0, 1, 2} <= {numeral.value for numeral in numerals.values()}:
            raise ValueError("its numbers need 0, 1 and 2")
    except (ValueError, re.error) as error:
        raise SettingsError(f"the [display] table for {language} is not valid: {error}") from None
    cardinals = {value: word for word, (value, is_ordinal, _) in reversed(numerals.items()) if not is_ordinal}
    unsaid = (70, 80, 90) if "scores" in table.features else ()  # which few speakers of French say
    currencies = _listed(table.currencies)
    words = {name: frozenset(text.split()) for name, text in (shared.words | table.words).items()}
    words["percent"] |= {known.percent.replace(" ", "_"), "%"}
    words |= {"and": frozenset(table.ands.split()), "articles": known.articles}
    words["small_words"] = known.articles | known.prepositions | known.conjunctions | known.function_words
    words["determiners"] = known.articles | words["pointing"]
    sizes = {word: numeral.value for word, numeral in numerals.items() if not numeral.is_ordinal}
    words["scales"] = frozenset(word for word in sizes if sizes[word] >= 1000)
    words["multipliers"] = words["scales"] | {word for word in sizes if sizes[word] == 100}
    rules = {name: table.rules.get(name, "") + text for name, text in shared.rules.items()}
    rules["currency_name"] += "\n".join(f"{name} => {code}" for name, code in currencies.items())
    return Vocabulary(
        language,
        numerals,
        tuple({word[:3].rstrip("-") for word in numerals}),
        {value: cardinals[value] for value in sorted(cardinals, reverse=True) if value not in unsaid},
        frozenset(table.features.split()),
        Phrases({phrase.replace("_", " "): digits for phrase, digits in _listed(table.fractions).items()}),
        currencies,
        _listed(table.ordinal_marks),
        _listed(table.ordinal_kinds),
        table.inflections,
        words,
        table.rules | rules,
    )


@lru_cache(maxsize=1)
def _shared_table() -> _Table:
    return msgspec.convert(tomllib.loads(Path(__file__).with_name("rules.toml").read_text("utf-8")), _Table)


def _numerals(table: _Table) -> dict[str, Numeral]:
    numerals = {word: Numeral(int(float(value))) for word, value in _listed(table.numbers).items()}
    for stem, value in _listed(table.ordinals).items():
        for ending in table.ordinal_endings.split() or [""]:
            numerals.setdefault(stem + ending, Numeral(int(value), is_ordinal=True))
    numerals |= {
        word: Numeral(int(value), True, True) for word, value in _listed(table.lone_ordinals).items()
    }
    return numerals | dict.fromkeys(table.ands.split(), AND)


def _listed(text: str) -> dict[str, str]:
    """Each word of `0 zero nought, 1 one`, with the key that it is listed under."""
    entries = map(str.split, filter(str.strip, text.split(",")))
    return {word: key for key, *words in entries for word in words}
