"""The rules for figures that only English has: years, dates, times, scores, ordinals and fractions.

English says `twenty twenty`, `ten thirty` and `two one` as two numbers in a row, so the words around them
decide what is meant. With no such cue, they stay in words.
"""

from dataclasses import dataclass
from functools import cache

from virgule.display.cardinals import Cardinal, digit_of, is_number, is_tied, multiplier_of, read_cardinal
from virgule.display.figures import read_quantity, with_decimals
from virgule.display.numerals import HUNDRED, THOUSAND
from virgule.display.passage import Gap, Passage, Span
from virgule.display.vocabulary import listed, vocabulary_of
from virgule.text.languages import WordList

_MERIDIEMS = {"am": "a.m.", "a.m": "a.m.", "pm": "p.m.", "p.m": "p.m."}
_NO_SCORE = ("nil", "nothing", "love")


@dataclass(frozen=True, slots=True)
class EnglishCues:
    """The word lists of the English rules. The fields are the keys of `[display.cues]` in en.toml."""

    months: WordList
    verb_months: WordList
    """Months that are also verbs, and so need more evidence."""
    before_dates: WordList
    before_years: WordList
    before_times: WordList
    after_times: WordList
    prices: WordList
    """Words that make `at two fifty` a price, and not a time."""
    results: WordList
    """Words that come a little before a score."""
    after_results: WordList
    counted: WordList
    """Nouns that show the number before them to be a count, and not a year, a time or part of a name."""
    ranked: WordList
    """Words that show the `second` before them to be an ordinal, and not a length of time."""
    initialisms: WordList
    """Spelled names that the rules would miss, since they start or end with `a` or `i`, or hold an `&`."""
    domains: WordList
    """The endings of web addresses."""
    mail: WordList
    """Words that announce a mail address."""
    mail_hosts: WordList


@cache
def cues() -> EnglishCues:
    lists = vocabulary_of("en").cues
    return EnglishCues(**{key: frozenset(words.split()) for key, words in lists.items() if key != "decades"})


@cache
def _decades() -> dict[str, int]:
    return {word: int(value) for value, word in listed(vocabulary_of("en").cues["decades"])}


def date(passage: Passage, at: int) -> Span | None:
    """Write `march twenty sixth` as `March 26th`, and with a year as `March 26, 2026`."""
    month = passage.spoken(at)
    if month not in cues().months:
        return None
    start = at + 1 + (passage.next(at + 1) == "the")
    day = read_cardinal(passage, start, below=32, ordinal=True) if passage.next(start) else None
    if not day or not day.value:
        return None
    if passage.next(day.end, Gap.BREAK) and (in_year := _read_year(passage, day.end, is_announced=True)):
        return Span(in_year[0], f"{month.capitalize()} {day.value}, {in_year[1]}")
    is_named = passage.parts(at).stem.istitle() and bool(passage.previous(at, Gap.BREAK))
    is_month = month not in cues().verb_months or is_named or passage.previous(at) in cues().before_dates
    following = passage.next(day.end)
    # In `in march the first patients came`, the ordinal belongs to the noun after it.
    is_day = start == at + 1 or passage.previous(at) == "on" or not following
    if not day.state.is_ordinal or not is_month or not is_day or following in ("quarter", "half"):
        return None
    return Span(day.end, f"{month.capitalize()} {_ordinal(day.value)}")


def year(passage: Passage, at: int) -> Span | None:
    """Write a year, or a decade such as `the nineteen eighties`."""
    previous = passage.previous(at, Gap.MARK)
    is_announced = previous in cues().before_years or previous in cues().months
    if not is_announced and passage.follows(at, cues().prices, 2):
        return None
    found = _read_year(passage, at, is_announced=is_announced)
    return Span(*found) if found else None


def _read_year(passage: Passage, at: int, *, is_announced: bool) -> tuple[int, str] | None:
    vocabulary = passage.vocabulary
    century = read_cardinal(passage, at) if is_number(passage.spoken(at), vocabulary) else None
    if not century:
        return None
    end, value = century.end, century.value
    if 10 <= value <= 20:
        word = passage.next(end, Gap.MARK if is_announced else Gap.PAUSE)
        if word in _decades():
            return end + 1, f"{value * 100 + _decades()[word]}s"
        if not word or not (rest := _two_digits(passage, end)):
            return None
        # `Fifteen twenty` and `twenty thirty` are more often rough counts than years.
        is_plain = (value >= 17 and rest[1] % 10) or (value, rest[1]) in ((20, 10), (20, 20))
        if not (is_announced or is_plain or (value == 19 and rest[1] != 20)):
            return None
        end, value = rest[0], value * 100 + rest[1]
    elif not _is_counted_year(passage, at, century, is_announced=is_announced):
        return None
    return None if _goes_on(passage, at, end, is_announced=is_announced) else (end, str(value))


