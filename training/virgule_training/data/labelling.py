"""A document's words as training examples: each with its label, its times and its speaker."""

import re
from collections.abc import Container
from dataclasses import dataclass, replace
from itertools import zip_longest

from virgule.text.labelling import label_of, written_words
from virgule.text.labels import ABBREVIATION_DOT, BASIC_LABELS, Label, Opener
from virgule.text.languages import conventions
from virgule_training.data.document import Document
from virgule_training.data.recognised import RecognisedDocument

_DOT_BEFORE_COMMA = re.compile(r"^\.(?=[”)]*[,;:])")


@dataclass(slots=True)
class LabelledWord:
    """One word of training text."""

    written: str
    label: Label = Label()
    start: float | None = None
    end: float | None = None
    speaker: int | None = None
    cased: bool = True
    """Whether `written` can be trusted for case."""
    starts_sentence: bool = False
    opener: Opener = Opener.NONE


def label_words(document: Document, span: range, language: str) -> list[LabelledWord]:
    """Label a run of tokens. The last word is left out unless it ends the document: its marks may go on."""
    written = written_words(document.tokens, language, span, line_starts=document.line_starts)
    misheard = document.misheard if isinstance(document, RecognisedDocument) else ()
    proclitics = conventions(language).proclitics
    words, speaker = [], 0
    starts_sentence = True  # or it may: what came before is out of sight
    for word, following in zip_longest(written, written[1:]):
        start, end = document.times[word.at] if document.times else (None, None)
        cased = document.cased and word.at not in misheard
        label = label_of(word, following, language, cased=cased)
        words.append(LabelledWord(word.word, label, start, end, speaker, cased, starts_sentence, word.opener))
        starts_sentence = label.capitalises or word.ends_line or (starts_sentence and word.word in proclitics)
        speaker += word.ends_line
    return words if span.stop == len(document.tokens) else words[:-1]


def repaired(label: Label) -> Label:
    """A dot with a comma after it ends no sentence: it belongs to an abbreviation that no list has."""
    return replace(label, after=_DOT_BEFORE_COMMA.sub(ABBREVIATION_DOT, label.after))


def nearest_label(label: Label, known: Container[Label]) -> Label:
    """`label` if it is known, else the nearest simpler one. Every label set has the basic labels."""
    if label in known:
        return label
    simpler = (repaired(label), label.unpaired(), label.basic())
    return next((each for each in simpler if each in known), BASIC_LABELS[label.mark])


def share_time(word: LabelledWord, parts: list[LabelledWord]) -> list[LabelledWord]:
    """The parts into which `word` was cut, each with an equal share of its time."""
    if word.start is None or word.end is None:
        return parts
    each = (word.end - word.start) / len(parts)
    return [
        replace(part, start=word.start + at * each, end=word.start + (at + 1) * each)
        for at, part in enumerate(parts)
    ]
