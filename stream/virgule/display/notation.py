"""How a region writes figures: its separators and the places of its signs, as the Unicode CLDR has them."""

import re
from decimal import Decimal
from functools import lru_cache

from virgule.text.languages import primary_language

_SMALLEST_GROUPED = 10_000
"""Outside English a year is said like any other number, and four digits may go without a separator."""
_ROMAN = {100: "C", 90: "XC", 50: "L", 40: "XL", 10: "X", 9: "IX", 5: "V", 4: "IV", 1: "I"}


class Notation:
    """The way of writing numbers, percentages and sums of money that goes with a language tag."""

    def __init__(self, tag: str) -> None:
        from babel import Locale, localedata, numbers  # which takes a while, so it waits for the first figure

        language, subtags = primary_language(tag), re.findall(r"[-_](\w{2,3})\b", tag.upper())
        names = (*(f"{language}_{region}" for region in subtags), language)
        name = next((name for name in names if name in localedata.locale_identifiers()), "en")
        self._locale, self._english = Locale.parse(name), Locale("en")
        self._own_currencies = numbers.get_territory_currencies(self._locale.territory or "ZZ")
        self._group = numbers.get_group_symbol(self._locale)
        self._point = numbers.get_decimal_symbol(self._locale)
        self._percent: str = self._locale.percent_formats[None].suffix[0]
        money = self._locale.currency_formats["standard"]
        self._around_money: tuple[str, str] = money.prefix[0], money.suffix[0]
        self._groups_thousands = language == "en"

    def number(self, digits: str) -> str:
        """Write digits that have no grouping, and a dot before any decimals."""
        whole, _, decimals = digits.partition(".")
        is_grouped = self._groups_thousands or int(whole) >= _SMALLEST_GROUPED
        whole = f"{int(whole):,}".replace(",", self._group if is_grouped else "")
        return f"{whole}{self._point}{decimals}" if decimals else whole

    def value_of(self, written: str) -> Decimal:
        """The value of a number that a recogniser or a newsroom wrote, with whichever separators."""
        *groups, last = re.split(r"\D", written)
        marks = re.findall(r"\D", written)
        is_grouped = len(last) == 3 and marks[-1:] != [self._point] and groups != ["0"]
        has_point = bool(marks) and not is_grouped and marks.count(marks[-1]) == 1
        return Decimal("".join(groups) + "." * has_point + last)

    def point(self, whole: str, decimals: str) -> str:
        return whole + self._point + decimals

    def percent(self, number: str) -> str:
        return number + self._percent

    def money(self, number: str, currency: str, cents: str = "") -> str:
        """Put the currency's shortest sign to a number. A speaker who says `dollars` has named no country."""
        signs = (locale.currency_symbols.get(currency, currency) for locale in (self._locale, self._english))
        sign = min(signs, key=len)
        own = (self._locale.currency_symbols.get(code) for code in self._own_currencies if code[-1] != "D")
        if currency == "USD" and sign in own:  # where `$` is the peso
            sign = "US$"
        if cents:
            number += f"{self._point}{cents:0>2}"
        elif number[-2:-1] == self._point:
            number += "0"
        before, after = (part.replace("¤", sign) for part in self._around_money)
        return before + number + after


@lru_cache(maxsize=256)
def notation_of(tag: str) -> Notation:
    return Notation(tag)


def roman(value: int) -> str:
    return next((letters + roman(value - size) for size, letters in _ROMAN.items() if size <= value), "")
