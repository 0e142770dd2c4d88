"""The rules for figures that every language shares: quantities with their units, ranges and digit strings.

A rule is given a passage and a place. It returns `None` if the words there are not its concern, and a span
with no text if they are but the reading is in doubt, so that no later rule writes a part of them.
"""

import re
from itertools import pairwise
from typing import NamedTuple

from virgule.display.cardinals import (
    Cardinal,
    digit_of,
    is_and,
    is_number,
    is_tied,
    multiplier_of,
    read_cardinal,
)
from virgule.display.notation import notation_of
from virgule.display.numerals import HUNDRED, MILLION, THOUSAND
from virgule.display.passage import Gap, Passage, Span, is_digits
from virgule.display.style import SPAN_WORDS
from virgule.text.languages import conventions

YEARS = range(1000, 2100)


class Quantity(NamedTuple):
    """A number with any decimals, scale word and unit that were spoken after it."""

    end: int
    number: str
    """The figure alone, such as `2.5`."""
    size: float
    """The figure's value, without the scale word."""
    scale: str = ""
    """A word such as `billion`, which stays a word."""
    currency: str = ""
    """The ISO 4217 code, if the quantity is a sum of money."""
    unit: str = ""
    """What is written after the figure and its scale word, with any space before it."""
    multiplier: int = 0
    """The `hundred` or `thousand` that the number ends in, which a range's first number may share."""
    is_whole: bool = True

    @property
    def has_unit(self) -> bool:
        return bool(self.currency or self.unit)

    @property
    def is_bare(self) -> bool:
        return self.is_whole and not self.scale and not self.has_unit

    def written(self, language: str) -> str:
        number = f"{self.number} {self.scale}" if self.scale else self.number
        return notation_of(language).money(number, self.currency) if self.currency else number + self.unit


def quantity(passage: Passage, at: int, words_below: int) -> Span | None:
    """Write a quantity or a range. A bare number under `words_below` stays in words."""
    vocabulary, word = passage.vocabulary, passage.spoken(at)
    if not (found := read_quantity(passage, at)):
        return None
    if is_tied(passage, found.end) or _is_inexact(passage, at) or _is_run_on(passage, at, found):
        return Span(found.end)
    if cents := _doubtful_cents(passage, found):
        return Span(cents.end)
    if found.currency and found.is_whole and found.end == at + 2 and not is_number(word, vocabulary):
        return Span(found.end)  # `a dollar`
    if not found.has_unit and (span := _range(passage, at, found)):
        return span

    is_one_word = found.end == at + 1 + bool(found.scale)
    if is_one_word and not found.has_unit:
        is_small = not found.scale and (found.size < words_below or word in vocabulary.ambiguous)
        is_idiom = word in vocabulary.indefinite or multiplier_of(word, vocabulary) == THOUSAND
        if is_small or is_idiom or is_digits(word):
            return Span(found.end)
    # In `a hundred pound fine` the singular shows that the `a` is the fine's.
    is_article = word == "a" and found.currency and passage.spoken(found.end - 1) in ("dollar", "pound")
    return Span(found.end, "a " * bool(is_article) + found.written(vocabulary.language))


def read_quantity(passage: Passage, at: int) -> Quantity | None:
    """Read the number that starts with the word at `at`, and all that belongs to it."""
    vocabulary, word = passage.vocabulary, passage.spoken(at)
    if is_digits(word):
        size = float(re.split(r"[.,]", word)[0][:15])
        return _with_unit(
            passage, at, _with_scale(passage, Quantity(at + 1, word, size, is_whole=word.isdigit()))
        )
    if word in vocabulary.zeros and passage.next(at + 1) in vocabulary.points:
        return with_decimals(passage, at, at + 2, 0)
    if not (cardinal := read_cardinal(passage, at)):
        if word in vocabulary.indefinite and passage.next(at + 1) in vocabulary.currencies:
            found = _with_unit(passage, at, Quantity(at + 1, "1", 1))  # `a dollar fifty`
            return found if found.currency else None
        return None

    end, value = cardinal.end, cardinal.value
    # A comma after `one point` is no slip of the model's: at one point, five people were hurt.
    has_point = not cardinal.state.millions and passage.next(end, Gap.MARK) in vocabulary.points
    if has_point and passage.next(end + 1, Gap.PAUSE if value == 1 else Gap.MARK):
        return with_decimals(passage, at, end + 1, value) or _whole(passage, cardinal)
    first = passage.next(end)
    if first in vocabulary.fractions.first_words and (
        part := passage.match(end, first, vocabulary.fractions)
    ):
        mixed = _with_unit(passage, at, _with_scale(passage, _decimal(passage, part[0], value, part[1])))
        if mixed.scale or mixed.has_unit:
            return mixed
    return _with_unit(passage, at, _whole(passage, cardinal))


