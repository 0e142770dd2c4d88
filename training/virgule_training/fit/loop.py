"""The training loop.

A step's batch and dropout depend only on the seed and the step's number, so a run with a budget in
steps ends with the same weights however often it was killed and resumed.
"""

import math
import sys
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from torch import Tensor
from tqdm import tqdm

from virgule.errors import InputError, ModelError
from virgule.model.bundle import Bundle, locate
from virgule_training.augment.translation import back_translated
from virgule_training.data.archive import Archive
from virgule_training.data.mixture import Corpus
from virgule_training.data.word_lists import take_up_word_lists
from virgule_training.fit.averaging import averaged
from virgule_training.fit.batches import loss_of
from virgule_training.fit.checkpoint import FILE_NAME, Checkpoint, RunProgress
from virgule_training.fit.dev import DevSet
from virgule_training.fit.evaluation import evaluate
from virgule_training.fit.feed import Feed, TrainingStep
from virgule_training.fit.sampling import Sampler
from virgule_training.fit.teacher import AnyTeacher, load_teacher
from virgule_training.network.adapters import Adapters
from virgule_training.network.start import start_student
from virgule_training.network.tagger import Tagger
from virgule_training.recipe import Recipe, Training

_SAVE_EVERY_S = 180
_BAR = "{desc} {percentage:3.0f}%|{bar}| {elapsed}, {remaining} left{postfix}"


def train(recipe: Recipe, archive: Archive, work: Path, device: torch.device) -> Checkpoint:
    """Run the recipe to the end of its budget, going on from the checkpoint in `work` if there is one.

    What it returns is ready for export: its weights are averaged if the recipe asks for that.
    """
    run = _resumed(recipe, work)
    inherited = run.student.word_lists if run else _word_lists_of(recipe.model.bundle)
    word_lists = take_up_word_lists(inherited, recipe.word_lists)  # they say how the sources are read
    corpora, dev, test = (
        [Corpus(source, archive.read(source), recipe.model) for source in sources]
        for sources in (recipe.train, recipe.dev, recipe.test)
    )
    work.mkdir(parents=True, exist_ok=True)
    run = run or Checkpoint(recipe, start_student(recipe, corpora))
    _check_languages(run, work)
    run.student.word_lists = word_lists
    run.student.tagger.to(device)
    if _spent(recipe.training, run.progress) < 1:
        translations = recipe.augment.back_translation
        corpora += [back_translated(pair, corpora, recipe.seed, work, device) for pair in translations]
        dev_set = DevSet(run.student, dev, recipe.training.dev_windows)
        if recipe.model.bundle and not run.progress.step:
            run.progress.before = dev_set.score(device)
        _fit(run, Sampler(corpora, recipe), dev_set, work, device)
    result = averaged(run)
    if result is not run:
        result.student.tagger.to(device)
        scores = DevSet(result.student, dev, recipe.training.dev_windows).score(device)
        result.progress.curve.append({"step": run.progress.step, "dev": scores})
    if recipe.model.bundle and run.progress.step:
        print(_before_and_after(result.progress), file=sys.stderr)
    for corpus in test:
        _score_test(result, corpus, device)
    if test and result is run:
        run.save(work)
    return result


def _score_test(run: Checkpoint, corpus: Corpus, device: torch.device) -> None:
    scores = evaluate(run.student, corpus, run.recipe.training.test_words, device)
    run.progress.test[corpus.source.title] = scores
    listing = ", ".join(f"{name} {score}" for name, score in scores.items())
    print(f"test {corpus.source.title}: {listing}", file=sys.stderr)


def _resumed(recipe: Recipe, work: Path) -> Checkpoint | None:
    if not (work / FILE_NAME).exists():
        return None
    run = Checkpoint.load(work)
    run.check_fits(recipe, work)
    run.recipe, run.progress.test = recipe, {}
    return run


def _word_lists_of(bundle: str | None) -> dict[str, str]:
    return Bundle.read(locate(bundle)).word_lists if bundle else {}


def _check_languages(run: Checkpoint, work: Path) -> None:
    for source in (*run.recipe.train, *run.recipe.dev, *run.recipe.test):
        if source.language not in run.student.languages:
            raise InputError(
                f"{source.path} is in {source.language!r}, which the run in {work} does not know; "
                "a language is added by a train source, in a new --work folder"
            )


def _fit(run: Checkpoint, sampler: Sampler, dev: DevSet, work: Path, device: torch.device) -> None:
    recipe, progress, tagger = run.recipe, run.progress, run.student.tagger.train()
    tagger.set_dropout(recipe.training.dropout)
    if device.type == "cpu":  # on short windows, the fused kernel's gradient takes over twice as long
        tagger.bert.set_attn_implementation("eager")
    teacher = load_teacher(recipe.teacher, run.student, work, device) if recipe.teacher else None
    adapters = _adapters(run, device)
    optimizer = _optimizer(tagger, adapters)
    if run.optimizer:
        optimizer.load_state_dict(run.optimizer)

    steps = Feed(recipe, run.student, sampler, teacher).steps(progress.step, _workers(device))
    losses: list[float] = []
    saved_at = time.monotonic()
    spent = _spent(recipe.training, progress)
    redraw_s = 0.5 if sys.stderr.isatty() else 60
    with tqdm(desc=recipe.name, total=1.0, initial=spent, bar_format=_BAR, mininterval=redraw_s) as bar:
        while spent < 1:
            losses += _take_steps(run, steps, teacher, optimizer, device)
            spent = _spent(recipe.training, progress)
            bar.set_postfix_str(f"step {progress.step}, loss {fmean(losses[-50:]):.3f}", refresh=False)
            bar.update(spent - bar.n)
            reports = progress.step % recipe.training.dev_every_steps == 0 or spent == 1
            if reports:
                bar.write(_report(progress, fmean(losses), dev.score(device)), file=sys.stderr)
                losses.clear()
            if reports or time.monotonic() - saved_at > _SAVE_EVERY_S:
                _save(run, optimizer, adapters, work)
                saved_at = time.monotonic()
    if adapters:
        adapters.remove()


