"""The grammar of whole numbers, which is one state machine for every language.

A word is split into numerals, and a `Count` takes them one at a time or refuses. It is strict, since a run of
numerals that it refuses stays in words: `twenty thirty` is no number, and neither is `cinco y tres`.
"""

from functools import lru_cache
from typing import NamedTuple

from virgule.display.vocabulary import AND, Numeral, WordTables

HUNDRED, THOUSAND, MILLION = 100, 1000, 10**6

_LONGEST_NUMERAL = 24
_LONGEST_WORD = 120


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
def numerals_of(word: str, vocabulary: WordTables) -> tuple[Numeral, ...]:
    """Split a spoken word into its numerals. It has none unless it is all or part of a number."""
    if (whole := vocabulary.numbers.get(word)) is not None:
        return (whole,)
    if len(word) > _LONGEST_WORD:
        return ()
    return _split(word, Count(), vocabulary) or ()


@lru_cache(maxsize=1 << 12)
def extended(count: Count, word: str, vocabulary: WordTables) -> Count | None:
    """The count after one more word, or `None` if the word cannot come next."""
    numerals = numerals_of(word, vocabulary)
    after = count if numerals else None
    for numeral in numerals:
        after = after and _add(after, numeral, vocabulary)
    return after


def words_to(value: int, count: Count, vocabulary: WordTables) -> list[str] | None:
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


def _split(letters: str, count: Count, vocabulary: WordTables) -> tuple[Numeral, ...] | None:
    """Find numerals that spell `letters` and that can follow `count`, trying the longest first."""
    if not letters:
        return () if count.is_complete else None
    for length in range(min(len(letters), _LONGEST_NUMERAL), 0, -1):
        head, tail = letters[:length], letters[length:].removeprefix("-")
        numeral = vocabulary.numbers.get(head) or (vocabulary.numbers.get(f"{head}-") if tail else None)
        after = numeral and _add(count, numeral, vocabulary)
        if numeral and after and (others := _split(tail, after, vocabulary)) is not None:
            return (numeral, *others)
    return None


def _add(count: Count, numeral: Numeral, vocabulary: WordTables) -> Count | None:
    grammar, value = vocabulary.grammar, numeral.value
    if count.last is not None and (not count.value or not value):
        return None
    if count.is_ordinal and not (numeral.is_ordinal and "ordinal-years" in grammar):
        return None
    if numeral is AND:
        return count._replace(last=AND) if count.is_complete and _takes_and(count, grammar) else None
    if value < HUNDRED:
        rest = _add_below_hundred(count, value, grammar)
        return None if rest is None else count._replace(rest=rest, last=numeral)

    if count.last is AND and count.rest:
        return None
    if value < THOUSAND:
        can_count = value == HUNDRED and "counted-hundreds" in grammar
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


def _takes_and(count: Count, grammar: frozenset[str]) -> bool:
    if not count.rest:
        is_millions = count.value == count.millions
        return "and-after-hundreds" in grammar or (is_millions and "and-after-millions" in grammar)
    if "units-first" in grammar:
        return count.rest < 10
    if count.rest < 20 or count.rest % 10:
        return False
    return bool(grammar & {"and-after-tens", "scores"}) or (
        count.rest == 20 and "and-after-twenty" in grammar
    )


def _add_below_hundred(count: Count, value: int, grammar: frozenset[str]) -> int | None:
    rest, after_and = count.rest, count.last is AND
    if not rest:
        return value
    if "units-first" in grammar:
        return rest + value if after_and and value >= 20 and not value % 10 else None
    if "scores" in grammar:
        if (rest, value) == (4, 20):
            return 80
        if after_and != (value in (1, 11) and rest != 80) and (after_and or value == 1):
            return None  # `et` comes in 21 to 71, and nowhere else
        if (rest in (60, 80) and 10 <= value < 20) or (rest == 10 and 7 <= value <= 9):
            return rest + value
    if "and-after-tens" in grammar and not after_and:
        return None
    return rest + value if rest >= 20 and not rest % 10 and value < 10 else None
