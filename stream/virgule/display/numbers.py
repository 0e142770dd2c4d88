"""Reading one number from a passage, and telling where a run of number words goes on.

A figure is written only if its reading covers the whole run, so none may start or end where `is_tied` holds.
"""

from decimal import Decimal
from typing import NamedTuple

from virgule.display.notation import notation_of
from virgule.display.numerals import (
    HUNDRED,
    MILLION,
    THOUSAND,
    Count,
    extended,
    is_and,
    is_digits,
    is_number,
    multiplier_of,
)
from virgule.display.passage import CONTEXT_WORDS, Gap, Passage, Reading
from virgule.display.vocabulary import AND, Vocabulary


class _Whole(NamedTuple):
    end: int
    state: Count


def read_count(passage: Passage, at: int) -> Reading | None:
    """A whole number in words, whatever follows it."""
    whole = _whole_at(passage, at)[0]
    return whole and Reading(whole.end, str(whole.state.value), whole.state.value, _kinds(passage, at, whole))


def read_ordinal(passage: Passage, at: int) -> Reading | None:
    """An ordinal, written with the mark that its ending calls for."""
    if not (whole := _whole_at(passage, at)[1]):
        return None
    vocabulary, word, value = passage.vocabulary, passage.spoken(whole.end - 1), whole.state.value
    mark = next((mark for end, mark in vocabulary.ordinal_marks.items() if word.endswith(end.strip("*"))), "")
    kinds = frozenset(kind for end, kind in vocabulary.ordinal_kinds.items() if word.endswith(end))
    return Reading(whole.end, notation_of(passage.language).number(str(value)) + mark, value, kinds)


def read_compound(passage: Passage, at: int) -> Reading | None:
    """A word such as `zweiundvierzigjährige`."""
    vocabulary, word = passage.vocabulary, passage.spoken(at)
    for ending in filter(word.endswith, vocabulary.words["endings"]):
        if (count := extended(Count(), word.removesuffix(ending), vocabulary)) and not count.is_ordinal:
            return Reading(at + 1, f"{count.value}-{ending}", count.value)
    return None


