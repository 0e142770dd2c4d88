"""Distillation: a larger or longer-sighted model says what the student should have thought.

The two read the same words with their own tokenizers, and are compared word by word on the labels that
they share. There is no temperature, because the commit rule takes the student's probabilities at their word.
"""

import hashlib
import sys
from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

import msgspec
import torch
from torch import Tensor

from virgule.errors import ModelError
from virgule.features.windows import Window
from virgule.model.bundle import locate
from virgule.model.encoder import Encoder
from virgule.text.casing import Case
from virgule.text.labels import Label
from virgule_training.data.labelling import nearest_label, repaired
from virgule_training.fit.answers import Answer, Answers, Identity
from virgule_training.fit.averaging import averaged
from virgule_training.fit.batches import SoftTargets, TrainingBatch, predict, stack, to_device
from virgule_training.fit.checkpoint import FILE_NAME, Checkpoint
from virgule_training.fit.examples import TrainingExample, inputs_of, make_example
from virgule_training.fit.sampling import Excerpt
from virgule_training.network.student import Student
from virgule_training.recipe import TeacherSettings

_Batch = TypeVar("_Batch")


class View(NamedTuple):
    """One of the student's windows, as far as the teacher may see around it."""

    excerpt: Excerpt
    rows: range
    """The window's words among those of the student's batch."""
    ahead: int
    """How many of the excerpt's words come after the window."""


class TeacherBatch(NamedTuple):
    """A student's batch as the teacher reads it, with the places that the same words have in each."""

    batch: TrainingBatch
    teacher_rows: Tensor
    student_rows: Tensor


class AnyTeacher(ABC, Generic[_Batch]):
    """`batch_for` may run in a process that makes batches, and `soft_targets` runs in the one that trains."""

    def __init__(
        self,
        settings: TeacherSettings,
        languages: Sequence[str],
        labels: Sequence[Label],
        student: Student,
        device: torch.device,
    ) -> None:
        if not set(languages) & set(student.languages):
            known = ", ".join(languages)
            raise ModelError(f"the teacher {settings.model} knows only {known}; choose one for the sources")
        self._settings, self._languages = settings, languages
        theirs = set(map(repaired, labels))
        shared = [label for label in dict.fromkeys(map(repaired, student.labels)) if label in theirs]
        self._own_groups = _groups(labels, shared).to(device)
        self._student_groups = _groups(student.labels, shared).to(device)

    def batch_for(self, excerpts: Sequence[Excerpt], examples: Sequence[TrainingExample]) -> _Batch | None:
        """The teacher's view of those of the examples that are in its languages."""
        views, end = [], 0
        for excerpt, example in zip(excerpts, examples, strict=True):
            rows = range(end, end := end + len(example.labels))
            if excerpt.language in self._languages:
                seen = [*excerpt.words[-len(rows) - self._settings.context_words :], *excerpt.future]
                wider = Excerpt(seen, excerpt.language, 0.0 if excerpt.future else excerpt.silence_s)
                views.append(View(wider, rows, len(excerpt.future)))
        return self._batch(views) if views else None

    @abstractmethod
    def _batch(self, views: list[View]) -> _Batch: ...

    @abstractmethod
    def soft_targets(self, asked: _Batch) -> SoftTargets: ...

    def _targets(self, rows: Tensor, marks: Tensor, cases: Tensor) -> SoftTargets:
        return SoftTargets(rows, marks @ self._own_groups, cases, self._student_groups, self._settings.weight)


class Teacher(AnyTeacher[TeacherBatch]):
    """Runs in PyTorch at every step: a run's checkpoint, or any teacher on a GPU."""

    def __init__(self, settings: TeacherSettings, student: Student, device: torch.device) -> None:
        folder, self._device = Path(settings.model), device
        if _is_a_run(settings.model):
            self._model = averaged(Checkpoint.load(folder)).student
        else:
            self._model = Student.from_bundle(locate(settings.model))
        super().__init__(settings, self._model.languages, self._model.labels, student, device)
        self._model.tagger.to(device).eval()

    def _batch(self, views: list[View]) -> TeacherBatch:
        examples = [make_example(self._model, view.excerpt, self._model.max_tokens) for view in views]
        return TeacherBatch(stack(examples), *_same_words(views, [len(own.labels) for own in examples]))

    @torch.no_grad()
    def soft_targets(self, asked: TeacherBatch) -> SoftTargets:
        own_rows, rows = (
            to_device(asked.teacher_rows, self._device),
            to_device(asked.student_rows, self._device),
        )
        predicted = predict(self._model.tagger, asked.batch.to(self._device))
        return self._targets(rows, predicted.marks[own_rows].exp(), predicted.cases[own_rows].exp())


