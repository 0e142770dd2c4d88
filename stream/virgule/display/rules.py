"""Which rule reads the words at a place, and in what order they are tried."""

from collections.abc import Callable
from functools import partial

from virgule.display import english, figures, spelling
from virgule.display.cardinals import is_tied, multiplier_of
from virgule.display.numerals import numerals_of
from virgule.display.passage import Passage, Span, is_digits
from virgule.display.vocabulary import AND, WordTables

Rule = Callable[[Passage, int], Span | None]


class FigureRules:
    """The rules of one language. The first that recognises some words decides how they are written."""

    def __init__(self, vocabulary: WordTables, words_below: int) -> None:
        self._vocabulary = vocabulary
        self._is_english = vocabulary.language == "en"
        self._for_words: list[Rule] = []
        self._for_numbers: list[Rule] = [figures.ordinal_year, figures.digit_string]
        self._other_starts = {*vocabulary.zeros, *vocabulary.repeats, *vocabulary.indefinite}
        self._word_starts: set[str] = set()
        if self._is_english:
            self._for_words = [spelling.letters, english.date, english.signed_or_pointed]
            self._word_starts = {*english.cues().months, "minus", "point"}
            self._other_starts.add("nil")
            self._for_numbers = [
                english.at_one_point,
                english.clock_time,
                english.score,
                english.year,
                figures.digit_string,
                partial(english.fraction, words_below=words_below),
                partial(english.ordinal, words_below=words_below),
                partial(english.age, words_below=words_below),
                spelling.number_with_letter,
            ]
        self._for_numbers.append(partial(figures.quantity, words_below=words_below))

    def may_start(self, spoken: str) -> bool:
        """Whether any rule could start at this word, which is false of nearly all words."""
        return self._starts_number(spoken) or self._starts_other(spoken)

    def may_be_second(self, spoken: str) -> bool:
        """Whether this word could make the one before it, whatever that is, the start of an address."""
        return self._is_english and (spoken in spelling.JOINERS or spoken == "at")

    def read(self, passage: Passage, at: int, *, after_span: bool) -> Span | None:
        """Apply the rules at a place. `after_span` says that the word before it ends a written figure."""
        word = passage.spoken(at)
        if self._is_english and (span := spelling.address(passage, at)):
            return span
        if self._starts_other(word) and (span := _first(self._for_words, passage, at)):
            return span
        if not self._starts_number(word) or (word == "a" and not self._is_counted(passage.next(at + 1))):
            return None
        if is_tied(passage, at):
            # A year may follow a figure, as in `Q3 2020`. Anything else could be a part of the same number.
            return english.year(passage, at) if self._is_english and after_span else None
        return _first(self._for_numbers, passage, at)

    def _is_counted(self, spoken: str) -> bool:
        """Whether an `a` before this word means one."""
        return bool(multiplier_of(spoken, self._vocabulary)) or spoken in self._vocabulary.currencies

    def _starts_number(self, spoken: str) -> bool:
        numerals = numerals_of(spoken, self._vocabulary)
        return numerals[0] is not AND if numerals else spoken in self._other_starts or is_digits(spoken)

    def _starts_other(self, spoken: str) -> bool:
        return spoken in self._word_starts or (self._is_english and spelling.is_letter(spoken))


def _first(rules: list[Rule], passage: Passage, at: int) -> Span | None:
    for rule in rules:
        if span := rule(passage, at):
            return span
    return None
