"""Distillation: a larger or longer-sighted model says what the student should have thought.

The two read the same words with their own tokenizers, and are compared word by word on the labels that
they share. There is no temperature, because the commit rule takes the student's probabilities at their word.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from virgule.errors import ModelError
from virgule.model.bundle import locate
from virgule.text.labels import Label
from virgule_training import recipe
from virgule_training.data.labelling import nearest_label, repaired
from virgule_training.fit.averaging import averaged
from virgule_training.fit.batches import SoftTargets, TrainingBatch, predict, stack
from virgule_training.fit.checkpoint import FILE_NAME, Checkpoint
from virgule_training.fit.examples import TrainingExample, make_example
from virgule_training.fit.sampling import Excerpt
from virgule_training.network.student import Student


class TeacherBatch(NamedTuple):
    """A student's batch as the teacher reads it, with the places that the same words have in each."""

    batch: TrainingBatch
    teacher_rows: Tensor
    student_rows: Tensor


class Teacher:
    def __init__(self, settings: recipe.TeacherSettings, student: Student, device: torch.device) -> None:
        self._settings, self._device = settings, device
        self._model = model = _load(settings.model)
        if not set(model.languages) & set(student.languages):
            known = ", ".join(model.languages)
            raise ModelError(f"the teacher {settings.model} knows only {known}; choose one for the sources")
        model.tagger.to(device).eval()
        theirs = set(map(repaired, model.labels))
        shared = [label for label in dict.fromkeys(map(repaired, student.labels)) if label in theirs]
        self._own_groups = _groups(model.labels, shared).to(device)
        self._student_groups = _groups(student.labels, shared).to(device)

    def batch_for(
        self, excerpts: Sequence[Excerpt], examples: Sequence[TrainingExample]
    ) -> TeacherBatch | None:
        """The teacher's view of those of the examples' words that are in its sight and its languages."""
        own_examples: list[TrainingExample] = []
        own_rows: list[int] = []
        rows: list[int] = []
        own_end = end = 0
        for excerpt, example in zip(excerpts, examples, strict=True):
            end += len(example.labels)
            if excerpt.language not in self._model.languages:
                continue
            own_examples.append(self._wider_view(excerpt, len(example.labels)))
            own_end += len(own_examples[-1].labels)
            last = own_end - len(excerpt.future)
            shared = min(len(example.labels), len(own_examples[-1].labels) - len(excerpt.future))
            own_rows += range(last - shared, last)
            rows += range(end - shared, end)
        return TeacherBatch(stack(own_examples), torch.tensor(own_rows), torch.tensor(rows)) if rows else None

    @torch.no_grad()
    def soft_targets(self, asked: TeacherBatch) -> SoftTargets:
        own_rows, rows = asked.teacher_rows.to(self._device), asked.student_rows.to(self._device)
        predicted = predict(self._model.tagger, asked.batch.to(self._device))
        marks, cases = predicted.marks[own_rows].exp() @ self._own_groups, predicted.cases[own_rows].exp()
        return SoftTargets(rows, marks, cases, self._student_groups, self._settings.weight)

    def _wider_view(self, excerpt: Excerpt, words: int) -> TrainingExample:
        seen = [*excerpt.words[-words - self._settings.context_words :], *excerpt.future]
        wider = Excerpt(seen, excerpt.language, 0.0 if excerpt.future else excerpt.silence_s)
        return make_example(self._model, wider, self._model.max_tokens)


def _load(name: str) -> Student:
    if Path(name, FILE_NAME).is_file():
        return averaged(Checkpoint.load(Path(name))).student
    return Student.from_bundle(locate(name))


def _groups(labels: Sequence[Label], shared: list[Label]) -> Tensor:
    """A matrix that adds each label's probability to that of the nearest shared one."""
    nearest = torch.tensor([shared.index(nearest_label(label, shared)) for label in labels])
    return torch.nn.functional.one_hot(nearest, len(shared)).float()
