"""The words that a house style needs in one language, read from the `[display]` table of its file."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cache
from typing import Any, Generic, NamedTuple, TypeVar

from virgule.text.languages import WordList, conventions, primary_language

Value = TypeVar("Value")


class Numeral(NamedTuple):
    """The smallest part of a spoken number: `two`, `hundred`, or the `vierzig` in `zweiundvierzig`."""

    value: int
    is_ordinal: bool = False


AND = Numeral(-1)
"""The conjunction in `a hundred and one` and in `einundzwanzig`."""


class Phrases(Generic[Value]):
    """A table whose keys are runs of words, and which can be searched one word at a time."""

    def __init__(self, entries: Mapping[str, Value]) -> None:
        self.entries = {tuple(phrase.split()): value for phrase, value in entries.items()}
        self.beginnings = {words[:length] for words in self.entries for length in range(1, len(words))}
        self.first_words = {words[0] for words in self.entries}

    def longest(self, words: Sequence[str], at: int) -> tuple[int, Value] | None:
        """The length and the value of the longest phrase that starts at a place."""
        found = [key for key in self.entries if key == tuple(words[at : at + len(key)])]
        return (len(best := max(found, key=len)), self.entries[best]) if found else None


@dataclass(frozen=True, slots=True, eq=False)
class WordTables:
    """One language's words for figures and for masking. The fields are the keys of the table."""

    language: str
    numbers: Mapping[str, Numeral] = field(default_factory=dict)
    """Numerals by their spelling. A spelling that ends in a hyphen occurs only inside a longer word.

    The file lists each value before its spellings, as in `0 zero nought, 1 one`. Its `ordinals` are written
    in the same way, or as stems if it has `ordinal_endings`. Its `ands` are the conjunctions inside numbers.
    """
    names: Mapping[int, str] = field(default_factory=dict)
    """The first spelling of each value, with which the rest of a number is spelled out."""
    inflections: Mapping[str, str] = field(default_factory=dict)
    """Regular expressions, with their replacements, that mend a number which is spelled with those names."""
    negations: WordList = frozenset()
    minus: WordList = frozenset()
    grammar: WordList = frozenset()
    """The ways in which numerals combine, beyond the plainest.

    `counted-hundreds` is for `two hundred`, `units-first` for `einundzwanzig`, `scores` for
    `quatre-vingt-onze`, and `ordinal-years` for `dwa tysiące dwudziesty`. `and-after-twenty`,
    `and-after-tens`, `and-after-hundreds` and `and-after-millions` say where a conjunction goes.
    """
    never_first: WordList = frozenset()
    """Numerals that need a number before them, such as the plural `tysiące`."""
    indefinite: WordList = frozenset()
    """Indefinite articles that can also mean one."""
    ambiguous: WordList = frozenset()
    """Numerals that are ordinary words too, and so are figures only with a unit or in a longer number."""
    zeros: WordList = frozenset()
    """Words that mean zero only among other digits, such as `oh`."""
    repeats: Mapping[str, str] = field(default_factory=dict)
    """How many times a word such as `double` repeats the next digit. The file lists each count first."""
    points: WordList = frozenset()
    """How the decimal separator is said."""
    fractions: Phrases[str] = field(default_factory=lambda: Phrases({}))
    """Decimals by the words that stand for them before a unit, such as `and a half`."""
    between: WordList = frozenset()
    """Words after which a conjunction may join the two ends of a range, and not the parts of one number."""
    range_words: WordList = frozenset()
    vague: WordList = frozenset()
    """Words that make the next numeral no exact number, as in `several hundred`."""
    percents: Phrases[bool] = field(default_factory=lambda: Phrases({}))
    """How the percent sign is said. The file gives the ways other than its `percent`, with commas between."""
    currencies: Mapping[str, str] = field(default_factory=dict)
    """ISO 4217 codes by the currency's name. The file lists each code before its names."""
    not_money: WordList = frozenset()
    """Words after which a currency's name is part of another name, as in `euro zone`."""
    weights: WordList = frozenset()
    """Currencies' names that are also units of weight."""
    weighing: WordList = frozenset()
    """Words near one of those that show it to be a weight."""
    cents: WordList = frozenset()
    """Names for the hundredth part of a currency."""
    cent_links: WordList = frozenset()
    """Words other than the conjunction that may come before the cents, as in `dos euros con veinte`."""
    measures: WordList = frozenset()
    """Units that stay in words, and put even a small number into figures."""
    symbols: Phrases[str] = field(default_factory=lambda: Phrases({}))
    """Units that are abbreviated, each with what is written straight after the figure."""
    dialling: WordList = frozenset()
    """Words that announce a telephone number or a code."""
    phrases: Phrases[str] = field(default_factory=lambda: Phrases({}))
    """Names and idioms that have a fixed form with figures, such as `COVID-19`."""
    offensive: WordList = frozenset()
    """The starter list for masking. A word that also has an innocent meaning is left out."""
    cues: Mapping[str, str] = field(default_factory=dict)
    """Word lists for rules that only this language has."""


@cache
def vocabulary_of(language: str) -> WordTables:
    """Read a language's table. A language with no file has an empty vocabulary, and so gets no figures."""
    if (primary := primary_language(language)) != language:
        return vocabulary_of(primary)
    known = conventions(language)
    table: dict[str, Any] = dict(known.display)
    for key in fields(WordTables):
        if key.name in table and isinstance(key.default, frozenset):
            table[key.name] = frozenset(table[key.name].split())

    numbers = {word: Numeral(int(float(value))) for value, word in listed(table.get("numbers", ""))}
    endings = table.pop("ordinal_endings", "").split() or [""]
    for value, stem in listed(table.pop("ordinals", "")):
        numbers |= {stem + ending: Numeral(int(value), is_ordinal=True) for ending in endings}
    table["numbers"] = numbers | dict.fromkeys(table.pop("ands", "").split(), AND)
    names = {numeral.value: word for word, numeral in reversed(table["numbers"].items()) if not numeral[1]}
    unsaid = (70, 80, 90) if "scores" in table.get("grammar", ()) else ()
    table["names"] = {value: names[value] for value in sorted(names, reverse=True) if value not in unsaid}
    for name in ("currencies", "repeats"):
        table[name] = {word: listed_as for listed_as, word in listed(table.get(name, ""))}
    percents = [known.percent, "%", *table.get("percents", "").split(",")]
    table["percents"] = Phrases(dict.fromkeys(filter(str.strip, percents), True))
    table |= {key: Phrases(table.get(key, {})) for key in ("fractions", "symbols", "phrases")}
    return WordTables(language, **table)


def listed(text: str) -> Iterator[tuple[str, str]]:
    """Yield each word of `0 zero nought, 1 one` with the key that it is listed under."""
    for entry in filter(str.strip, text.split(",")):
        key, *words = entry.split()
        yield from ((key, word) for word in words)
