"""Scores on the dev sources during a run. They follow progress; they are not the live path's figures."""

from collections import Counter
from collections.abc import Sequence
from itertools import compress
from random import Random

import torch

from virgule.scoring.metrics import detection
from virgule.text.labels import Mark
from virgule_training.augment.timing import drop_times
from virgule_training.data.labelling import LabelledWord
from virgule_training.data.mixture import Corpus
from virgule_training.fit.batches import TrainingBatch, case_pairs, predict, stack
from virgule_training.fit.examples import make_example
from virgule_training.fit.sampling import Excerpt
from virgule_training.network.student import Student

_WINDOW_TOKENS = 32
_BATCH_WINDOWS = 50


class DevSet:
    """The same unaugmented windows from each source, every time."""

    def __init__(self, student: Student, corpora: Sequence[Corpus], windows: int) -> None:
        self._student = student
        self._batches: dict[str, list[TrainingBatch]] = {}
        for corpus in corpora:
            random = Random(0)
            passages = (corpus.passage(random, _WINDOW_TOKENS + 8) for _ in range(windows))
            examples = [make_example(student, as_given(words, corpus), _WINDOW_TOKENS) for words in passages]
            starts = range(0, windows, _BATCH_WINDOWS)
            self._batches[corpus.source.title] = [stack(examples[at : at + _BATCH_WINDOWS]) for at in starts]

    @torch.no_grad()
    def score(self, device: torch.device) -> dict[str, dict[str, float]]:
        """F1 for basic marks and for case, on words with four words before them and two after."""
        tagger = self._student.tagger.eval()
        basic = torch.tensor([label.mark.value for label in self._student.labels], device=device)
        to_basic = torch.nn.functional.one_hot(basic, len(Mark)).float()
        scores = {}
        for name, batches in self._batches.items():
            marks, cases = Counter[tuple[int, int]](), Counter[tuple[int, int]]()
            for batch in (batch.to(device) for batch in batches):
                heads = predict(tagger, batch)
                counted = (batch.words_before >= 4) & (batch.words_after >= 2)
                predicted = (heads.marks.exp() @ to_basic).argmax(-1)
                reference = basic[batch.labels]
                marks.update(zip(reference[counted].tolist(), predicted[counted].tolist(), strict=True))
                cased = ~batch.cases.all(-1)
                cases.update(compress(case_pairs(heads, batch), (counted & cased).tolist()))
            scores[name] = {"f1": as_stored(detection(marks).f1)}
            if cases:
                scores[name]["case_f1"] = as_stored(detection(cases).f1)
        tagger.train()
        return scores


def as_stored(score: float | None) -> float:
    """A score as checkpoints and cards keep it: to one decimal, and 0 if there was nothing to measure."""
    return round(score or 0.0, 1)


def as_given(words: list[LabelledWord], corpus: Corpus) -> Excerpt:
    """Words to be scored: with their own times if the recipe allows, and with no speakers to help."""
    if not corpus.timed:
        drop_times(words)
    for word in words:
        word.speaker = None
    return Excerpt(words, corpus.source.language)