def with_decimals(passage: Passage, start: int, at: int, whole: int) -> Quantity | None:
    """Read the decimals at `at`, which are single digits, or else any zeros and then one number."""
    vocabulary, digits = passage.vocabulary, ""
    while word := passage.next(at, Gap.MARK):
        group = None if digits.strip("0") else read_cardinal(passage, at, below=THOUSAND)
        if group and group.value >= 10 and not (digits and passage.gap(at) is Gap.MARK):
            at, digits = group.end, digits + str(group.value)
            break
        is_article = bool(digits) and word in vocabulary.indefinite and word not in vocabulary.ambiguous
        if not (digit := digit_of(word, vocabulary)) or (is_article and passage.gap(at)):
            break
        at, digits = at + 1, digits + digit
    if not digits:
        return None
    return _with_unit(passage, start, _with_scale(passage, _decimal(passage, at, whole, digits)))


def _decimal(passage: Passage, end: int, whole: int, digits: str) -> Quantity:
    number = notation_of(passage.vocabulary.language).number(whole, digits)
    return Quantity(end, number, float(f"{whole}.{digits}"), is_whole=False)


def _whole(passage: Passage, cardinal: Cardinal) -> Quantity:
    """A whole number, which keeps the word `million` if that is its last word and its only such word."""
    notation = notation_of(passage.vocabulary.language)
    end, value = cardinal.end, cardinal.value
    last = multiplier_of(passage.spoken(end - 1), passage.vocabulary)
    if last >= MILLION and cardinal.state.scales == 1:
        return Quantity(end, notation.number(value // last), value // last, passage.parts(end - 1).stem)
    numeral = cardinal.state.last
    is_round = numeral is not None and numeral.value in (HUNDRED, THOUSAND)
    return Quantity(
        end, notation.number(value), value, multiplier=numeral.value if numeral and is_round else 0
    )


def _with_scale(passage: Passage, found: Quantity) -> Quantity:
    if multiplier_of(passage.next(found.end, Gap.MARK), passage.vocabulary) < THOUSAND:
        return found
    return found._replace(end=found.end + 1, scale=passage.parts(found.end).stem)


def _with_unit(passage: Passage, start: int, found: Quantity) -> Quantity:
    vocabulary, at = passage.vocabulary, found.end
    notation = notation_of(vocabulary.language)
    word = passage.next(at, Gap.BREAK)
    if word in vocabulary.percents.first_words and (percent := passage.match(at, word, vocabulary.percents)):
        return found._replace(end=percent[0], unit=notation.percent(""))
    if not word or passage.gap(at) > Gap.PAUSE:
        return found
    # Elsewhere a newsroom writes `2 millions d'euros` and `2 Millionen Euro`, with the currency as a word.
    if word in vocabulary.currencies and (not found.scale or vocabulary.language == "en"):
        if _is_money(passage, start, found):
            return _with_cents(passage, found._replace(end=at + 1, currency=vocabulary.currencies[word]))
        return found._replace(end=at + 1, unit=f" {passage.parts(at).stem}")
    if word in vocabulary.symbols.first_words and (symbol := passage.match(at, word, vocabulary.symbols)):
        return found._replace(end=symbol[0], unit=symbol[1])
    is_article = at == start + 1 + bool(found.scale) and passage.spoken(start) in vocabulary.indefinite
    if word in vocabulary.measures and not is_article:
        return found._replace(end=at + 1, unit=f" {passage.parts(at).stem}")
    return found


def _is_money(passage: Passage, start: int, found: Quantity) -> bool:
    """Whether a currency's name means money here, and is not a weight in pounds or a part of `euro zone`."""
    vocabulary = passage.vocabulary
    if passage.spoken(found.end) not in vocabulary.weights:
        return passage.next(found.end + 1) not in vocabulary.not_money
    following = "" if found.scale else passage.next(found.end + 1)
    return not passage.follows(start, vocabulary.weighing, 5) and following not in vocabulary.weighing | {
        "of"
    }


def _with_cents(passage: Passage, money: Quantity) -> Quantity:
    """Add the cents of `five dollars and ten cents`, or of `five dollars ten` where the phrase ends there."""
    vocabulary, at = passage.vocabulary, money.end
    if money.scale or not money.is_whole:
        has_tenths = not money.scale and not money.number[-2:-1].isdigit()
        return money._replace(number=f"{money.number}0") if has_tenths else money
    link = passage.next(at)
    at += is_and(link, vocabulary) or link in vocabulary.cent_links
    if not passage.next(at) or not (cents := read_cardinal(passage, at, below=HUNDRED)):
        return money
    following, known = passage.next(cents.end), conventions(vocabulary.language)
    is_named = following in vocabulary.cents
    ends_phrase = not following or following in known.articles | known.prepositions | known.conjunctions
    if not is_named and (is_and(link, vocabulary) or cents.value < 10 or not ends_phrase):
        return money
    number = money.number + notation_of(vocabulary.language).number(0, f"{cents.value:02}")[1:]
    return money._replace(end=cents.end + is_named, number=number, is_whole=False)


def _doubtful_cents(passage: Passage, found: Quantity) -> Cardinal | None:
    """A number that comes straight after a sum, and may or may not be its cents."""
    if not found.currency or not found.is_whole or found.scale or not passage.next(found.end, Gap.NONE):
        return None
    cents = read_cardinal(passage, found.end)
    return cents if cents and 10 <= cents.value < HUNDRED else None


def _is_run_on(passage: Passage, start: int, found: Quantity) -> bool:
    """Whether a number's last words are as likely to begin the next phrase, though nothing sets them off."""
    vocabulary, last = passage.vocabulary, found.end - 1
    if found.unit.endswith("%"):  # `five million twenty percent of it abroad`
        return found.size > THOUSAND and found.size % HUNDRED > 0
    if last == start or passage.spoken(last) not in vocabulary.indefinite or not passage.next(found.end):
        return False
    before = passage.spoken(last - 1)  # `sept virgule deux un an plus tôt`, `en dos mil un hombre`
    return multiplier_of(before, vocabulary) == THOUSAND or not (
        found.is_whole or before in vocabulary.points
    )


def _is_inexact(passage: Passage, at: int) -> bool:
    """Whether the words before a number make it no number: `a few hundred`, `half a million`, `pour cent`."""
    vocabulary, word = passage.vocabulary, passage.spoken(at)
    if word in vocabulary.indefinite and word not in vocabulary.numbers:
        is_large = multiplier_of(passage.next(at + 1), vocabulary) >= THOUSAND
        return is_large and passage.follows(at, vocabulary.vague, 2)
    numeral = vocabulary.numbers.get(word)
    if numeral is None or numeral.value not in (HUNDRED, THOUSAND):
        return False
    is_percent = (passage.previous(at, Gap.DOUBTFUL_END), word) in vocabulary.percents.entries
    return (is_percent and not is_number(passage.next(at + 1), vocabulary)) or passage.follows(
        at, vocabulary.vague, 2
    )


def _range(passage: Passage, start: int, low: Quantity) -> Span | None:
    """Write `two to three percent` as one span, since the unit at its end belongs to both numbers."""
    vocabulary, language = passage.vocabulary, passage.vocabulary.language
    link, is_between = passage.next(low.end), passage.previous(start) in vocabulary.between
    if is_between and any(is_and(passage.spoken(at), vocabulary) for at in range(start, low.end)):
        # `Between a hundred and twenty` is one number only if another follows.
        return None if is_and(link, vocabulary) else Span(low.end)
    if link not in vocabulary.range_words and not (is_between and is_and(link, vocabulary)):
        return None
    if not passage.next(low.end + 1) or not (high := read_quantity(passage, low.end + 1)):
        return None
    if high.multiplier and not low.scale and low.size * high.multiplier < high.size:
        return Span(high.end)  # `twenty to thirty thousand` starts at 20,000, or perhaps at 20
    is_article = low.end == start + 1 and passage.spoken(start) in vocabulary.indefinite
    is_rising = low.size < high.size and (not low.scale or low.scale == high.scale)
    if high.is_bare or is_article or not is_rising or is_tied(passage, high.end):
        return None
    if notation_of(language).currency_comes_first:
        low = low._replace(currency=high.currency)
    return Span(high.end, f"{low.written(language)} {passage.parts(low.end).stem} {high.written(language)}")


def ordinal_year(passage: Passage, at: int) -> Span | None:
    """Write a year that is said as an ordinal, as in Polish. Any other ordinal stays in words."""
    cardinal = read_cardinal(passage, at, ordinal=True)
    if not cardinal or not cardinal.state.is_ordinal:
        return None
    is_year = "ordinal-years" in passage.vocabulary.grammar and cardinal.value in YEARS[1:]
    return Span(cardinal.end, str(cardinal.value) if is_year else None)


def digit_string(passage: Passage, start: int) -> Span | None:
    """Write a telephone number or a code, with a space wherever the speaker paused."""
    vocabulary = passage.vocabulary
    is_announced = passage.follows(start, vocabulary.dialling, 6)
    groups: list[str] = []
    text, at = "", start
    while at - start <= SPAN_WORDS and (group := _digit_group(passage, at, groups, is_announced)):
        is_apart = bool(groups) and passage.gap(at) in (Gap.PAUSE, Gap.BREAK)
        text += " " * is_apart + group[1]
        at = group[0]
        groups.append(group[1])
        if not passage.next(at, Gap.BREAK if is_announced or groups[0] == "0" else Gap.MARK):
            break
    digits = "".join(groups)
    if len(digits) < 3 or len(groups) < 2:
        return None

    following = passage.next(at)
    has_unit = _with_unit(passage, start, Quantity(at, digits, 0)).has_unit
    if has_unit or following in vocabulary.points or is_tied(passage, at):
        return Span(at)
    if not is_announced and digits[0] != "0" and _is_no_code(passage, range(start, at), digits):
        return Span(at)
    if len(groups) > 4 and all(len(group) == 2 for group in groups[2:]):
        text = " ".join(re.findall("..?", digits))  # 06 12 34 56 78
    return Span(at, text)


def _digit_group(passage: Passage, at: int, groups: list[str], is_announced: bool) -> tuple[int, str] | None:
    """Read a digit, `double four`, or in a telephone number a group such as `eight hundred`."""
    vocabulary, word = passage.vocabulary, passage.spoken(at)
    if word in vocabulary.repeats:
        digit = digit_of(passage.next(at + 1), vocabulary)
        return (at + 2, digit * int(vocabulary.repeats[word])) if digit else None
    group = read_cardinal(passage, at, below=THOUSAND) if is_number(word, vocabulary) else None
    if not group or group.value < 10:
        return (at + 1, digit) if (digit := digit_of(word, vocabulary)) else None
    is_hundreds = (
        "counted-hundreds" in vocabulary.grammar and digit_of(word, vocabulary) and group.state.hundreds
    )
    if is_hundreds and groups in (["0"], ["1"]) and (is_announced or groups == ["0"]):
        return at + 2, str(group.state.hundreds)  # oh eight hundred, and then single digits
    is_telephone = len(groups) > 1 and (groups[0] == "0" or is_announced)
    return (group.end, str(group.value)) if is_telephone and not group.state.hundreds else None


def _is_no_code(passage: Passage, places: range, digits: str) -> bool:
    """Whether digits that nothing announced are someone counting, listing or stumbling."""
    steps = {int(right) - int(left) for left, right in pairwise(digits)}
    is_list = all(passage.gap(at) >= Gap.MARK for at in places[1:])
    return steps in ({1}, {-1}) or is_list or set(digits) in ({"1"}, {"2"})
