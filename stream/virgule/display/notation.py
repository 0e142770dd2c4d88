"""How a language writes figures: its separators and the places of its signs, as the Unicode CLDR has them."""

from functools import cache

_SMALLEST_GROUPED = 10_000
"""Outside English a year is said like any other number, and four digits may go without a separator."""


class Notation:
    """One language's way of writing numbers, percentages and sums of money."""

    def __init__(self, language: str) -> None:
        from babel import Locale, numbers  # which takes a while, so it waits for the first figure

        self._locale, self._english = Locale(language), Locale("en")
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

    def percent(self, number: str) -> str:
        return number + self._percent

    def money(self, number: str, currency: str) -> str:
        """Put the currency's shortest sign to a number. A speaker who says `dollars` has named no country."""
        signs = (locale.currency_symbols.get(currency, currency) for locale in (self._locale, self._english))
        sign = min(signs, key=len)
        before, after = (part.replace("¤", sign) for part in self._around_money)
        return before + number + after


@cache
def notation_of(language: str) -> Notation:
    return Notation(language)
