"""One recipe, from corpora to bundle."""

from pathlib import Path

import torch
from transformers.utils import logging as transformers_logging

from virgule.errors import InputError, ModelError
from virgule.formats.files import check_encoding
from virgule.model.bundle import locate
from virgule_training.data.archive import Archive
from virgule_training.download.build import download
from virgule_training.export.bundle import write_bundle
from virgule_training.export.folder import check_destination
from virgule_training.fit.averaging import averaged
from virgule_training.fit.checkpoint import Checkpoint
from virgule_training.fit.loop import train
from virgule_training.gate.run import add_gate
from virgule_training.recipe import Recipe, load_recipe

_CARD_KEYS = ("name", "version", "description", "weaknesses")


def run_recipe(
    name: str,
    corpora: Path,
    work: Path | None,
    out: Path | None,
    *,
    device: str,
    threads: int | None,
    export_only: bool,
    encoding: str | None = None,
    gate_for: str | None = None,
    force: bool = False,
    fetch: bool = False,
) -> Path:
    """Train to the end of the recipe's budget, export, and return the bundle's folder.

    With `gate_for`, that bundle takes the place of the training, and is only given a gate.
    """
    recipe = load_recipe(name)
    archive = Archive(corpora, encoding and check_encoding(encoding))
    work = work or Path("runs", recipe.name)
    out = out or work / "bundle"
    if work.resolve().is_relative_to(out.resolve()):
        raise InputError(f"the bundle would replace the checkpoint in {work}; choose another --out")
    gated = locate(gate_for) if gate_for else None
    check_destination(out, force=force or (gated is not None and gated.resolve() == out.resolve()))
    if fetch:
        download(recipe.paths, corpora)
    transformers_logging.set_verbosity_error()
    transformers_logging.disable_progress_bar()
    if threads:
        torch.set_num_threads(threads)
    if gated:
        add_gate(recipe, archive, gated, out, force=force)
        return out
    try:
        run = _as_it_stands(recipe, work) if export_only else train(recipe, archive, work, _device(device))
    except torch.OutOfMemoryError:
        raise ModelError("the device is out of memory; lower batch_tokens and run again") from None
    write_bundle(run, out, force=force)
    if _ends_with_gate(recipe, export_only=export_only):
        add_gate(recipe, archive, out, out, required=bool(recipe.gate))
    return out


def _ends_with_gate(recipe: Recipe, *, export_only: bool) -> bool:
    if recipe.gate is None:
        return bool(recipe.model.bundle and recipe.train) and not export_only
    return recipe.gate is not False and not (export_only and recipe.gate.words)


def _as_it_stands(recipe: Recipe, work: Path) -> Checkpoint:
    """The last checkpoint, under the recipe's name and description. How it was trained is its own to say."""
    run = Checkpoint.load(work)
    run.check_fits(recipe, work)
    run.recipe = run.recipe.model_copy(update={key: getattr(recipe, key) for key in _CARD_KEYS})
    return averaged(run)


def _device(wanted: str) -> torch.device:
    if wanted == "cuda" and not torch.cuda.is_available():
        raise ModelError("PyTorch finds no CUDA device; check `nvidia-smi`, or use --device cpu")
    return torch.device("cuda" if wanted != "cpu" and torch.cuda.is_available() else "cpu")
