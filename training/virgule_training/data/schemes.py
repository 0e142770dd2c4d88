"""Other ways to label the same text, which a recipe may choose over the marks as they are written."""

import re
from dataclasses import replace

from virgule.text.labels import ABBREVIATION_DOT, BASIC_LABELS, Label
from virgule.text.normalising import normalise_speech
from virgule_training.data.document import Document
from virgule_training.data.labelling import LabelledWord, share_time
from virgule_training.recipe import ModelSettings

TWELVE_CLASS_LABELS = (*BASIC_LABELS, Label("!"), Label(":"))
"""Each with and without a capital makes the twelve classes."""
JOINT_CLASSES = 2 * len(TWELVE_CLASS_LABELS)
NO_CLASS = -1

_PIECE = re.compile(r"([^\W_]+)([\W_]*)")


def restyle(document: Document, language: str, model: ModelSettings) -> Document:
    """What has to be done to a whole document, before any of it is labelled."""
    if model.labels != "speech":
        return document
    return replace(document, tokens=normalise_speech(document.tokens, language, document.times))


def relabel(words: list[LabelledWord], model: ModelSettings) -> list[LabelledWord]:
    if model.split_words:
        words = [piece for word in words for piece in _split(word)]
    if model.labels == "12-class":
        for word in words:
            word.label = _one_of_six(word.label)
    return words


def joint_class(word: LabelledWord) -> int:
    """A word's mark and capital as one of twelve classes. A sentence's first capital counts too."""
    return class_of(word.label, has_capital=word.written[0].isupper()) if word.cased else NO_CLASS


def class_of(label: Label, *, has_capital: bool) -> int:
    return 2 * TWELVE_CLASS_LABELS.index(_one_of_six(label)) + has_capital


def _one_of_six(label: Label) -> Label:
    own = (Label(mark) for mark in "?!:" if mark in label.after)
    return next(own, BASIC_LABELS[label.mark])


def _split(word: LabelledWord) -> list[LabelledWord]:
    """`49.8%` is `49` and `8`, labelled `.` with no space and `%`. A sign in front of a word is lost."""
    pieces = [
        replace(
            word,
            written=letters,
            label=Label(marks.replace(".", ABBREVIATION_DOT).replace("’", "'"), join=True),
            starts_sentence=word.starts_sentence and not at,
        )
        for at, (letters, marks) in enumerate(_PIECE.findall(word.written))
    ]
    if not pieces:
        return [word]
    own = pieces[-1].label.after.removesuffix(ABBREVIATION_DOT)  # the word's label has that dot already
    pieces[-1].label = replace(word.label, after=own + word.label.after)
    return share_time(word, pieces)