def _is_counted_year(passage: Passage, at: int, number: Cardinal, *, is_announced: bool) -> bool:
    """Whether a number such as `two thousand and nine` or `nineteen hundred` is a year."""
    if number.value in (1800, 1900, 2000):
        is_year = passage.previous(at) in ("in", "since", "year") and passage.next(number.end) != "of"
    else:
        is_year = 2000 < number.value < 2100 and (is_announced or number.value < 2040)
    return is_year and not is_tied(passage, number.end)


def _two_digits(passage: Passage, at: int) -> tuple[int, int] | None:
    """Read the `oh five` or `forty five` that ends a year or a time."""
    vocabulary = passage.vocabulary
    if digit_of(passage.spoken(at), vocabulary) == "0":
        digit = digit_of(passage.next(at + 1), vocabulary)
        return (at + 2, int(digit)) if digit else None
    rest = read_cardinal(passage, at, below=HUNDRED)
    return (rest.end, rest.value) if rest and rest.value >= 10 else None


def _goes_on(passage: Passage, start: int, end: int, *, is_announced: bool) -> bool:
    """Whether what looks like a year is a quantity, or could end one word sooner or later."""
    vocabulary, following = passage.vocabulary, passage.next(end)
    if not following:
        return False
    if following in vocabulary.points or multiplier_of(following, vocabulary):
        return True
    if (is_unit(passage, end) or following in cues().counted) and not passage.gap(end):
        return not is_announced or following not in cues().counted
    if following == "in" and passage.spoken(end - 1) == "one" and end - start > 2:
        return is_number(passage.next(end + 1), vocabulary)  # in twenty twenty one in five
    return False


def is_unit(passage: Passage, at: int) -> bool:
    """Whether a unit starts at `at`, which makes the number before it a quantity."""
    vocabulary, word = passage.vocabulary, passage.next(at)
    if word in vocabulary.currencies or word in vocabulary.measures:
        return True
    return any(
        word in phrases.first_words and passage.match(at, word, phrases)
        for phrases in (vocabulary.percents, vocabulary.symbols)
    )


def clock_time(passage: Passage, at: int) -> Span | None:
    """Write `ten thirty a m` as `10:30 a.m.`, and `at ten thirty` as `10:30`."""
    vocabulary, word = passage.vocabulary, passage.spoken(at)
    start = at + 1 if word in vocabulary.zeros and digit_of(passage.next(at + 1), vocabulary) else at
    hour = read_cardinal(passage, start, below=25) if is_number(passage.spoken(start), vocabulary) else None
    if not hour or not hour.value:
        return None
    following = passage.next(hour.end, Gap.MARK)
    if following == "o'clock" and start == at:
        return Span(hour.end + 1, f"{hour.value} o'clock")
    minutes = _two_digits(passage, hour.end) if following else None
    if following == "hundred" and passage.next(hour.end + 1) == "hours" and passage.previous(at) == "at":
        minutes = hour.end + 1, 0
    if minutes and minutes[1] >= 60:
        return None
    end = minutes[0] if minutes else hour.end
    text = f"{'0' * (start - at)}{hour.value}" + (f":{minutes[1]:02}" if minutes else "")
    if hour.value <= 12 and (meridiem := _meridiem(passage, end)):
        return Span(meridiem[0], f"{text} {meridiem[1]}")
    if not minutes or passage.gap(hour.end) is Gap.MARK:
        return None
    return Span(end, text) if _is_time(passage, at, end, hour.value, minutes[1]) else None


def _meridiem(passage: Passage, at: int) -> tuple[int, str] | None:
    word = passage.next(at, Gap.MARK)
    if word in ("a", "p") and passage.next(at + 1, Gap.MARK) == "m" and passage.next(at + 2) != "h":
        return at + 2, _MERIDIEMS[f"{word}m"]
    return (at + 1, _MERIDIEMS[word]) if word in _MERIDIEMS else None


def _is_time(passage: Passage, start: int, end: int, hour: int, minutes: int) -> bool:
    """Whether an hour and minutes with no `a m` are a time, and not a year, a price or a rough count."""
    previous, following = passage.previous(start), passage.next(end)
    if is_tied(passage, end) or is_unit(passage, end):
        return False
    phrase = following
    if following in ("in", "this", "last", "at"):
        phrase = passage.next(end + 1 + (passage.next(end + 1) == "the"))
    is_part_of_day = phrase != following and phrase in ("morning", "afternoon", "evening", "night")
    if is_part_of_day or (following in cues().after_times and (hour <= 12 or previous == "at")):
        return following != "hours" or previous == "at"
    if following in cues().counted or passage.follows(start, cues().prices, 4):
        return False
    if hour > 12:
        return previous == "at" and hour not in (19, 20) and hour < 24
    return previous == "at" or (previous in cues().before_times and minutes % 15 == 0)


