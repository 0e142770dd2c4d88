"""House styles: what a viewer sees in place of the spoken words. docs/display.md is their manual.

`style` reads the settings, and `rendering` applies them to a stream's words. The rules for figures read a
`passage` with the grammar of `numerals` and the words of a language's `vocabulary`.
"""

from virgule.display.cardinals import is_and, is_number, multiplier_of
from virgule.display.meaning import NumberPart, changes_meaning, is_negation, number_part, rest_of, same_value
from virgule.display.vocabulary import vocabulary_of

__all__ = [
    "NumberPart",
    "changes_meaning",
    "continues_number",
    "is_negation",
    "is_number_word",
    "number_part",
    "rest_of",
    "same_value",
]


def is_number_word(spoken: str, language: str) -> bool:
    """Whether a word is all or part of a cardinal number: `two`, `hundred`, `quarante-deux` or `12`."""
    return is_number(spoken, vocabulary_of(language))


def continues_number(before: str, after: str, language: str) -> bool:
    """Whether two neighbouring words seem to be parts of one spoken number, or a number and its unit."""
    vocabulary = vocabulary_of(language)
    if (before, after) in vocabulary.percents.entries:
        return True
    if not is_number(before, vocabulary) or before in vocabulary.indefinite:
        is_inside = before in vocabulary.points and is_number(after, vocabulary)
        return is_inside or (before in vocabulary.indefinite and bool(multiplier_of(after, vocabulary)))
    if is_and(after, vocabulary):
        return bool(multiplier_of(before, vocabulary)) or "and-after-tens" in vocabulary.grammar
    units = (vocabulary.currencies, vocabulary.measures, vocabulary.symbols.first_words)
    is_unit = after in vocabulary.percents.first_words or any(after in names for names in units)
    return is_unit or after in vocabulary.points or is_number(after, vocabulary)
