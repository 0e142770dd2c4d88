"""How much it hurts to break a line or a cue between two words."""

from virgule.captions.cues import TimedWord
from virgule.text.languages import conventions

NEVER = 1000.0
"""Paid only when the limits leave no other way."""
_SPLITS_PHRASE = 15.0
_PLAIN = 9.0
_BEFORE_PREPOSITION = 6.0
_BEFORE_CONJUNCTION = 3.5
_AT_PAUSE = 3.0
_AT_CLAUSE = 1.5

_PAUSE_MS = 500
_OPENERS = '"“„«‘(¿¡ \u00a0\u202f'
_CLAUSE_MARKS = tuple(",;:–—…?!)”»")


def break_cost(word: TimedWord, following: TimedWord | None) -> float:
    """`following` is None if the next word has not been heard yet."""
    if following and following.turn:
        return 0.0
    if word.join:
        return NEVER / 2
    if word.sentence_end:
        return 0.0
    if following and _is_lone_mark(following):
        return NEVER
    if word.text.endswith(_CLAUSE_MARKS):
        return _AT_CLAUSE
    grammar, key = conventions(word.language), _key(word)
    if key in grammar.articles or _is_lone_mark(word):
        return NEVER
    is_title = key.rstrip(".") in grammar.titles
    if (
        is_title
        or key in grammar.conjunctions
        or key in grammar.prepositions
        or key in grammar.function_words
    ):
        return _SPLITS_PHRASE
    if following is None:
        return _PLAIN
    if following.start - word.end >= _PAUSE_MS:
        return _AT_PAUSE
    if _key(following) in grammar.conjunctions:
        return _BEFORE_CONJUNCTION
    if _key(following) in grammar.prepositions:
        return _BEFORE_PREPOSITION
    is_name = word.text[0].isupper() and following.text[:1].isupper()
    return _SPLITS_PHRASE if is_name or word.text[-1].isdigit() else _PLAIN


def _key(word: TimedWord) -> str:
    return word.text.lstrip(_OPENERS).lower().replace("’", "'")


def _is_lone_mark(word: TimedWord) -> bool:
    return not any(map(str.isalnum, word.text))
