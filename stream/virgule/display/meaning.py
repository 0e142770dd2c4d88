"""What a run of words says, however it is written: its numbers' values and its negations.

Revisions and scripts ask these questions of bare words in their spoken form, which have no marks or times.
"""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from enum import Enum
from functools import lru_cache
from typing import NamedTuple

from virgule.display.notation import notation_of
from virgule.display.numerals import THOUSAND, Count, extended, numerals_of, words_to
from virgule.display.vocabulary import AND, WordTables, vocabulary_of
from virgule.text.casing import split_elision

_PIECE = re.compile(r"(?<![\w%])[-−](?=\d)|\d+(?:[.,]\d+|[\s’']\d{3}\b)*|[%$£€¥₹]|[^\W\d_]+")
_SIGNS = {"%": "%", "$": "USD", "£": "GBP", "€": "EUR", "¥": "JPY", "₹": "INR"}
_SCALES = {"k": 10**3, "m": 10**6, "mn": 10**6, "b": 10**9, "bn": 10**9, "tn": 10**12}


class NumberPart(Enum):
    """What a word can be in a number."""

    NONE = 0
    FIGURE = 1
    NUMERAL = 2
    UNIT = 3
    LINK = 4
    """A word such as `and`, `point` or `a`, which is part of a number only if more of it follows."""


class _Number(NamedTuple):
    digits: str
    """Such as `-2.50` or `05`: with no grouping, and with a dot before any decimals."""
    is_written: bool = False
    is_article: bool = False


@lru_cache(maxsize=1 << 14)
def number_part(spoken: str, language: str) -> NumberPart:
    if any(map(str.isdigit, spoken)):
        return NumberPart.FIGURE
    words = vocabulary_of(language)
    if numerals := numerals_of(split_elision(spoken, words.language)[1], words):
        return NumberPart.LINK if numerals[0] is AND else NumberPart.NUMERAL
    phrases = (*words.percents.entries, *words.symbols.entries)
    if spoken in words.currencies or spoken in words.cents or any(spoken == each[-1] for each in phrases):
        return NumberPart.UNIT
    links = (words.points, words.indefinite, words.zeros, words.repeats, words.cent_links, *phrases)
    return NumberPart.LINK if any(spoken in each for each in links) else NumberPart.NONE


def is_negation(spoken: str, language: str) -> bool:
    """Whether a word is one such as `not`, `never`, `won't` or `n'est`."""
    words = vocabulary_of(language)
    return spoken.endswith("n't") or not words.negations.isdisjoint(split_elision(spoken, words.language))


def changes_meaning(before: Sequence[str], after: Sequence[str], language: str) -> bool:
    """Whether a negation came or went, or a number's value is another."""
    counts = [sum(is_negation(word, language) for word in words) for words in (before, after)]
    if "negative-concord" in vocabulary_of(language).grammar:
        counts = [min(1, count) for count in counts]
    return counts[0] != counts[1] or not same_value(before, after, language)


def same_value(first: Sequence[str], second: Sequence[str], language: str) -> bool:
    """Whether two runs of words say the same figures. A percent sign or currency counts if both have one.

    >>> same_value(["£2.5m"], "two and a half million pounds".split(), "en")
    True
    """
    (ours, our_units), (theirs, their_units) = _read(first, language), _read(second, language)
    return (our_units == their_units or not (our_units and their_units)) and _agree(ours, theirs)