class BundleTeacher(AnyTeacher[list[View]]):
    """Runs on the CPU in int8, and only for a batch whose answer the work folder lacks."""

    def __init__(self, settings: TeacherSettings, student: Student, work: Path) -> None:
        self._answers = Answers(work)
        self._encoder: Encoder | None = None
        try:
            folder = locate(settings.model)
        except ModelError:
            if not (identity := self._answers.identity(settings.model)):
                raise
            print(f"the teacher {settings.model} is gone; going on from its answers", file=sys.stderr)
        else:
            self._encoder = encoder = Encoder(folder, "cpu", torch.get_num_threads())
            identity = Identity(encoder.digest, [*encoder.language_ids], [*map(str, encoder.labels)])
            self._answers.introduce(settings.model, identity)
        self._identity = identity
        labels = [*map(Label.parse, identity.labels)]
        super().__init__(settings, identity.languages, labels, student, torch.device("cpu"))

    def _batch(self, views: list[View]) -> list[View]:
        return views

    def soft_targets(self, asked: list[View]) -> SoftTargets:
        key = _key([view.excerpt for view in asked])
        if not (answer := self._answers.find(self._identity, key)):
            answer = self._ask(asked)
            self._answers.keep(self._identity, key, answer)
        own_rows, rows = _same_words(asked, answer.words)
        scores = torch.from_numpy(answer.rows())[own_rows]
        return self._targets(rows, scores[:, : -len(Case)], scores[:, -len(Case) :])

    def _ask(self, views: list[View]) -> Answer:
        if not (encoder := self._encoder):
            kept = self._answers.count(self._identity)
            raise ModelError(
                f"the teacher {self._settings.model} is gone, and {self._answers.path} lacks this batch; "
                f"put it back, or keep the recipe and set teacher.batches = {kept}"
            )
        scores = encoder.score([_window(encoder, view.excerpt) for view in views])
        return Answer.of([rows[:, : len(encoder.labels) + len(Case)] for rows in scores])


def load_teacher(
    settings: TeacherSettings, student: Student, work: Path, device: torch.device
) -> AnyTeacher[Any]:
    if device.type == "cpu" and not _is_a_run(settings.model):
        return BundleTeacher(settings, student, work)
    return Teacher(settings, student, device)


def _is_a_run(model: str) -> bool:
    return Path(model, FILE_NAME).is_file()


def _window(encoder: Encoder, excerpt: Excerpt) -> Window:
    inputs = inputs_of(encoder.tokens, excerpt)
    return inputs.window(encoder.language_ids[excerpt.language], inputs.reach_back(encoder.max_tokens))


def _key(excerpts: Sequence[Excerpt]) -> bytes:
    """A digest of all that a teacher reads, so that another mix or seed never gets this one's answers."""
    read = []
    for excerpt in excerpts:
        inputs = inputs_of(_letters, excerpt)
        timings = [own[0] if own else None for own in inputs.timings]
        read.append((excerpt.language, [*zip(inputs.tokens, timings, strict=True)]))
    return hashlib.sha256(msgspec.msgpack.encode(read)).digest()


def _letters(word: str) -> tuple[int, ...]:
    return tuple(map(ord, word))


def _same_words(views: Sequence[View], read: Sequence[int]) -> tuple[Tensor, Tensor]:
    """The teacher's rows and the student's for the words of both, given how many the teacher read of each."""
    own_rows: list[int] = []
    rows: list[int] = []
    for view, words, end in zip(views, read, accumulate(read), strict=True):
        shared = min(len(view.rows), words - view.ahead)
        own_rows += range(end - view.ahead - shared, end - view.ahead)
        rows += range(view.rows.stop - shared, view.rows.stop)
    return torch.tensor(own_rows, dtype=torch.long), torch.tensor(rows, dtype=torch.long)


def _groups(labels: Sequence[Label], shared: list[Label]) -> Tensor:
    """A matrix that adds each label's probability to that of the nearest shared one."""
    nearest = torch.tensor([shared.index(nearest_label(label, shared)) for label in labels])
    return torch.nn.functional.one_hot(nearest, len(shared)).float()
