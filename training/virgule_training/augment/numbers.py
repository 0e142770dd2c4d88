"""Numbers written out, as the recognisers that give no digits write them."""

import re
from dataclasses import replace
from functools import lru_cache

from num2words import CONVERTER_CLASSES, num2words

from virgule.text.labels import ABBREVIATION_DOT, Label, Opener
from virgule.text.languages import conventions
from virgule_training.data.labelling import LabelledWord, share_time

_NUMBER = re.compile(r"(\d{1,6})(?:[.,](\d{1,2}))?(%?)")


def spell_numbers(words: list[LabelledWord], language: str) -> list[LabelledWord]:
    """Write numbers out, in the languages that num2words knows."""
    if language not in CONVERTER_CLASSES:
        return words
    return [part for word in words for part in _spell(word, language)]


def _spell(word: LabelledWord, language: str) -> list[LabelledWord]:
    if not (match := _NUMBER.fullmatch(word.written)):
        return [word]
    is_ordinal = conventions(language).ordinal_dot and word.label == Label(ABBREVIATION_DOT)
    parts = [
        replace(word, written=part, label=Label(), starts_sentence=False, opener=Opener.NONE)
        for part in _said(*match.groups(), is_ordinal, language)
    ]
    parts[0].cased, parts[0].opener = not word.starts_sentence, word.opener
    parts[-1].label = Label() if is_ordinal else word.label
    return share_time(word, parts)


@lru_cache(maxsize=1 << 14)
def _said(whole: str, fraction: str | None, percent: str, is_ordinal: bool, language: str) -> list[str]:
    if fraction:
        said: str = num2words(float(f"{whole}.{fraction}"), lang=language)
    else:
        is_year = language in ("en", "de") and 1900 <= int(whole) < 2100
        kind = "ordinal" if is_ordinal else "year" if is_year else "cardinal"
        said = num2words(int(whole), lang=language, to=kind)
    said = said.lower().replace(",", "").replace("-", " " if language == "en" else "-")
    return said.split() + (conventions(language).percent.split() if percent else [])