def rest_of(spoken: Sequence[str], figure: str, language: str) -> list[str] | None:
    """The words that `figure` says beyond those `spoken`, or None if it does not begin that way.

    `figure` may hold its scale word too, as in `$5 million`.

    >>> rest_of(["seventy"], "74%", "en")
    ['four', 'percent']
    """
    words = vocabulary_of(language)
    (said, said_units), (numbers, units) = _read(spoken, language), _read(figure.split(), language)
    unit = [] if said_units else _name_of(units, numbers, words)
    if begun := [phrase for phrase in words.percents.entries if unit and list(phrase[:-1]) == spoken[-1:]]:
        unit = [begun[0][-1]]  # `per` was said
    if _agree(said, numbers):
        return unit
    if not said or not numbers:
        return None
    for said_as in (*_ways_to_say(figure, language), list(numbers[0].digits) * (len(said) > 1)):
        for cut in reversed(range(len(said_as))):
            later = [word for part in said_as[cut + 1 :] for word in _say(part, words)]
            for rest in _endings(spoken, said_as[cut], words):
                whole = [*spoken, *rest, *later]
                if same_value(whole, figure.split(), language):
                    whole += [] if _read(whole, language)[1] else unit
                    return _inflected(whole[len(spoken) - 1 :], words)[1:]
    return None


def _ways_to_say(figure: str, language: str) -> Iterator[list[str]]:
    """The figure as whole numbers and words: `2024` is also `20 24`, and `2.5` is `2 point 5`."""
    words = vocabulary_of(language)
    numbers, units = _read(figure.split(), language)
    digits = [number.digits.removeprefix("-") for number in numbers]
    whole, _, decimals = digits[0].partition(".")
    if units - {"%"} and len(decimals) == 2:
        yield [whole, *_name_of(units, [_Number(whole)], words), decimals]
    if re.match(r"\d{4}", figure) and whole[2:] != "00":
        yield [whole[:2], whole[2:], *digits[1:]]
    yield [part for each in digits for part in _pointed(each, words)]
    for scale in sorted(value for value in words.names if value > THOUSAND):
        yield [*_pointed(f"{Decimal(digits[0]) / scale:f}", words), words.names[scale]]


def _pointed(digits: str, words: WordTables) -> list[str]:
    whole, _, decimals = digits.partition(".")
    return [whole, *sorted(words.points)[:1], *decimals] if decimals else [whole]


def _say(part: str, words: WordTables) -> list[str]:
    if not part.isdecimal():
        return [part]
    zeros = [max(words.zeros or [words.names[0]])] * (len(part) - len(str(int(part))))
    return zeros + (words_to(int(part), Count(), words) or [])


def _endings(spoken: Sequence[str], part: str, words: WordTables) -> Iterator[list[str]]:
    """The ways to finish saying `part`, if the last few of the spoken words began it, or none of them did."""
    yield []
    for start in range(len(spoken)) if part.isdecimal() else ():
        count: Count | None = Count()
        for word in spoken[start:]:
            count = count and extended(count, words.names[1] if word in words.indefinite else word, words)
        if count and (rest := words_to(int(part), count, words)):
            yield rest
    yield _say(part, words)


def _inflected(said: list[str], words: WordTables) -> list[str]:
    text = " ".join(said)
    for pattern, replacement in words.inflections.items():
        text = re.sub(pattern, replacement, text)
    return text.split()


def _name_of(units: set[str], numbers: list[_Number], words: WordTables) -> list[str]:
    if "%" in units:
        return list(next(iter(words.percents.entries)))
    names = [name for name, code in words.currencies.items() if code in units][:2]
    return names[:1] if [number.digits for number in numbers] == ["1"] else names[-1:]


def _agree(ours: list[_Number], theirs: list[_Number]) -> bool:
    """Whether the numbers pair off. One figure may be said as several, as `2020` is `twenty twenty`."""
    if not ours and not theirs:
        return True
    for one, other in ((ours, theirs), (theirs, ours)):
        is_silent = bool(one) and (one[0].is_article or one[0].digits == "00")  # as in `10:00`
        if is_silent and _agree(one[1:], other):
            return True
        for length in range(1, min(len(other), len(one[0].digits)) + 1) if one else ():
            digits = "".join(number.digits for number in other[:length])
            if length == 1:
                is_same = one is ours and Decimal(digits) == Decimal(one[0].digits)
            else:
                is_said = one[0].is_written and not any(number.is_written for number in other[:length])
                is_same = is_said and digits == one[0].digits
            if is_same and _agree(one[1:], other[length:]):
                return True
    return False


