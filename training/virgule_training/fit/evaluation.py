"""Scores on the test sources when training is over: every word once, with context on both sides."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch

from virgule.scoring.metrics import class_f1, detection, ruzicka
from virgule.text.casing import Case
from virgule.text.labels import ABBREVIATION_DOT, Label
from virgule_training.data.labelling import LabelledWord, repaired
from virgule_training.data.mixture import Corpus
from virgule_training.data.schemes import NO_CLASS, class_of, joint_class
from virgule_training.fit.batches import case_pairs, predict, stack
from virgule_training.fit.dev import as_given, as_stored
from virgule_training.fit.examples import inputs_of, make_example
from virgule_training.fit.sampling import Excerpt
from virgule_training.network.student import Student

_BATCH_WINDOWS = 32


class _PredictedWord(NamedTuple):
    """A word with the label that was predicted for it. `cases` has the reference's, then the predicted."""

    word: LabelledWord
    label: Label
    cases: tuple[int, int]
    joint_class: int


@torch.no_grad()
def evaluate(student: Student, corpus: Corpus, most_words: int, device: torch.device) -> dict[str, float]:
    """Score a test source against its own labels, so a mark that the label set lacks counts as an error."""
    student.tagger.eval()
    share = min(1.0, most_words / len(corpus))
    predictions: list[_PredictedWord] = []
    for document in corpus.documents:
        if words := corpus.label(document, range(math.ceil(share * len(document.tokens)))):
            predictions += _predictions(student, as_given(words, corpus), device)

    labels = [(repaired(prediction.word.label), repaired(prediction.label)) for prediction in predictions]
    exact = Counter((_written(reference), _written(predicted)) for reference, predicted in labels)
    scores = {
        "f1": detection(Counter((reference.mark, predicted.mark) for reference, predicted in labels)).f1,
        "exact_f1": detection(exact, str(Label()).__ne__).f1,
        "mrs": 100 * (ruzicka(exact) or 0),
    }
    if cased := [prediction for prediction in predictions if prediction.word.cased]:
        scores["case_f1"] = detection(Counter(prediction.cases for prediction in cased)).f1
        classes = Counter((joint_class(prediction.word), prediction.joint_class) for prediction in cased)
        scores["macro_f1"], scores["weighted_f1"] = class_f1(classes)
    return {"words": len(predictions)} | {name: as_stored(score) for name, score in scores.items()}


def _predictions(student: Student, excerpt: Excerpt, device: torch.device) -> list[_PredictedWord]:
    """Each word's prediction, from the window in which it is furthest from both ends."""
    spans = inputs_of(student.vocabulary.tokens, excerpt).cover(0, student.max_tokens)
    best: dict[int, tuple[int, _PredictedWord]] = {}
    for start in range(0, len(spans), _BATCH_WINDOWS):
        batch = spans[start : start + _BATCH_WINDOWS]
        margins = ((at, min(at - span[0], span[-1] - at)) for span in batch for at in span)
        for (at, margin), prediction in zip(
            margins, _predict_spans(student, excerpt, batch, device), strict=True
        ):
            if at not in best or margin > best[at][0]:
                best[at] = margin, prediction
    predictions = [best[at][1] for at in sorted(best)]
    return predictions if student.tagger.joint else list(_with_classes(predictions))


def _with_classes(predictions: Sequence[_PredictedWord]) -> Iterator[_PredictedWord]:
    """For a model with no head for the twelve classes, read them off the marks and case that it writes."""
    starts_sentence = True
    for prediction in predictions:
        is_capitalised = starts_sentence or prediction.cases[1] != Case.LOWER
        has_capital = is_capitalised and prediction.word.written[0].isalpha()
        yield prediction._replace(joint_class=class_of(prediction.label, has_capital=has_capital))
        starts_sentence = prediction.label.capitalises


def _predict_spans(
    student: Student, excerpt: Excerpt, spans: Sequence[range], device: torch.device
) -> Iterator[_PredictedWord]:
    parts = [excerpt._replace(words=excerpt.words[span.start : span.stop]) for span in spans]
    batch = stack([make_example(student, part, student.max_tokens) for part in parts]).to(device)
    heads = predict(student.tagger, batch)
    words = [word for part in parts for word in part.words]
    labels = [student.labels[at] for at in heads.marks.argmax(-1).tolist()]
    classes = [NO_CLASS] * len(words) if heads.joint is None else heads.joint.argmax(-1).tolist()
    return map(_PredictedWord, words, labels, case_pairs(heads, batch), classes)


def _written(label: Label) -> str:
    return str(label).replace(ABBREVIATION_DOT, ".")
