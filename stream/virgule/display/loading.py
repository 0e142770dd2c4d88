"""Taking up a language that Virgule does not ship."""

from virgule.display.grammar import Grammar, grammar_of
from virgule.display.meaning import number_part
from virgule.display.rendering import renderer_for
from virgule.display.vocabulary import read_vocabulary, vocabulary_of
from virgule.text.languages import CONVENTIONS, SHIPPED_LANGUAGES, read_conventions
from virgule.text.words import split_token


def add_language(code: str, text: str) -> None:
    """Use a language's file from now on, unless one is shipped. A fault in it raises `SettingsError`."""
    known = read_conventions(text)
    Grammar(read_vocabulary(code, known), 0, ())
    if code not in SHIPPED_LANGUAGES and known != CONVENTIONS.get(code):
        CONVENTIONS[code] = known
        for cached in (split_token, vocabulary_of, grammar_of, number_part, renderer_for):
            cached.cache_clear()
