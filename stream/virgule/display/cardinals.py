"""Reading one whole number from a passage, and telling when its neighbours put that reading in doubt."""

from functools import lru_cache
from typing import NamedTuple

from virgule.display.numerals import HUNDRED, MILLION, THOUSAND, Count, extended, numerals_of
from virgule.display.passage import Gap, Passage, is_digits
from virgule.display.style import SPAN_WORDS
from virgule.display.vocabulary import AND, WordTables

_UNLIMITED = 10**15


class Cardinal(NamedTuple):
    """A whole number that was read, and the place after its last word."""

    end: int
    state: Count

    @property
    def value(self) -> int:
        return self.state.value


@lru_cache(maxsize=1 << 14)
def is_number(spoken: str, vocabulary: WordTables) -> bool:
    """Whether a word is a cardinal number or a part of one, in words or in digits."""
    numerals = numerals_of(spoken, vocabulary)
    return (numerals[0] is not AND and not numerals[-1].is_ordinal) if numerals else is_digits(spoken)


def is_and(spoken: str, vocabulary: WordTables) -> bool:
    return vocabulary.numbers.get(spoken) is AND


def multiplier_of(spoken: str, vocabulary: WordTables) -> int:
    """The value of a word such as `hundred` or `million`, or 0 for any other word."""
    numeral = vocabulary.numbers.get(spoken)
    if numeral is None or numeral.is_ordinal:
        return 0
    is_counted = numeral.value == HUNDRED and "counted-hundreds" in vocabulary.grammar
    return numeral.value if is_counted or numeral.value >= THOUSAND else 0


def digit_of(spoken: str, vocabulary: WordTables) -> str:
    """The digit that a word names, or an empty string."""
    numeral = vocabulary.numbers.get(spoken)
    if numeral and 0 <= numeral.value < 10 and not numeral.is_ordinal:
        return str(numeral.value)
    return "0" if spoken in vocabulary.zeros else ""


def read_cardinal(
    passage: Passage, at: int, *, below: int = _UNLIMITED, ordinal: bool = False
) -> Cardinal | None:
    """Read the longest number under `below` that starts with the word at `at`, which must be there.

    With `ordinal` its last numeral may be an ordinal. In `two hundred and three hundred` the number ends
    before the conjunction, since the second `hundred` shows that `three` began a new one.
    """
    longest = passage.recall(_read, at)  # which every rule in turn asks for
    if longest is None or (longest.value < below and (ordinal or not longest.state.is_ordinal)):
        return longest
    return _read(passage, at, below, ordinal)


def _read(passage: Passage, at: int, below: int = _UNLIMITED, ordinal: bool = True) -> Cardinal | None:
    vocabulary, word = passage.vocabulary, passage.spoken(at)
    count: Count | None = Count()
    if word in vocabulary.indefinite and word not in vocabulary.numbers:
        if not multiplier_of(passage.next(at + 1), vocabulary):
            return None
        count = Count(rest=1, last=vocabulary.numbers["one"])
    elif word in vocabulary.never_first or _is_bare_scale(passage, at):
        return None
    else:
        count = extended(Count(), word, vocabulary)

    longest = joint = None
    while count and count.value < below and (ordinal or not count.is_ordinal):
        at += 1
        if count.is_complete:
            longest = Cardinal(at, count)
        if count.is_ordinal and "ordinal-years" not in vocabulary.grammar:
            break
        if not (word := passage.next(at, Gap.MARK)):
            break
        is_apart = passage.gap(at) > Gap.NONE and not multiplier_of(word, vocabulary)
        if count.is_complete and count.rest and is_apart:
            break
        if count.is_complete and not count.rest and (is_apart or is_and(word, vocabulary)):
            joint = longest
        count = extended(count, word, vocabulary)
    return joint if longest and joint and _ends_at(joint, longest, passage) else longest


def _is_bare_scale(passage: Passage, at: int) -> bool:
    """Whether the word is a `million` that starts no number. Polish says `milion sto` with no `one`."""
    vocabulary = passage.vocabulary
    if multiplier_of(passage.spoken(at), vocabulary) < MILLION:
        return False
    return bool(vocabulary.indefinite) or not is_number(passage.next(at + 1), vocabulary)