def score(passage: Passage, at: int) -> Span | None:
    """Write `two one` as `2-1` where the sentence is about a result, and `three nil` as `3-0` anywhere."""
    first = _points(passage, at)
    second = _points(passage, first[0]) if first and passage.next(first[0], Gap.MARK) else None
    if not first or not second:
        return None
    end, following = second[0], passage.next(second[0])
    is_result = passage.follows(at, cues().results, 6) or following in cues().after_results
    if not is_result and "nil" not in (passage.spoken(at), passage.spoken(end - 1)):
        return None
    if is_unit(passage, end) or following in cues().counted:
        return None
    if first[1] in (19, 20) and second[1] >= 10 and passage.previous(at) not in cues().results:
        return None
    if is_tied(passage, end):
        return Span(end) if passage.previous(at) in cues().results else None
    return Span(end, f"{first[1]}-{second[1]}")


def _points(passage: Passage, at: int) -> tuple[int, int] | None:
    if passage.spoken(at) in _NO_SCORE:
        return at + 1, 0
    points = read_cardinal(passage, at, below=200) if passage.spoken(at) != "a" else None
    return (points.end, points.value) if points else None


def ordinal(passage: Passage, at: int, words_below: int) -> Span | None:
    """Write `twenty first` as `21st`. A small ordinal stays a word unless it is a day: `the 3rd of May`."""
    found = read_cardinal(passage, at, below=THOUSAND + 1, ordinal=True)
    if not found or not found.state.is_ordinal:
        return None
    end, previous, following = found.end, passage.previous(at), passage.next(found.end)
    is_day = found.value <= 31 and following == "of" and passage.next(end + 1) in cues().months
    is_fraction = previous in ("a", "one") and following == "of"
    is_duration = passage.spoken(end - 1).endswith("second") and following not in cues().ranked
    if not is_day and (found.value < words_below or is_fraction or is_duration or passage.spoken(at) == "a"):
        return Span(end)
    return Span(end, _ordinal(found.value))


def _ordinal(value: int) -> str:
    suffix = "th" if value % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(value % 10, "th")
    return f"{value:,}{suffix}"


def fraction(passage: Passage, at: int, words_below: int) -> Span | None:
    """Write `two thirds` as `two-thirds`, and `five sixteenths` as `5/16`."""
    vocabulary = passage.vocabulary
    above = read_cardinal(passage, at, below=HUNDRED) if is_number(passage.spoken(at), vocabulary) else None
    if not above or not (word := passage.next(above.end)):
        return None
    singular, end = word.removesuffix("s"), above.end + 1
    numeral = vocabulary.numbers.get(singular)
    below = 4 if singular == "quarter" else numeral.value if numeral and numeral.is_ordinal else 0
    if below < 3 or (singular == word) != (above.value == 1):
        return None
    # `Three quarters` may be nine months, and `one third party` is no fraction at all.
    if (singular == "quarter" or above.value == 1) and passage.next(end) != "of":
        return None
    if above.value >= below or (above.value, below) == (2, 4) or above.end > at + 1:
        return Span(end)
    return Span(end, f"{passage.parts(at).stem}-{word}" if below < words_below else f"{above.value}/{below}")


def signed_or_pointed(passage: Passage, at: int) -> Span | None:
    """Write `minus three degrees` with its sign, and `point five percent` with its zero."""
    vocabulary, word, previous = passage.vocabulary, passage.spoken(at), passage.previous(at)
    if word not in ("minus", "point") or not passage.next(at + 1):
        return None
    if is_number(passage.previous(at, Gap.DOUBTFUL_END if word == "point" else Gap.PAUSE), vocabulary):
        return None
    if word == "point":
        found = with_decimals(passage, at, at + 1, 0)
        if not found or previous in ("this", "that", "some", "the", "which", "one"):
            return None
        is_sure = found.has_unit or found.scale
        return Span(found.end, found.written("en") if is_sure and not is_tied(passage, found.end) else None)
    found = read_quantity(passage, at + 1)
    if not found or previous == "or" or found.currency or found.scale or is_tied(passage, found.end):
        return None
    return Span(found.end, f"-{found.written('en')}")


def at_one_point(passage: Passage, at: int) -> Span | None:
    """Leave `at one point two men ran` alone. Only a unit shows that it is a decimal."""
    if (passage.previous(at), passage.spoken(at)) != ("at", "one") or passage.next(at + 1) != "point":
        return None
    found = read_quantity(passage, at)
    return Span(found.end) if found and not found.has_unit else None


def age(passage: Passage, at: int, words_below: int) -> Span | None:
    """Write `sixty five year old` as `65-year-old`."""
    years = read_cardinal(passage, at, below=130)
    if not years or years.value < words_below or passage.spoken(at) == "a":
        return None
    following = passage.next(years.end)
    if following in ("year-old", "year-olds"):
        return Span(years.end + 1, f"{years.value}-{following}")
    if following == "year" and (old := passage.next(years.end + 1)) in ("old", "olds"):
        return Span(years.end + 2, f"{years.value}-year-{old}")
    return None
