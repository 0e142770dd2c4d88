"""Whether some heard words are a figure as the script writes it: its value, and nothing more or less."""

import re
from functools import lru_cache

from virgule.display import NumberPart, continues_number, is_negation, number_part, same_value
from virgule.display.vocabulary import vocabulary_of
from virgule.script.typed import key_of

NUMBERS = (NumberPart.NUMERAL, NumberPart.FIGURE)

_LETTERS = re.compile(r"(\d?)([^\W\d_]+)")
_PIECE = re.compile(r"^-[\d.,]*\d|[^\W\d_]+|[\d.,]*\d|[^\w\s.,'’:/()-]")
_SEPARATOR = re.compile(r"(?<=\d)[-–:.,](?=\d)|[/&°]")
_CLOCK = re.compile(r"([01]?\d|2[0-3]):([0-5]\d)")
_SMALL_MINUTES = re.compile(r"\d\d?[:.](?:0\d|1[0-2])(?!\d)")
_METRIC = re.compile("(?:(?:k|qu|ch)ilo|[cz]enti|mill?i(?![oa])|mega|giga)(.)|mi[ck]ro")
_LONG_WORD_LETTERS = 12
_SCALES = ("celsius", "centigrade", "fahrenheit")
_ABBREVIATION = re.compile("[^aeiou]{1,3}")


@lru_cache(maxsize=1 << 12)
def says_figure(heard: tuple[str, ...], written: str, language: str) -> bool:
    """`written` is in small letters. Each of its words and signs must be said, and each heard word be in it.

    >>> says_figure(("six", "a", "m"), "6am", "en"), says_figure(("six", "p", "m"), "6am", "en")
    (True, False)
    """
    if (clock := _CLOCK.fullmatch(written)) and _says_time(heard, int(clock[1]), clock[2], language):
        return True
    words = [piece for word in heard for piece in _pieces(word, written, language)]
    spelled = re.sub(r"(?<![a-z])([mk])ph\b", r"\1/h", written)
    spare = _without_letters(words, spelled, language)
    if spare is None or not same_value(words, written.split(), language):
        return False
    signs = _places_of_signs(words, language)
    if has_sign(written.split(), language):
        if not signs:
            return False
        spare -= signs
    ending = [number_part(word, language) for word in words[min(signs, default=len(words)) + 1 :][-2:]]
    if len(ending) == 2 and ending[0] in NUMBERS and ending[1] is NumberPart.UNIT:
        spare.discard(len(words) - 1)  # the cents
    if any(is_negation(words[at], language) for at in spare):
        return False
    # What is left must change the value, as `minus` does. So must a numeral, if it is the last word.
    spare = {
        at
        for at in spare
        if (number_part(words[at], language) not in NUMBERS or at == len(words) - 1)
        and same_value(words[:at] + words[at + 1 :], written.split(), language)
    }
    if len(words) - 1 in spare:
        return False
    if 0 in spare and not continues_number(words[0], words[1], language):  # as the `a` of `a hundred` does
        is_zero = written.startswith("0") and same_value(
            [words[0], *words[1:2]], ["0", *words[1:2]], language
        )
        if not is_zero:
            return False
    # One word may stand for each separator, as in `five for thirty two` and `drei zu zwei`.
    lists = vocabulary_of(language).words
    if _SMALL_MINUTES.match(written) and {words[at] for at in spare} & (
        lists["clock_links"] | lists["range_words"]
    ):
        return False  # `ten to five` is not 10:05
    links = [words[at] for at in spare if number_part(words[at], language) is not NumberPart.LINK]
    return len(links) <= len(_SEPARATOR.findall(spelled)) and not has_sign(["1", *links], language)


@lru_cache(maxsize=1 << 14)
def may_be_number(word: str, language: str) -> bool:
    """Whether a word can be in a figure. A long one may be a compound, as `zweiundvierzigjähriger` is."""
    has_part = number_part(word, language) is not NumberPart.NONE
    return has_part or len(word) > _LONG_WORD_LETTERS or not same_value([word], [], language)


def _says_time(heard: tuple[str, ...], hour: int, minutes: str, language: str) -> bool:
    """Whether the words say a time by the twelve-hour clock: `six thirty` for 18:30, or `ocho y media`."""
    if minutes == "30" and len(heard) == 3 and number_part(heard[-1], language) not in NUMBERS:
        return any(
            same_value(heard, [f"{own}{point}5"], language) for own in {hour, hour % 12} for point in ".,"
        )
    return hour > 12 and says_figure(heard, f"{hour - 12}:{minutes}", language)


def _pieces(word: str, written: str, language: str) -> list[str]:
    """Part `forty-two-year-old`, `q3` and `zweiundvierzigjähriger` into numbers and the rest."""
    if number_part(word, language) is NumberPart.NUMERAL and "'" not in word:
        return [word]
    if (ending := re.search(r"\d-([^\W\d_]+)$", written)) and word.endswith(ending[1]):
        word = f"{word.removesuffix(ending[1])} {ending[1]}"
    return _PIECE.findall(word)


def _without_letters(words: list[str], written: str, language: str) -> set[int] | None:
    """The places of the words that do not say the figure's letters, or None if any of those is not said."""
    spare, keys = set(range(len(words))), [key_of(word) for word in words]
    parts = [number_part(word, language) for word in words]
    for digit, letters in _LETTERS.findall(written):
        run = key_of(letters)
        spans = (range(at, end) for at in sorted(spare) for end in range(at + 1, len(words) + 1))
        said = next((span for span in spans if "".join(keys[span.start : span.stop]) == run), None)
        for at in sorted(spare - {0}) if _ABBREVIATION.fullmatch(run) else ():
            is_unit = len(run) > 1 or parts[at] is not NumberPart.NONE or run == "h" or keys[at] in _SCALES
            if metric := _METRIC.match(keys[at]):  # `kilograms` has the letters of `km`
                is_unit = run[1:2] == (metric[1] or "c")
            is_short_for = is_unit and re.match(".*".join(map(re.escape, run)), keys[at])
            if not said and (
                is_short_for or (run == "h" and at == len(words) - 1 and parts[at] is NumberPart.UNIT)
            ):
                said = range(at, at + 1)
        numerals = (key for key, part in zip(keys, parts, strict=True) if part is NumberPart.NUMERAL)
        if not said and not (digit and any(key.endswith(run) for key in numerals)):  # an ordinal's ending
            return None
        spare -= set(said or ())
    return spare


def _places_of_signs(words: list[str], language: str) -> set[int]:
    """The places of the words that say a percent sign or a currency, in one word or two."""
    places = {at for at, word in enumerate(words) if has_sign(["1", word], language)}
    for at in range(len(words) - 1):
        if places.isdisjoint((at, at + 1)) and has_sign(["1", *words[at : at + 2]], language):
            places |= {at, at + 1}
    return places


def has_sign(words: list[str], language: str) -> bool:
    """Whether there is a sign such as `%`, `£` or `p.m.`, since only then can another one matter."""
    return not same_value(words, [*words, "¥", "₹"], language)
