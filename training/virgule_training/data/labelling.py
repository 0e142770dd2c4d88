"""Written tokens to the words that a recogniser would send, each with its label.

Quotes and dashes of every style become the neutral ones of `virgule.text.labels`.
"""

import re
from collections.abc import Container
from dataclasses import dataclass, replace
from itertools import groupby

from virgule.text.labels import ABBREVIATION_DOT, BASIC_LABELS, Label, Opener
from virgule.text.languages import Conventions, conventions
from virgule.text.words import APOSTROPHES, is_tag, split_token
from virgule_training.data.corpus import Document

_QUOTES = frozenset('"“”„«»‘' + APOSTROPHES)
_NEUTRAL = {"—": "–", "-": "–"} | dict.fromkeys(_QUOTES, "”") | {mark: mark for mark in ".,;:!?…–)"}
_NO_MARK = Label()
_DOT_BEFORE_COMMA = re.compile(r"^\.(?=[”)]*[,;:])")
_INITIAL = re.compile(r"[^\W\d_I]")

_LONGEST_ORDINAL_DIGITS = 3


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
    words: list[LabelledWord] = []
    runs: list[_Run] = []
    speaker, opener = 0, Opener.NONE
    in_quote = in_single_quote = False
    for at in span:
        before, word, after = split_token(document.tokens[at], language)
        if at in document.line_starts:
            speaker += 1
            in_quote = in_single_quote = False
            if runs:
                runs[-1].ends_line = True
        if not word and (after[:1] in "(«„“¿¡" or (after == '"' and not in_quote)):
            before, after = after, ""
        in_single_quote |= "'" in before or "‘" in before
        if in_single_quote and word.endswith(tuple(APOSTROPHES)):
            word, after = word[:-1], word[-1] + after
        if runs and before:
            runs[-1].add_leading(before)
        if before:
            in_quote |= not _QUOTES.isdisjoint(before)
            opener = Opener.QUESTION if "¿" in before else Opener.EXCLAMATION if "¡" in before else opener
        if word and not is_tag(word):
            start, end = document.times[at] if document.times else (None, None)
            cased = document.cased and at not in document.misheard
            words.append(LabelledWord(word, _NO_MARK, start, end, speaker, cased, False, opener))
            opener = Opener.NONE
            runs.append(_Run())
        if runs and after:
            runs[-1].add_trailing(after)
        if not _QUOTES.isdisjoint(after):
            in_quote = in_single_quote = False

    proclitics = conventions(language).proclitics
    for at, (example, run) in enumerate(zip(words, runs, strict=True)):
        following = words[at + 1] if at + 1 < len(words) else None
        example.label = run.label(example, following, language)
        if following:
            passes_capital_on = example.starts_sentence and example.written in proclitics
            following.starts_sentence = example.label.capitalises or run.ends_line or passes_capital_on
    if words:
        words[0].starts_sentence = True  # or it may: what came before is out of sight
    return words if span.stop == len(document.tokens) else words[:-1]


def repaired(label: Label) -> Label:
    """A dot with a comma after it ends no sentence: it belongs to an abbreviation that no list has."""
    return replace(label, after=_DOT_BEFORE_COMMA.sub(ABBREVIATION_DOT, label.after))


def nearest_label(label: Label, known: Container[Label]) -> Label:
    """`label` if it is known, else the nearest simpler one. Every label set has the basic labels."""
    if label in known:
        return label
    simpler = (repaired(label), label.unpaired(), label.basic())
    return next((it for it in simpler if it in known), BASIC_LABELS[label.mark])


def share_time(word: LabelledWord, parts: list[LabelledWord]) -> list[LabelledWord]:
    """The parts into which `word` was cut, each with an equal share of its time."""
    if word.start is None or word.end is None:
        return parts
    each = (word.end - word.start) / len(parts)
    return [
        replace(part, start=word.start + at * each, end=word.start + (at + 1) * each)
        for at, part in enumerate(parts)
    ]


def _is_initial_or_ordinal(written: str, known: Conventions) -> bool:
    if written.isdigit():
        return known.ordinal_dot and len(written) <= _LONGEST_ORDINAL_DIGITS
    return written.isupper() and bool(_INITIAL.fullmatch(written))


@dataclass(slots=True)
class _Run:
    """The marks between a word and the next, as they are collected."""

    after: str = ""
    opens: str = ""
    ends_line: bool = False

    def add_trailing(self, marks: str) -> None:
        if not self.ends_line:  # a dash that opens a line of dialogue is layout
            self.after += "".join(_NEUTRAL.get(mark, "") for mark in re.sub(r"\.{2,}", "…", marks))

    def add_leading(self, marks: str) -> None:
        self.add_trailing("".join(mark for mark in marks if mark in "—–-"))
        self.opens += "".join("(" if mark == "(" else "“" for mark in marks if mark in _QUOTES | {"("})

    def label(self, word: LabelledWord, following: LabelledWord | None, language: str) -> Label:
        if not (self.after or self.opens or word.written.endswith(".")):
            return _NO_MARK
        after = "".join(mark for mark, _ in groupby(self.after))
        goes_on = following is not None and not self.ends_line
        next_word = following.written if following else ""
        known = conventions(language)
        opens_sentence = next_word[:1].isupper() and next_word.lower() in known.sentence_openers
        if word.written.endswith("."):
            stem = word.written[:-1]
            if "." in stem:
                stops = opens_sentence
            else:
                stops = stem.lower() not in known.titles and next_word[:1].isupper()
            ends = (stops or not goes_on) and not after.strip("”)")
            after = ("." if ends else ABBREVIATION_DOT) + after
        elif after == "." and goes_on and _is_initial_or_ordinal(word.written, known):
            after = "." if opens_sentence else ABBREVIATION_DOT
        elif after == "…" and goes_on and word.cased and next_word[:1].islower():
            after = ","  # a hesitation, where the label would start a sentence
        return Label(after, "".join(mark for mark, _ in groupby(self.opens)))
