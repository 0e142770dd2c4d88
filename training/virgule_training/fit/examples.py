"""Excerpts turned into windows with their targets, as the live path would present them."""

from functools import lru_cache
from typing import NamedTuple

from virgule.features.timing import SpokenWord
from virgule.features.windows import Tokenizer, Window, WordInputs
from virgule.text.casing import Case, is_mixed, recase
from virgule.text.languages import conventions
from virgule.text.words import spoken_form
from virgule_training.data.labelling import LabelledWord
from virgule_training.data.schemes import NO_CLASS, joint_class
from virgule_training.fit.sampling import Excerpt
from virgule_training.network.student import Student

_ONLY_LOWER = [case is Case.LOWER for case in Case]


class TrainingExample(NamedTuple):
    window: Window
    labels: list[int]
    cases: list[list[bool]]
    """For each word, the cases that would spell it right. At a sentence's start, several do."""
    classes: list[int]
    """Each word's class in the 12-class scheme, for a student with that head."""
    openers: list[int]
    """Each word's `Opener`, or `NO_CLASS` in a language that has none."""


def make_example(student: Student, excerpt: Excerpt, budget: int) -> TrainingExample:
    """The window of at most `budget` tokens that ends with the excerpt."""
    excerpt = excerpt._replace(words=excerpt.words[-budget:])
    inputs = inputs_of(student.vocabulary.tokens, excerpt)
    run = inputs.reach_back(min(budget, student.max_tokens))
    words = excerpt.words[run.start :]
    has_openers = conventions(excerpt.language).inverted_marks
    return TrainingExample(
        inputs.window(student.vocabulary.language_ids[excerpt.language], run),
        [student.label_id(word.label) for word in words],
        [right_cases(word, excerpt.language) for word in words],
        [joint_class(word) for word in words] if student.tagger.joint else [],
        [word.opener for word in words] if has_openers else [NO_CLASS] * len(words),
    )


def inputs_of(tokens: Tokenizer, excerpt: Excerpt) -> WordInputs:
    """The excerpt's words as the runtime would give them to a model with this tokenizer."""
    words = [
        SpokenWord(spoken_form(word.written), word.start, word.end, word.speaker) for word in excerpt.words
    ]
    return WordInputs().read(words, tokens, excerpt.silence_s)


def right_cases(word: LabelledWord, language: str) -> list[bool]:
    if not word.cased:
        return [True] * len(Case)
    if word.written == word.written.lower():
        return _ONLY_LOWER
    return _cases_that_spell(word.written, word.starts_sentence, language)


@lru_cache(maxsize=1 << 16)
def _cases_that_spell(written: str, starts_sentence: bool, language: str) -> list[bool]:
    right = [
        recase(written.lower(), case, language, starts_sentence=starts_sentence, spellings={}) == written
        for case in Case
    ]
    if right[Case.CAPITAL] and not is_mixed(written):
        right[Case.UPPER] = right[Case.MIXED] = False  # `I` and `Paris` teach one case, not three
    elif right[Case.UPPER]:
        right[Case.MIXED] = False
    return right if any(right) else [case is Case.MIXED for case in Case]
