"""The grammar of whole numbers, which is one state machine for every language.

A word is split into numerals, and a `Count` takes them one at a time or refuses. It is strict, since a run of
numerals that it refuses stays in words: `twenty thirty` is no number, and neither is `cinco y tres`.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from virgule.display.vocabulary import AND, Numeral, Vocabulary

HUNDRED, THOUSAND, MILLION = 100, 1000, 10**6

_DIGITS = re.compile(r"[0-9]{1,30}(?:[.,][0-9]{1,9}){0,5}")
_LONGEST_NUMERAL = 24
_LONGEST_WORD = 200


class Count(NamedTuple):
    """A number as far as it has been spoken."""

    millions: int = 0
    """All that has been multiplied by a million or more."""
    thousands: int = 0
    hundreds: int = 0
    rest: int = 0
    """The part below a hundred, which a multiplier may still follow."""
    scale: int = 0
    """The last multiplier of a million or more."""
    scales: int = 0
    """How many such multipliers there have been."""
    last: Numeral | None = None

    @property
    def value(self) -> int:
        return self.millions + self.thousands + self.hundreds + self.rest

    @property
    def is_complete(self) -> bool:
        return self.last is not None and self.last is not AND

    @property
    def is_ordinal(self) -> bool:
        return self.last is not None and self.last.is_ordinal


@lru_cache(maxsize=1 << 14)
def numerals_of(word: str, vocabulary: Vocabulary) -> tuple[Numeral, ...]:
    """Split a spoken word into its numerals. It has none unless it is all or part of a number."""
    if (whole := vocabulary.numerals.get(word)) is not None:
        return (whole,)
    if not word.startswith(vocabulary.beginnings) or len(word) > _LONGEST_WORD:
        return ()
    return _split(word, Count(), vocabulary) or ()


@lru_cache(maxsize=1 << 14)
def is_number(spoken: str, vocabulary: Vocabulary) -> bool:
    """Whether a word is a cardinal number or a part of one, in words or in digits."""
    numerals = numerals_of(spoken, vocabulary)
    return (numerals[0] is not AND and not numerals[-1].is_ordinal) if numerals else is_digits(spoken)


def is_digits(spoken: str) -> bool:
    """Whether the recogniser has already written this word as a plain figure, such as `12` or `2.5`."""
    return bool(_DIGITS.fullmatch(spoken))


def is_and(spoken: str, vocabulary: Vocabulary) -> bool:
    return vocabulary.numerals.get(spoken) is AND


def multiplier_of(spoken: str, vocabulary: Vocabulary) -> int:
    """The value of a word such as `hundred` or `million`, or 0 for any other word."""
    value, is_ordinal, _ = vocabulary.numerals.get(spoken, AND)
    is_counted = value >= THOUSAND or (value == HUNDRED and "counted-hundreds" in vocabulary.features)
    return value if is_counted and not is_ordinal else 0


@lru_cache(maxsize=1 << 12)
def extended(count: Count, word: str, vocabulary: Vocabulary) -> Count | None:
    """The count after one more word, or `None` if the word cannot come next."""
    numerals = numerals_of(word, vocabulary)
    after = count if numerals else None
    for numeral in numerals:
        after = after and _add(after, numeral, vocabulary)
    return after


def words_to(value: int, count: Count, vocabulary: Vocabulary) -> list[str] | None:
    """The fewest words that lead on from `count` to `value`, or `None` if `value` does not begin that way."""
    paths = {count: list[str]()}
    for each in (queue := [count]):
        if each.is_complete and each.value == value:
            return paths[each]
        for name in vocabulary.names.values():
            longer = extended(each, name, vocabulary)
            if longer and longer not in paths and _may_reach(longer, value):
                paths[longer] = [*paths[each], name]
                queue.append(longer)
    return None


def _may_reach(count: Count, value: int) -> bool:
    """Whether each finished part of the count is what `value` has in that place."""
    if count.scale and value // count.scale != count.millions // count.scale:
        return False
    groups = {(value - count.millions) // scale for scale in (1, MILLION, 10**9, 10**12)}
    for part, size in ((count.thousands, THOUSAND), (count.hundreds, HUNDRED)):
        if part:
            groups = {group % size for group in groups if group - group % size == part}
        else:
            groups |= {group // size for group in groups}
    return any(count.rest <= group < HUNDRED for group in groups)


def _split(letters: str, count: Count, vocabulary: Vocabulary) -> tuple[Numeral, ...] | None:
    """Find numerals that spell `letters` and that can follow `count`, trying the longest first."""
    if not letters:
        return () if count.is_complete else None
    for length in range(min(len(letters), _LONGEST_NUMERAL), 0, -1):
        head, tail = letters[:length], letters[length:].removeprefix("-")
        numeral = vocabulary.numerals.get(head) or (vocabulary.numerals.get(f"{head}-") if tail else None)
        after = numeral and _add(count, numeral, vocabulary)
        if numeral and after and (others := _split(tail, after, vocabulary)) is not None:
            return (numeral, *others)
    return None


def _add(count: Count, numeral: Numeral, vocabulary: Vocabulary) -> Count | None:
    features = vocabulary.features
    if count.last is not None and (not count.value or not numeral.value):
        return None
    if count.last is not None and (count.is_ordinal or numeral.is_ordinal):
        return _add_ordinal(count, numeral, features)
    return _add_value(count, numeral, features)


def _add_ordinal(count: Count, numeral: Numeral, features: frozenset[str]) -> Count | None:
    """In most languages only the last part of an ordinal is one. In some its tens are too, or all of it."""
    if not numeral.is_ordinal or numeral.is_alone:
        return None
    if not count.is_ordinal:
        is_mixed = "ordinal-parts" in features or ("ordinal-tens" in features and count.rest)
        return None if is_mixed else _add_value(count, numeral, features)
    has_room = not count.rest % 10 and numeral.value < (10 if count.rest else HUNDRED) <= count.value
    is_compound = has_room and features & {"ordinal-parts", "ordinal-tens"}
    return count._replace(rest=count.rest + numeral.value, last=numeral) if is_compound else None


def _add_value(count: Count, numeral: Numeral, features: frozenset[str]) -> Count | None:
    value = numeral.value
    if numeral is AND:
        return count._replace(last=AND) if count.is_complete and _takes_and(count, features) else None
    if value < HUNDRED:
        rest = _add_below_hundred(count, value, features)
        return None if rest is None else count._replace(rest=rest, last=numeral)

    if count.last is AND and count.rest:
        return None
    if value < THOUSAND:
        can_count = value == HUNDRED and "counted-hundreds" in features
        is_alone = count.rest == count.value and count.rest != 10  # nineteen hundred
        if count.hundreds or (count.rest and not (can_count and (count.rest < 10 or is_alone))):
            return None
        return count._replace(hundreds=(count.rest or 1) * value, rest=0, last=numeral)
    group = count.hundreds + count.rest
    if value == THOUSAND:
        if count.thousands or group >= THOUSAND:
            return None
        return count._replace(thousands=(group or 1) * value, hundreds=0, rest=0, last=numeral)
    if count.scale and (value >= count.scale or not count.thousands + group):
        return None
    millions = count.millions + (count.thousands + group or 1) * value
    return Count(millions, scale=value, scales=count.scales + 1, last=numeral)


def _takes_and(count: Count, features: frozenset[str]) -> bool:
    if not count.rest:
        return "and-after-hundreds" in features or (not count.hundreds and "and-after-thousands" in features)
    if "units-first" in features:
        return count.rest < 10
    if count.rest < 20 or count.rest % 10:
        return False
    return bool(features & {"and-after-tens", "optional-and", "scores"}) or (
        count.rest == 20 and "and-after-twenty" in features
    )


def _add_below_hundred(count: Count, value: int, features: frozenset[str]) -> int | None:
    rest, after_and = count.rest, count.last is AND
    if not rest:
        return value
    if "units-first" in features:
        return rest + value if after_and and value >= 20 and not value % 10 else None
    if "scores" in features:
        if (rest, value) == (4, 20):
            return 80
        if after_and != (value in (1, 11) and rest != 80) and (after_and or value == 1):
            return None  # `et` comes in 21 to 71, and nowhere else
        if (rest in (60, 80) and 10 <= value < 20) or (rest == 10 and 7 <= value <= 9):
            return rest + value
    if "and-after-tens" in features and not after_and:
        return None
    return rest + value if rest >= 20 and not rest % 10 and value < 10 else None