def _ends_at(joint: Cardinal, longest: Cardinal, passage: Passage) -> bool:
    """Whether the words after a conjunction, a comma or a pause are likelier to begin another number."""
    if joint.end == longest.end:
        return False
    vocabulary, following = passage.vocabulary, passage.next(longest.end)
    if multiplier_of(following, vocabulary):
        return True
    if joint.state.value == joint.state.millions:
        return longest.value - joint.value < HUNDRED or following in vocabulary.points
    if joint.state.thousands and following in vocabulary.points:
        return longest.value - joint.value < HUNDRED
    has_and = is_and(passage.spoken(joint.end), vocabulary)
    return longest.value - joint.value < HUNDRED and (passage.gap(joint.end) is Gap.MARK or not has_and)


def is_tied(passage: Passage, at: int) -> bool:
    """Whether the word at `at` may be part of the same number as the word before it.

    A figure that starts or ends at such a place could be a fragment, and so it is left in words.
    """
    vocabulary = passage.vocabulary
    left = passage.spoken(at - 1) if at else ""
    if left in vocabulary.points and vocabulary.language != "en" and passage.gap(at) <= Gap.PAUSE:
        return True  # whatever was heard before `virgule`, these are decimals
    if is_and(left, vocabulary) or left in vocabulary.points:
        return at > 1 and is_number(passage.spoken(at - 2), vocabulary) and is_tied(passage, at - 1)
    if not (is_number(left, vocabulary) or left in vocabulary.zeros):
        return False
    right = passage.next(at, Gap.DOUBTFUL_END)
    if not right:
        return False
    gap = passage.gap(at)
    if multiplier_of(right, vocabulary) and (gap is not Gap.BREAK or right in vocabulary.never_first):
        return True
    if gap is Gap.BREAK:
        return False
    if right in vocabulary.points:
        following = passage.next(at + 1, Gap.DOUBTFUL_END)
        return is_number(following, vocabulary) or following in vocabulary.zeros
    if digit_of(right, vocabulary) and _follows_decimals(passage, at):
        return True
    is_article = left in vocabulary.indefinite or right in vocabulary.indefinite
    if gap is Gap.NONE and not is_article and is_number(right, vocabulary):
        return left not in vocabulary.zeros or bool(digit_of(right, vocabulary))
    return _could_go_on(passage, at)


def _could_go_on(passage: Passage, at: int) -> bool:
    """Whether the grammar would let the words from `at` extend the number before them, whatever the gaps."""
    vocabulary, right = passage.vocabulary, passage.spoken(at)
    left = extended(Count(), passage.spoken(at - 1), vocabulary)
    if at > 1 and "scores" in vocabulary.grammar:  # `quatre vingt` takes more after it than `vingt` does
        left = extended(Count(), f"{passage.spoken(at - 2)}-{passage.spoken(at - 1)}", vocabulary) or left
    count = left and extended(left, right.partition("-")[0] if "-" in right else right, vocabulary)
    if not left or not count:
        return False
    if count.last is AND:
        at += 1
        if not extended(count, passage.next(at, Gap.DOUBTFUL_END), vocabulary):
            return False
    if left.rest or not (other := read_cardinal(passage, at)):
        return not count.is_ordinal or left.value < THOUSAND
    joined: Count | None = count if count.last is AND else left
    for place in range(at, other.end):
        joined = joined and extended(joined, passage.spoken(place), vocabulary)
    if joined and left.millions and other.value < HUNDRED:  # `five million, twenty percent up`
        return bool(multiplier_of(passage.next(other.end, Gap.DOUBTFUL_END), vocabulary))
    return joined is not None


def _follows_decimals(passage: Passage, at: int) -> bool:
    """Whether the words before `at` are a decimal point and then single digits."""
    vocabulary, start = passage.vocabulary, at
    while start > max(0, at - SPAN_WORDS) and digit_of(passage.spoken(start - 1), vocabulary):
        start -= 1
    return 0 < start < at and passage.spoken(start - 1) in vocabulary.points
