"""What a run of words says, however it is written: its numbers' values and its negations.

Revisions and scripts ask these questions of bare words in their spoken form, which have no marks or times.
"""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from enum import Enum
from functools import lru_cache
from itertools import accumulate, takewhile
from typing import NamedTuple

from virgule.display.grammar import grammar_of
from virgule.display.numerals import THOUSAND, Count, extended, is_and, is_number, numerals_of, words_to
from virgule.display.passage import Passage
from virgule.display.style import SPAN_WORDS
from virgule.display.vocabulary import AND, Vocabulary, vocabulary_of
from virgule.text.casing import split_elision
from virgule.text.languages import conventions

_PIECE = re.compile(r"^−|\d+(?:[.,]\d+|[\s’']\d{3}\b)*|[%$£€¥₹]|[^\W\d_]+")
_SIGNS = {"$": "USD", "£": "GBP", "€": "EUR", "¥": "JPY", "₹": "INR"}
_SCALES = {"×k": 10**3, "tys": 10**3, "×m": 10**6, "mn": 10**6, "mln": 10**6, "mio": 10**6}
_SCALES |= {"bn": 10**9, "mld": 10**9, "mrd": 10**9, "tn": 10**12}
_LINKS = ("points", "indefinite", "zeros", "cent_links", "minus", "amounts")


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
    if not spoken.isalpha() and any(map(str.isdigit, spoken)):
        return NumberPart.FIGURE
    vocabulary = vocabulary_of(language)
    stem = split_elision(spoken, vocabulary.language)[1] if "'" in spoken else spoken
    if numerals := numerals_of(stem, vocabulary):
        return NumberPart.LINK if numerals[0] is AND else NumberPart.NUMERAL
    units, links = _units_and_links(vocabulary)
    return NumberPart.UNIT if spoken in units else NumberPart.LINK if spoken in links else NumberPart.NONE


@lru_cache(maxsize=64)
def _units_and_links(vocabulary: Vocabulary) -> tuple[set[str], set[str]]:
    phrases = [phrase.split("_") for phrase in vocabulary.words["percent"]]
    phrases += [rule.replace("?", "").split() for rule in re.findall("(.+) =>", vocabulary.rules["symbol"])]
    units = {word for phrase in phrases for word in phrase[-1].split("|")}
    links = {word for phrase in phrases for words in phrase for word in words.split("|")}
    links = links.union(*(vocabulary.words[name] for name in _LINKS))
    return units | vocabulary.words["cents"] | vocabulary.currencies.keys(), links


def continues_number(before: str, after: str, language: str) -> bool:
    """Whether two neighbouring words seem to be parts of one spoken number, or a number and its unit."""
    vocabulary = vocabulary_of(language)
    if f"{before}_{after}" in vocabulary.words["percent"]:
        return True
    if before in vocabulary.words["indefinite"]:
        return after in vocabulary.words["multipliers"]
    if not is_number(before, vocabulary):
        return before in vocabulary.words["points"] and is_number(after, vocabulary)
    if is_and(after, vocabulary):
        count = extended(Count(), before, vocabulary)
        return bool(count and extended(count, after, vocabulary))
    is_unit = grammar_of(vocabulary.language).may_start("unit", after)
    return is_unit or after in vocabulary.words["points"] or is_number(after, vocabulary)


def is_negation(spoken: str, language: str) -> bool:
    """Whether a word is one such as `not`, `never`, `won't` or `n'est`."""
    vocabulary = vocabulary_of(language)
    parts = split_elision(spoken, vocabulary.language)
    return spoken.endswith("n't") or not vocabulary.words["negations"].isdisjoint(parts)


