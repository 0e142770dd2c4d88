"""The batch for each step, made on demand or ahead of time by other processes.

A batch depends only on the seed and the step's number, so it does not matter who makes it.
"""

import gc
import multiprocessing
import pickle
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, count, islice
from random import Random
from typing import Any, NamedTuple

from torch.utils.data import DataLoader, Dataset

from virgule.errors import VirguleError
from virgule_training.fit.batches import TrainingBatch, stack
from virgule_training.fit.examples import make_example
from virgule_training.fit.sampling import Sampler
from virgule_training.fit.teacher import AnyTeacher
from virgule_training.network.student import Student
from virgule_training.recipe import Recipe


class TrainingStep(NamedTuple):
    dropout_seed: int
    batch: TrainingBatch
    teacher_batch: Any
    """What the teacher's `batch_for` gave."""


class Feed(Dataset[TrainingStep | VirguleError]):
    def __init__(
        self, recipe: Recipe, student: Student, sampler: Sampler, teacher: AnyTeacher[Any] | None
    ) -> None:
        self._recipe, self._student, self._sampler, self._teacher = recipe, student, sampler, teacher

    def steps(self, first: int, workers: int) -> Iterator[TrainingStep]:
        """Every step from `first` on. Workers are forked to share the corpora, so some systems have none."""
        steps: Iterator[TrainingStep | VirguleError] = map(self.__getitem__, count(first))
        if workers > 0 and "fork" in multiprocessing.get_all_start_methods():
            loader = DataLoader(
                self,
                batch_size=None,
                collate_fn=pickle.dumps,  # a busy worker is slow to hand over a shared tensor
                sampler=count(first),
                num_workers=workers,
                multiprocessing_context="fork",
                worker_init_fn=lambda _: gc.freeze(),  # collecting would copy the corpora into each worker
            )
            steps = map(pickle.loads, loader)
        for step in steps:
            if isinstance(step, VirguleError):
                raise step
            yield step

    def __getitem__(self, number: int) -> TrainingStep | VirguleError:
        try:
            return self._step(number)
        except VirguleError as error:  # raised in a worker, it would arrive with a traceback for its message
            return error

    def _step(self, number: int) -> TrainingStep:
        settings, student = self._recipe.training, self._student
        # A run that goes on from a bundle must not be shown the batches that the bundle was made from.
        lineage = f"/{student.parent.digest}" if student.parent else ""
        lap, number = self._lap_and_batch(number)
        random = Random(f"{self._recipe.seed}/{number}{lineage}")
        dropout_seed = random.getrandbits(63) ^ lap
        budget = min(random.choice(settings.window_tokens), student.max_tokens)
        windows = max(1, settings.batch_tokens // budget)
        passages = (self._sampler.draw(random, budget) for _ in count())
        excerpts = list(islice(chain.from_iterable(passages), windows))
        examples = [make_example(student, excerpt, budget) for excerpt in excerpts]
        teacher_batch = self._teacher.batch_for(excerpts, examples) if self._teacher else None
        return TrainingStep(dropout_seed, stack(examples), teacher_batch)

    def _lap_and_batch(self, step: int) -> tuple[int, int]:
        """After `teacher.batches` steps, the same batches come round again, in a new order each time."""
        batches = self._recipe.teacher.batches if self._recipe.teacher else None
        if not batches or step < batches:
            return 0, step
        lap, place = divmod(step, batches)
        return lap, _order(self._recipe.seed, lap, batches)[place]


@lru_cache(maxsize=1)
def _order(seed: int, lap: int, batches: int) -> list[int]:
    return Random(f"{seed}/lap {lap}").sample(range(batches), batches)
