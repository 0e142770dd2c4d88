"""Word-level noise: recognisers' errors, and numbers as they are said."""

import re
from dataclasses import replace
from random import Random

from num2words import CONVERTER_CLASSES, num2words

from virgule.text.labels import Label
from virgule_training.data.labelling import LabelledWord, share_time

_NUMBER = re.compile(r"(\d{1,6})(?:[.,](\d{1,2}))?(%?)")
_PERCENT = {"en": "percent", "pl": "procent", "fr": "pour cent", "ca": "per cent"}


def add_errors(
    words: list[LabelledWord], strangers: list[LabelledWord], rate: float, random: Random
) -> list[LabelledWord]:
    """Insert, delete and substitute words, taking wrong ones from `strangers`. Marks stay where they were."""
    heard: list[LabelledWord] = []
    for word in words:
        if random.random() >= rate:
            heard.append(word)
            continue
        wrong = replace(word, written=random.choice(strangers).written, cased=False)
        match random.choice(("insert", "delete", "substitute")):
            case "insert":
                heard += share_time(word, [replace(wrong, label=Label()), word])
            case "delete" if heard:
                heard[-1].label = max(heard[-1].label, word.label, key=lambda label: label.mark)
            case _:
                heard.append(wrong)
    return heard


def spell_numbers(words: list[LabelledWord], language: str) -> list[LabelledWord]:
    """Write numbers out, in the languages that num2words knows."""
    if language not in CONVERTER_CLASSES:
        return words
    return [part for word in words for part in _spell(word, language)]


def _spell(word: LabelledWord, language: str) -> list[LabelledWord]:
    if not (match := _NUMBER.fullmatch(word.written)):
        return [word]
    whole, fraction, percent = match.groups()
    if fraction:
        said = num2words(float(f"{whole}.{fraction}"), lang=language)
    else:
        is_year = language == "en" and 1900 <= int(whole) < 2100
        said = num2words(int(whole), lang=language, to="year" if is_year else "cardinal")
    said = said.replace(",", "").replace("-", " " if language == "en" else "-")
    said += f" {_PERCENT.get(language, '%')}" if percent else ""
    parts = [replace(word, written=part, label=Label(), starts_sentence=False) for part in said.split()]
    parts[0].cased = not word.starts_sentence
    parts[-1].label = word.label
    return share_time(word, parts)