def changes_meaning(before: Sequence[str], after: Sequence[str], language: str) -> bool:
    """Whether a negation came or went, as a word or a prefix, or a number's value is another."""
    counts = [sum(is_negation(word, language) for word in words) for words in (before, after)]
    if "negative-concord" in vocabulary_of(language).features:
        counts = [min(1, count) for count in counts]
    lists, changed = vocabulary_of(language).words, {*before} ^ {*after}
    if any(prefix + word in changed for word in changed for prefix in lists["negative_prefixes"] if word[3:]):
        return True
    is_vague = changed & lists["amounts"] and not re.search(r"\d", "".join(changed))
    return counts[0] != counts[1] or bool(is_vague) or not same_value(before, after, language)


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
    vocabulary = vocabulary_of(language)
    (said, said_units), (numbers, units) = _read(spoken, language), _read(figure.split(), language)
    if not (said and numbers and vocabulary.numerals):
        return None
    unit = [] if said_units else _name_of(units, numbers, vocabulary)
    begun = [phrase for phrase in vocabulary.words["percent"] if phrase.startswith(f"{spoken[-1]}_")]
    unit = max(begun, key=len).split("_")[1:] if begun and unit else unit  # `per` was said
    if _agree(said, numbers):
        return unit
    for said_as in (*_ways_to_say(figure, language), list(numbers[0].digits) * (len(said) > 1)):
        for cut in reversed(range(len(said_as))):
            later = [word for part in said_as[cut + 1 :] for word in _say(part, vocabulary)]
            for rest in _endings(spoken, said_as[cut], vocabulary):
                whole = [*spoken, *rest, *later]
                if same_value(whole, figure.split(), language):
                    whole += [] if _read(whole, language)[1] else unit
                    return _inflected(whole[len(spoken) - 1 :], vocabulary)[1:]
    return None


def _ways_to_say(figure: str, language: str) -> Iterator[list[str]]:
    """The figure as whole numbers and words: `2024` is also `20 24`, and `2.5` is `2 point 5`."""
    vocabulary = vocabulary_of(language)
    numbers, units = _read(figure.split(), language)
    digits = [number.digits.removeprefix("-") for number in numbers]
    whole, _, decimals = digits[0].partition(".")
    if units - {"%"} and len(decimals) == 2:
        yield [whole, *_name_of(units, [_Number(whole)], vocabulary), decimals]
    if re.match(r"\d{4}", figure) and whole[2:] != "00":
        yield [whole[:2], whole[2:], *digits[1:]]
    yield [part for each in digits for part in _pointed(each, vocabulary)]
    for scale in sorted(value for value in vocabulary.names if THOUSAND < value <= 10 * Decimal(digits[0])):
        yield [*_pointed(f"{Decimal(digits[0]) / scale:f}", vocabulary), vocabulary.names[scale]]


def _pointed(digits: str, vocabulary: Vocabulary) -> list[str]:
    whole, _, decimals = digits.partition(".")
    return [whole, *sorted(vocabulary.words["points"], key=len)[:1], *decimals] if decimals else [whole]


def _say(part: str, vocabulary: Vocabulary) -> list[str]:
    if not part.isdecimal():
        return [part]
    zeros = [max(vocabulary.words["zeros"] or [vocabulary.names[0]])] * (len(part) - len(str(int(part))))
    return zeros + (words_to(int(part), Count(), vocabulary) or [])


def _endings(spoken: Sequence[str], part: str, vocabulary: Vocabulary) -> Iterator[list[str]]:
    """The ways to finish saying `part`, if the last few of the spoken words began it, or none of them did."""
    yield []
    for start in range(len(spoken)) if part.isdecimal() else ():
        count: Count | None = Count()
        for word in spoken[start:]:
            is_article = word in vocabulary.words["indefinite"]
            count = count and extended(count, vocabulary.names[1] if is_article else word, vocabulary)
        if count and (rest := words_to(int(part), count, vocabulary)):
            yield rest
    yield _say(part, vocabulary)


def _inflected(said: list[str], vocabulary: Vocabulary) -> list[str]:
    text = " ".join(said)
    for pattern, replacement in vocabulary.inflections.items():
        text = re.sub(pattern, replacement, text)
    return text.split()


