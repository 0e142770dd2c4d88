"""Scores on the test sources when training is over: every word once, with context on both sides."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch

from virgule.features.windows import cover
from virgule.text.casing import Case
from virgule.text.labels import ABBREVIATION_DOT, Label, Mark
from virgule_training.data.labelling import LabelledWord, repaired
from virgule_training.data.mixture import Corpus
from virgule_training.data.schemes import NO_CLASS, joint_class
from virgule_training.fit.batches import case_pairs, predict, stack
from virgule_training.fit.dev import as_given
from virgule_training.fit.examples import make_example, word_inputs
from virgule_training.fit.metrics import class_f1, mean_ruzicka, micro_f1
from virgule_training.fit.sampling import Excerpt
from virgule_training.network.student import Student

_BATCH_WINDOWS = 32


class _Answer(NamedTuple):
    word: LabelledWord
    label: Label
    cases: tuple[int, int]
    joint_class: int


@torch.no_grad()
def evaluate(student: Student, corpus: Corpus, most_words: int, device: torch.device) -> dict[str, float]:
    """The wanted labels are the text's own, so a mark that the label set lacks counts as an error."""
    student.tagger.eval()
    share = min(1.0, most_words / len(corpus))
    answers: list[_Answer] = []
    for document in corpus.documents:
        if words := corpus.label(document, range(math.ceil(share * len(document.tokens)))):
            answers += _answers(student, as_given(words, corpus), device)

    labels = [(repaired(it.word.label), repaired(it.label)) for it in answers]
    exact = [(_written(wanted), _written(given)) for wanted, given in labels]
    scores = {
        "words": len(answers),
        "f1": micro_f1([(wanted.mark, given.mark) for wanted, given in labels], Mark.NONE),
        "exact_f1": micro_f1(exact, str(Label())),
        "mrs": mean_ruzicka(exact),
    }
    if cased := [it for it in answers if it.word.cased]:
        scores["case_f1"] = micro_f1([it.cases for it in cased], Case.LOWER)
    if cased and student.tagger.joint:
        classes = [(joint_class(it.word), it.joint_class) for it in cased]
        scores["macro_f1"], scores["weighted_f1"] = class_f1(classes)
    return scores


def _answers(student: Student, excerpt: Excerpt, device: torch.device) -> list[_Answer]:
    """Each word's answer, from the window in which it is furthest from both ends."""
    spans = list(cover(word_inputs(student, excerpt), 0, student.max_tokens))
    best: dict[int, tuple[int, _Answer]] = {}
    for start in range(0, len(spans), _BATCH_WINDOWS):
        batch = spans[start : start + _BATCH_WINDOWS]
        margins = ((at, min(at - span[0], span[-1] - at)) for span in batch for at in span)
        for (at, margin), answer in zip(margins, _ask(student, excerpt, batch, device), strict=True):
            if at not in best or margin > best[at][0]:
                best[at] = margin, answer
    return [answer for _, answer in best.values()]


def _ask(
    student: Student, excerpt: Excerpt, spans: Sequence[range], device: torch.device
) -> Iterator[_Answer]:
    parts = [excerpt._replace(words=excerpt.words[span.start : span.stop]) for span in spans]
    batch = stack([make_example(student, part, student.max_tokens) for part in parts]).to(device)
    said = predict(student.tagger, batch)
    words = [word for part in parts for word in part.words]
    labels = [student.labels[at] for at in said.marks.argmax(-1).tolist()]
    classes = [NO_CLASS] * len(words) if said.joint is None else said.joint.argmax(-1).tolist()
    return map(_Answer, words, labels, case_pairs(said, batch), classes)


def _written(label: Label) -> str:
    return str(label).replace(ABBREVIATION_DOT, ".")