def read_number(passage: Passage, at: int) -> Reading | None:
    """A number in words or digits, with its decimals or fraction, and its scale word, which stays a word."""
    vocabulary, word, notation = passage.vocabulary, passage.spoken(at), notation_of(passage.language)
    if is_digits(word):
        kinds = frozenset({"written"} if word.isdigit() else {"written", "decimal"})
        return _with_scale(passage, Reading(at + 1, word, notation.value_of(word), kinds))
    if word in vocabulary.words["points"]:
        is_noun = at and passage.spoken(at - 1) in vocabulary.words["determiners"] - {"a"}
        return None if is_noun else _with_decimals(passage, Reading(at, "0", 0, frozenset({"headless"})))
    if word in vocabulary.words["zeros"] and passage.next(at + 1) in vocabulary.words["points"]:
        return _with_decimals(passage, Reading(at + 1, "0"))
    if not (whole := _whole_at(passage, at)[0]):
        return None
    end, count = whole
    found = Reading(end, str(count.value), count.value, _kinds(passage, at, whole))
    has_point = not count.millions and passage.next(end, Gap.MARK) in vocabulary.words["points"]
    if has_point and (decimal := _with_decimals(passage, found)):
        return decimal
    last_word = passage.parts[end - 1].stem.rpartition("-")[2]
    last = multiplier_of(last_word.lower(), vocabulary)
    scale = last if last >= MILLION and count.scales == 1 else 1
    digits, size, kinds = str(count.value // scale), found.size, found.kinds
    fraction = passage.phrase(end, passage.next(end), vocabulary.fractions)
    if fraction and (not last or (scale > 1 and count.value < scale * THOUSAND)):
        end, digits, kinds = fraction[0], f"{digits}.{fraction[1]}", frozenset({"decimal", "mixed"})
        size = Decimal(digits) * scale
    if scale > 1:
        text = f"{notation.number(digits)} {last_word}"
        return Reading(end, text, size, kinds | {"scaled"})
    found = Reading(end, notation.number(digits), size, kinds)
    return _with_scale(passage, found) if "mixed" in kinds else found


def _kinds(passage: Passage, start: int, whole: _Whole) -> frozenset[str]:
    vocabulary, (end, count) = passage.vocabulary, whole
    articles, first, value = vocabulary.words["indefinite"], passage.spoken(start), count.value
    after_millions = value - count.millions if count.millions else 0
    least_idiom = MILLION if first in vocabulary.numerals else THOUSAND
    holds = {
        "single": end == start + 1,
        "article": end == start + 1 and first in articles,
        "round": not value % 10,
        "joined": end > start + 2 and any(is_and(passage.spoken(at), vocabulary) for at in range(start, end)),
        "clipped": 0 < after_millions < THOUSAND and (after_millions < HUNDRED or not after_millions % 10),
        "open": end > start + 1 and passage.spoken(end - 1) in articles,
        "idiom": end == start + 2 and first in articles and value >= least_idiom,
    }
    return frozenset(kind for kind in holds if holds[kind])


def _with_decimals(passage: Passage, whole: Reading) -> Reading | None:
    """Read the decimals after the point, which are said one by one or in groups."""
    vocabulary, at, digits, kinds = passage.vocabulary, whole.end + 1, "", whole.kinds & {"headless"}
    # A comma after `one point` is no slip of the model's: at one point, five people were hurt.
    across, has_groups = Gap.PAUSE if whole.size <= 1 else Gap.MARK, False
    while word := passage.next(at, across):
        group = Reading(at + 1, "0") if word in vocabulary.words["zeros"] else read_count(passage, at)
        if group and group.size > HUNDRED and passage.spoken(group.end - 1) in vocabulary.words["scales"]:
            group = _before_scale(passage, at)
        if not group or group.size >= THOUSAND or not (group.text == "0" or is_number(word, vocabulary)):
            break
        is_article, is_group = bool(digits) and word in vocabulary.words["indefinite"], group.size >= 10
        if digits and (is_article or is_group) and passage.gap(at):
            break
        if digits.strip("0") and is_group and not has_groups:
            break
        has_groups |= is_group
        kinds = kinds | {"open"} if is_article else kinds - {"open"}
        at, digits, across = group.end, f"{digits}{group.text}", Gap.NONE if is_group else Gap.MARK
        if is_group and "decimal-groups" not in vocabulary.features:
            break
    if not digits:
        return None
    digits = f"{whole.text}.{digits}"
    text = notation_of(passage.language).number(digits)
    return _with_scale(passage, Reading(at, text, Decimal(digits), kinds | {"decimal"}))


def _before_scale(passage: Passage, at: int) -> Reading | None:
    """The `five` of `five million`."""
    count: Count | None = Count()
    while count and multiplier_of(word := passage.spoken(at), passage.vocabulary) <= HUNDRED:
        count, at = extended(count, word, passage.vocabulary), at + 1
    return Reading(at, str(count.value), count.value) if count and count.is_complete else None


def _with_scale(passage: Passage, found: Reading) -> Reading:
    while (scale := multiplier_of(passage.next(found.end, Gap.MARK), passage.vocabulary)) >= THOUSAND:
        text = f"{found.text} {passage.parts[found.end].stem}"
        found = Reading(found.end + 1, text, found.size * scale, found.kinds - {"open"} | {"scaled"})
        if scale > THOUSAND:  # and not the first word of `mil millones`
            break
    return found


def _whole_at(passage: Passage, at: int) -> tuple[_Whole | None, _Whole | None]:
    known: tuple[_Whole | None, _Whole | None] | None = passage.answers.get(("", at))
    return known or passage.answers.setdefault(("", at), _read_whole(passage, at))


def _read_whole(passage: Passage, at: int) -> tuple[_Whole | None, _Whole | None]:
    """The longest cardinal that starts at a place, and the longest ordinal."""
    vocabulary, count = passage.vocabulary, _first_count(passage, at)
    cardinal = ordinal = joint = None
    while count:
        at += 1
        if count.is_ordinal:
            ordinal = _Whole(at, count)
        elif count.is_complete:
            cardinal = _Whole(at, count)
        if not (word := passage.next(at, Gap.MARK)):
            break
        is_apart = passage.gap(at) > Gap.NONE and not multiplier_of(word, vocabulary)
        if count.is_complete and is_apart and (count.rest or word in vocabulary.words["indefinite"]):
            break
        if count.is_complete and not count.rest and (is_apart or is_and(word, vocabulary)):
            joint = cardinal
        count = extended(count, word, vocabulary)
    return joint if cardinal and joint and _ends_at(joint, cardinal, passage) else cardinal, ordinal


def _first_count(passage: Passage, at: int) -> Count | None:
    """What the first word of a number makes. An article counts a million, but a hundred in few languages."""
    vocabulary, word = passage.vocabulary, passage.spoken(at)
    if word in vocabulary.words["indefinite"]:
        multiplier = multiplier_of(passage.next(at + 1, Gap.MARK), vocabulary)
        if multiplier >= (HUNDRED if word in vocabulary.words["counting_articles"] else MILLION):
            return extended(Count(), vocabulary.names[1], vocabulary)
        return None if multiplier else extended(Count(), word, vocabulary)
    if multiplier_of(word, vocabulary) >= MILLION:  # Polish alone says `milion sto` with no `one`
        is_started = not vocabulary.words["indefinite"] and is_number(passage.next(at + 1), vocabulary)
        return extended(Count(), word, vocabulary) if is_started else None
    return None if word in vocabulary.words["never_first"] else extended(Count(), word, vocabulary)


def _ends_at(joint: _Whole, longest: _Whole, passage: Passage) -> bool:
    """Whether the words after a conjunction, a comma or a pause are likelier to begin another number.

    In `two hundred and three hundred` the second `hundred` shows that `three` began a new one.
    """
    if joint.end == longest.end:
        return False
    vocabulary, following = passage.vocabulary, passage.next(longest.end)
    is_small = longest.state.value - joint.state.value < HUNDRED
    if multiplier_of(following, vocabulary):
        return True
    if following in vocabulary.words["points"] and joint.state.value >= THOUSAND:
        return is_small or joint.state.value == joint.state.millions
    has_and = is_and(passage.spoken(joint.end), vocabulary)
    return is_small and (passage.gap(joint.end) is Gap.MARK or not has_and)


def is_tied(passage: Passage, at: int, across: Gap = Gap.DOUBTFUL_END) -> bool:
    """Whether the word at `at` may be part of the same number as the word before it."""
    vocabulary, left = passage.vocabulary, passage.spoken(at - 1) if at else ""
    points, articles = vocabulary.words["points"], vocabulary.words["indefinite"]
    if is_and(left, vocabulary) or left in points:
        return at > 1 and bool(passage.next(at, across)) and is_tied(passage, at - 1, across)
    is_digit = _is_digit(left, vocabulary)
    if not (is_digit or extended(Count(), left, vocabulary) or is_digits(left)):
        return False
    if not (right := passage.next(at, across)):
        return False
    if at > 2 and f"{passage.spoken(at - 2)}_{left}" in vocabulary.words["percent"]:
        return not is_number(passage.spoken(at - 3), vocabulary) and _could_go_on(passage, at, across)
    if right in points:
        following = passage.next(at + 1, across)
        return is_number(following, vocabulary) or _is_digit(following, vocabulary)
    if multiplier := multiplier_of(right, vocabulary):
        is_article = left in articles - vocabulary.words["counting_articles"] and multiplier < MILLION
        if not is_article or is_tied(passage, at - 1, Gap.END):
            return is_number(left, vocabulary) or _could_go_on(passage, at, across)
    elif _is_digit(right, vocabulary) and _follows_decimals(passage, at):
        return True
    is_adjacent = is_number(right, vocabulary) and not passage.gap(at) and articles.isdisjoint((left, right))
    is_run = is_adjacent and (is_number(left, vocabulary) or (is_digit and _is_digit(right, vocabulary)))
    return is_run or _could_go_on(passage, at, across)


def _is_digit(spoken: str, vocabulary: Vocabulary) -> bool:
    value, is_ordinal, _ = vocabulary.numerals.get(spoken, AND)
    return (0 <= value < 10 and not is_ordinal) or spoken in vocabulary.words["zeros"]


def _follows_decimals(passage: Passage, at: int) -> bool:
    """Whether the words before `at` are a decimal point and then single digits."""
    start = at
    while start > max(0, at - CONTEXT_WORDS + 1) and _is_digit(passage.spoken(start - 1), passage.vocabulary):
        start -= 1
    return 0 < start < at and passage.spoken(start - 1) in passage.vocabulary.words["points"]


def _could_go_on(passage: Passage, at: int, across: Gap) -> bool:
    """Whether the number from `at` on could finish the one before it, whatever the gap between them."""
    vocabulary, before = passage.vocabulary, passage.spoken(at - 1)
    left = extended(Count(), before, vocabulary)
    if at > 1:  # `quatre vingt` takes more after it than `vingt` does, and `cent un` more than `un`
        left = extended(Count(), f"{passage.spoken(at - 2)}-{before}", vocabulary) or left
    count = left and extended(left, passage.spoken(at).replace("'", "-").partition("-")[0], vocabulary)
    if not left or not count or (left.value == 1 and multiplier_of(passage.spoken(at), vocabulary)):
        return False
    if count.last is AND:
        left, at = count, at + 1
        if not (count := extended(count, passage.next(at, across), vocabulary)):
            return False
    if left.rest or not (other := _whole_at(passage, at)[0]):
        return not count.is_ordinal or left.value < THOUSAND
    joined: Count | None = left
    for place in range(at, other.end):
        joined = joined and extended(joined, passage.spoken(place), vocabulary)
    if joined and left.millions and other.state.value < HUNDRED:  # `five million, twenty percent up`
        return bool(multiplier_of(passage.next(other.end, across), vocabulary))
    return joined is not None