def _name_of(units: set[str], numbers: list[_Number], vocabulary: Vocabulary) -> list[str]:
    if "%" in units:
        return conventions(vocabulary.language).percent.split()
    names = [name for name, code in vocabulary.currencies.items() if code in units][:2]
    return names[:1] if [number.digits for number in numbers] == ["1"] else names[-1:]


def _agree(ours: list[_Number], theirs: list[_Number]) -> bool:
    """Whether the numbers pair off. One figure may be said as several, as `2020` is `twenty twenty`."""
    reached = {(0, 0)}
    for here, there in (queue := [(0, 0)]):
        one, other = ours[here : here + SPAN_WORDS], theirs[there : there + SPAN_WORDS]
        steps = {*_pairings(one, other), *((first, second) for second, first in _pairings(other, one))}
        queue += (places := {(here + first, there + second) for first, second in steps} - reached)
        reached |= places
    return (len(ours), len(theirs)) in reached


def _pairings(one: list[_Number], other: list[_Number]) -> Iterator[tuple[int, int]]:
    """How many of the `other` numbers the first of `one` can stand for."""
    if one and (one[0].is_article or one[0].digits == "00"):  # as in `10:00`
        yield 1, 0
    if one and other and Decimal(one[0].digits) == Decimal(other[0].digits):
        yield 1, 1
    said = takewhile(lambda number: one and one[0].is_written and not number.is_written, other)
    for length, digits in enumerate(accumulate(number.digits for number in said), 1):
        if digits == one[0].digits:
            yield 1, length


def _read(spoken: Sequence[str], language: str) -> tuple[list[_Number], set[str]]:
    """The numbers in a run of words, and the percent signs and currencies."""
    vocabulary, pieces = vocabulary_of(language), list[str]()
    for word in re.sub(r"(?<=\d) (?=\d{3}\b)", "'", " ".join(spoken)).split(" "):
        pieces += [word] if numerals_of(word, vocabulary) else _pieces(word)
    passage, grammar = Passage.of_spoken(pieces, language), grammar_of(vocabulary.language)
    numbers: list[_Number] = []
    units, at, cents_at = set(), 0, -1
    while at < len(pieces):
        passage.start_reading(at)
        if found := grammar.longest("value", passage, at):
            digits = f"{Decimal(found.size) * _SCALES.get(''.join(pieces[found.end : found.end + 1]), 1):f}"
            digits = pieces[at] if pieces[at].isdecimal() and Decimal(digits) == int(pieces[at]) else digits
            digits = "-" * (at > 0 and pieces[at - 1] in ("−", *vocabulary.words["minus"])) + digits
            if at == cents_at and len(digits) <= 2 and "article" not in found.kinds:
                digits = f"{numbers.pop().digits}.{digits:0>2}"
            numbers.append(_Number(digits, "written" in found.kinds, "article" in found.kinds))
        elif found := grammar.longest("sign", passage, at):
            units.add(found.text or "")
        elif unit := _SIGNS.get(pieces[at]) or vocabulary.currencies.get(pieces[at]):
            units.add(unit)
            if pieces[at] not in _SIGNS and numbers and numbers[-1].digits.isdecimal():
                cents_at = at + 1 + grammar.may_start("cent_link", passage.next(at + 1))
        at = found.end if found else at + 1
    return numbers, units


def _pieces(word: str) -> list[str]:
    """Take `£2.5m` or `17:45` apart. A letter that stands for a scale is marked, since `100m` is a length."""
    pieces = _PIECE.findall(
        re.sub(r"(?<!\w)\.(?=\d)", "0.", re.sub(r"^-(?=[\d.])", "−", word.replace("o'clock", "")))
    )
    is_short = len(pieces) > 1 and pieces[-2][0].isdecimal() and (pieces[-1] != "m" or pieces[0] in _SIGNS)
    pieces[-1:] = [f"×{last}" if is_short and f"×{last}" in _SCALES else last for last in pieces[-1:]]
    return [re.sub(r"[\s’']", "", piece) for piece in pieces]