def _workers(device: torch.device) -> int:
    """A GPU learns from batches faster than one core makes them. A CPU has better use for its cores."""
    return torch.get_num_threads() - 1 if device.type == "cuda" else 0


def _adapters(run: Checkpoint, device: torch.device) -> Adapters | None:
    if not (rank := run.recipe.model.adapter_rank):
        return None
    torch.manual_seed(run.recipe.seed)
    adapters = Adapters(run.student.tagger, rank).to(device)
    if run.adapters:
        adapters.load_state_dict(run.adapters)
    return adapters


def _save(run: Checkpoint, optimizer: torch.optim.Optimizer, adapters: Adapters | None, work: Path) -> None:
    run.optimizer = optimizer.state_dict()
    if adapters:
        adapters.merge()
        run.adapters = adapters.state_dict()
    run.save(work)


def _report(progress: RunProgress, loss: float, scores: dict[str, dict[str, float]]) -> str:
    """Add a point to the learning curve, and put it into words."""
    progress.curve.append(
        {"step": progress.step, "tokens": progress.tokens, "loss": round(loss, 4), "dev": scores}
    )
    listing = ", ".join(f"{name} {score['f1']}" for name, score in scores.items())
    return f"step {progress.step}: loss {loss:.4f}" + (f"; dev F1 {listing}" if scores else "")


def _before_and_after(progress: RunProgress) -> str:
    """Whether fine-tuning helped, on each dev source that was scored both times."""
    lines = []
    for name, after in progress.dev.items():
        if before := progress.before.get(name):
            changes = (
                f"{key} {before[key]} before, {after[key]} after ({after[key] - before[key]:+.1f})"
                for key in before
            )
            lines.append(f"dev {name}: {'; '.join(changes)}")
    return "\n".join(lines) or "to see the scores before and after, start a run with a [[dev]] source"


def _take_steps(
    run: Checkpoint,
    steps: Iterator[TrainingStep],
    teacher: AnyTeacher[Any] | None,
    optimizer: torch.optim.Optimizer,
    device: torch.device,
) -> list[float]:
    """Take the steps that the device can be given at once, up to the next report, and return their losses."""
    started, settings, progress = time.monotonic(), run.recipe.training, run.progress
    pending = []
    for step in islice(steps, _steps_at_once(device)):
        pending.append(_step(run, step, teacher, optimizer, device))
        if progress.step % settings.dev_every_steps == 0 or _spent(settings, progress) == 1:
            break
    losses: list[float] = torch.stack(pending).tolist()
    progress.seconds += time.monotonic() - started
    for number, loss in enumerate(losses, progress.step - len(losses) + 1):
        if not math.isfinite(loss):  # stop before such weights replace the last good checkpoint
            raise ModelError(f"the loss is {loss} at step {number}; lower the learning rates")
    return losses


def _steps_at_once(device: torch.device) -> int:
    """To read a loss is to wait until the device is idle, which only a CPU is anyway."""
    return 20 if device.type == "cuda" else 1


def _step(
    run: Checkpoint,
    step: TrainingStep,
    teacher: AnyTeacher[Any] | None,
    optimizer: torch.optim.Optimizer,
    device: torch.device,
) -> Tensor:
    settings, progress, tagger = run.recipe.training, run.progress, run.student.tagger
    dropout_seed, batch, teacher_batch = step
    torch.manual_seed(dropout_seed)

    scale = _rate_scale(settings, _spent(settings, progress))
    rates = (settings.learning_rate, settings.head_learning_rate)
    for group, rate in zip(optimizer.param_groups, rates, strict=True):
        group["lr"] = rate * scale
    soft_targets = teacher.soft_targets(teacher_batch) if teacher and teacher_batch else None
    loss = loss_of(tagger, batch.to(device), soft_targets)
    loss.backward()
    trained = [weight for group in optimizer.param_groups for weight in group["params"]]
    torch.nn.utils.clip_grad_norm_(trained, 1.0, foreach=True)
    optimizer.step()
    optimizer.zero_grad()

    progress.step += 1
    progress.tokens += int(batch.mask.sum())
    return loss.detach()


def _optimizer(tagger: Tagger, adapters: Adapters | None) -> torch.optim.Optimizer:
    """Two groups: the pretrained encoder, and the parts that start from nothing."""
    pretrained = [weight for weight in tagger.bert.parameters() if weight.requires_grad]
    pretrained += adapters.parameters() if adapters else []
    new = [weight for name, weight in tagger.named_parameters() if not name.startswith("bert.")]
    return torch.optim.AdamW([{"params": pretrained}, {"params": new}], betas=(0.9, 0.98), fused=True)


def _spent(settings: Training, progress: RunProgress) -> float:
    """The share of the budget that is used up."""
    if settings.minutes:
        return min(1.0, progress.seconds / 60 / settings.minutes)
    return min(1.0, progress.step / settings.steps) if settings.steps else 1.0


def _rate_scale(settings: Training, spent: float) -> float:
    """Rise over the warm-up, hold, then fall to zero. A run that is still holding can be made longer."""
    rising = 0.02 + spent / settings.warm_up if settings.warm_up else 1.0
    falling = (1 - spent) / settings.decay if settings.decay else 1.0
    return min(1.0, rising, falling)
