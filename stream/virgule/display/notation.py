"""How a language writes figures: its separators and the places of its signs, as the Unicode CLDR has them."""

import re
from functools import lru_cache

from virgule.text.languages import primary_language

_SMALLEST_GROUPED = 10_000
"""Outside English a year is said like any other number, and four digits may go without a separator."""


class Notation:
    """One language's way of writing numbers, percentages and sums of money."""

    def __init__(self, tag: str) -> None:
        from babel import Locale, localedata, numbers  # which takes a while, so it waits for the first figure

        language, *subtags = primary_language(tag), *re.split("[-_]", tag.upper())[1:]
        names = (*(f"{language}_{region}" for region in subtags if region.isalnum()), language)
        name = next((name for name in names if name in localedata.locale_identifiers()), "en")
        self._locale, self._english = Locale.parse(name), Locale("en")
        self._group = numbers.get_group_symbol(self._locale)
        self._point = numbers.get_decimal_symbol(self._locale)
        self._percent: str = self._locale.percent_formats[None].suffix[0]
        money = self._locale.currency_formats["standard"]
        self._around_money: tuple[str, str] = money.prefix[0], money.suffix[0]
        self._groups_thousands = language == "en"

    @property
    def currency_comes_first(self) -> bool:
        return bool(self._around_money[0])

    def number(self, whole: int, fraction: str = "") -> str:
        is_grouped = self._groups_thousands or whole >= _SMALLEST_GROUPED
        digits = f"{whole:,}".replace(",", self._group if is_grouped else "")
        return f"{digits}{self._point}{fraction}" if fraction else digits

    def digits_of(self, written: str) -> str:
        """A written number with no grouping and with a dot before its decimals, whichever way it has them."""
        *groups, last = re.split(r"\D", written)
        marks = re.findall(r"\D", written)
        is_grouped = len(last) == 3 and marks and marks[-1] != self._point and groups != ["0"]
        return "".join(groups) + "." * (bool(marks) and not is_grouped and marks.count(marks[-1]) == 1) + last

    def percent(self, number: str) -> str:
        return number + self._percent

    def money(self, number: str, currency: str) -> str:
        """Put the currency's shortest sign to a number. A speaker who says `dollars` has named no country."""
        signs = (locale.currency_symbols.get(currency, currency) for locale in (self._locale, self._english))
        sign = min(signs, key=len)
        before, after = (part.replace("¤", sign) for part in self._around_money)
        return before + number + after


@lru_cache(maxsize=256)
def notation_of(language: str) -> Notation:
    return Notation(language)