def _read(spoken: Sequence[str], language: str) -> tuple[list[_Number], set[str]]:
    """The numbers in a run of words, and the percent signs and currencies."""
    words, pieces = vocabulary_of(language), list[str]()
    for word in re.sub(r"(?<=\d) (?=\d{3}\b)", "'", " ".join(spoken)).split(" "):
        pieces += [word] if numerals_of(word, words) else _PIECE.findall(word.replace("o'clock", ""))
    numbers: list[_Number] = []
    units, at, cents_at = set(), 0, -1
    while at < len(pieces):
        if found := _number_at(pieces, at, language):
            end, number = found
            if at and pieces[at - 1] in ("-", "−", *words.minus):
                number = number._replace(digits=f"-{number.digits}")
            if at == cents_at and len(number.digits) <= 2 and not number.is_article:
                number = _Number(f"{numbers.pop().digits}.{number.digits:0>2}")
            numbers.append(number)
            at = end
            continue
        if unit := _SIGNS.get(pieces[at]) or words.currencies.get(pieces[at]):
            units.add(unit)
            if pieces[at] not in _SIGNS and at and numbers and numbers[-1].digits.isdecimal():
                link = "".join(pieces[at + 1 : at + 2])
                cents_at = at + 1 + (words.numbers.get(link) is AND or link in words.cent_links)
        elif percent := words.percents.longest(pieces, at):
            units.add("%")
            at += percent[0] - 1
        at += 1
    return numbers, units


def _number_at(pieces: list[str], at: int, language: str) -> tuple[int, _Number] | None:
    """Read a number with its decimals and scale, and return the place after it too."""
    words, first = vocabulary_of(language), pieces[at]
    if is_written := first[0].isdecimal():
        end, digits = at + 1, notation_of(language).digits_of(first)
    else:
        end, digits = _whole_at(pieces, at, words)
    if "".join(pieces[end : end + 1]) in words.points and "." not in digits:
        after, decimals = end + 1, ""
        while (group := _whole_at(pieces, after, words, below=THOUSAND))[1]:
            after, decimals = group[0], decimals + group[1]
        end, digits = (after, f"{digits or 0}.{decimals}") if decimals else (end, digits)
    if not digits:
        return None
    if "." not in digits and (fraction := words.fractions.longest(pieces, end)):
        last = words.numbers.get(pieces[end - 1])
        share = Decimal(f"0.{fraction[1]}") * (last.value if last and last.value >= THOUSAND else 1)
        end, digits = end + fraction[0], f"{Decimal(digits) + share:f}"
    while word := "".join(pieces[end : end + 1]):
        is_short = is_written and end == at + 1 and (word != "m" or not _SIGNS.keys().isdisjoint(pieces))
        scale = _SCALES.get(word, 0) * is_short or words.numbers.get(word, AND).value
        if scale < 100 or Decimal(digits) >= 10 * scale:
            break
        end, digits = end + 1, f"{(Decimal(digits) * scale).normalize():f}"
    return end, _Number(digits, is_written, end == at + 1 and first in words.indefinite)


def _whole_at(pieces: list[str], at: int, words: WordTables, below: int = 10**18) -> tuple[int, str]:
    found, count = (at, ""), Count()
    if at < len(pieces) and pieces[at] in ("nil", *words.zeros):
        is_among_digits = any(numerals_of(word, words) for word in pieces[max(0, at - 1) : at + 2])
        return (at + 1, "0") if is_among_digits else found
    for end, word in enumerate(pieces[at:], at + 1):
        if not (longer := extended(count, word, words)) or longer.value >= below:
            break
        count = longer
        found = (end, str(count.value)) if count.is_complete else found
    return found
