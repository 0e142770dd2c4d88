"""Adding a gate to a bundle, from a recipe's sources to the bundle's files."""

import io
import re
import shutil
from dataclasses import replace
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import numpy as np

from virgule.errors import InputError
from virgule.model import manifest as files
from virgule.model.manifest import FORMAT_VERSION, Manifest, checksum
from virgule_training.data.archive import Archive
from virgule_training.data.mixture import Corpus
from virgule_training.fit.sampling import Sampler
from virgule_training.gate.fit import fit_gate
from virgule_training.gate.network import TrainableGate
from virgule_training.gate.words import GateWords
from virgule_training.network.student import Student
from virgule_training.recipe import GateSettings, Recipe

_MOST_PASSES = 4
"""A gate that has learnt a small corpus by heart is sure of wrong answers. One that has read little only
leaves more words to the encoder."""

_CARD_SECTION = re.compile(r"^## Gate\n.*?(?=^#|\Z)", re.MULTILINE | re.DOTALL)


def add_gate(recipe: Recipe, archive: Archive, bundle: Path, out: Path) -> None:
    """Write to `out`, which may be `bundle` itself, the same bundle with a new gate."""
    student, settings = Student.from_bundle(bundle), recipe.gate or GateSettings()
    if missing := set(student.languages) - set(recipe.languages):
        raise InputError(f"a gate for {bundle} must learn {min(missing)!r} too; add a train source in it")
    sources = [source for source in recipe.train if source.language in student.languages]
    corpora = [Corpus(source, archive.read(source), recipe.model) for source in sources]
    count = min(settings.words, max(1, _MOST_PASSES * sum(map(len, corpora)) // settings.epochs))
    words = GateWords.draw(Sampler(corpora, recipe), count, Random(recipe.seed))
    write_gated_bundle(fit_gate(student, words, settings.epochs, recipe.seed), recipe, count, bundle, out)


def write_gated_bundle(gate: TrainableGate, recipe: Recipe, words: int, bundle: Path, out: Path) -> None:
    """Only the gate's own file, the manifest and the card differ from those of `bundle`."""
    manifest, settings, content = Manifest.read(bundle), recipe.gate or GateSettings(), io.BytesIO()
    thresholds = np.array([settings.mark_threshold, settings.case_threshold])
    np.savez(content, allow_pickle=False, thresholds=thresholds, **gate.arrays())
    sha256 = manifest.sha256 | {files.GATE: checksum(content.getvalue())}
    card = bundle / files.CARD
    text = _CARD_SECTION.sub("", card.read_text("utf-8", "replace")) if card.is_file() else ""
    text = (
        f"{text.rstrip()}\n\n## Gate\n\nThe gate read {words:,} words of the sources of the recipe "
        f"`{recipe.name}`, {settings.epochs} times over. Any scores above were measured without it.\n"
    )

    out.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=out.parent) as scratch:
        draft = Path(scratch, "bundle")
        draft.mkdir()
        for name in manifest.sha256:
            shutil.copyfile(bundle / name, draft / name)
        (draft / files.GATE).write_bytes(content.getvalue())
        (draft / files.CARD).write_text(text.lstrip(), encoding="utf-8")
        gated = replace(manifest, sha256=sha256, format_version=FORMAT_VERSION)
        (draft / files.MANIFEST).write_bytes(gated.to_json())
        shutil.rmtree(out, ignore_errors=True)
        draft.rename(out)
