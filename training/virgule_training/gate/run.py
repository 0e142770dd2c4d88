"""Adding a gate to a bundle, from a recipe's sources to the bundle's files."""

import io
import re
import shutil
import sys
from dataclasses import replace
from pathlib import Path
from random import Random

import numpy as np
import torch
from tokenizers import Tokenizer

from virgule.errors import InputError
from virgule.model import manifest as files
from virgule.model.bundle import locate
from virgule.model.manifest import Manifest, checksum
from virgule.storage import Outputs
from virgule_training.data.archive import Archive
from virgule_training.data.mixture import Corpus
from virgule_training.data.word_lists import take_up_word_lists
from virgule_training.export.folder import replacing_bundle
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


def add_gate(
    recipe: Recipe, archive: Archive, bundle: Path, out: Path, *, force: bool = False, required: bool = True
) -> None:
    """Write to `out`, which may be `bundle` itself, the same bundle with a new gate."""
    student, settings = Student.from_bundle(bundle), recipe.gate or GateSettings()
    take_up_word_lists(student.word_lists, {})
    torch.manual_seed(recipe.seed)
    encoder_tokens = student.tagger.token_table().detach()[: student.tagger.architecture["vocab_size"]]
    gate = TrainableGate(encoder_tokens, len(student.languages))
    inherited = _inherit(gate, student, recipe.model.bundle)
    taught = recipe.languages if settings.words else []
    if missing := set(student.languages) - {*taught, *inherited}:
        advice = "add a train source in it" if settings.words else "give gate.words"
        reason = f"a gate for {bundle} must learn {min(missing)!r} too; {advice}"
        if required:
            raise InputError(reason)
        print(f"the bundle has no gate, and so runs slower: {reason}", file=sys.stderr)
        return

    history = ["It started as the gate of the bundle that this one goes on from."] if inherited else []
    if settings.words:
        sources = [source for source in recipe.train if source.language in student.languages]
        corpora = [Corpus(source, archive.read(source), recipe.model) for source in sources]
        count = min(settings.words, max(1, _MOST_PASSES * sum(map(len, corpora)) // settings.epochs))
        words = GateWords.draw(Sampler(corpora, recipe), count, Random(recipe.seed))
        fit_gate(gate, student, words, settings.epochs, is_trained=bool(inherited))
        history.append(f"It read {count:,} words of the recipe's sources, {settings.epochs} times over.")
    chosen = zip((settings.mark_threshold, settings.case_threshold), gate.thresholds, strict=True)
    gate.thresholds = [own if wanted is None else wanted for wanted, own in chosen]
    write_gated_bundle(gate, " ".join(history), bundle, out, force=force)


def _inherit(gate: TrainableGate, student: Student, start: str | None) -> list[str]:
    """Give `gate` the weights of the starting bundle's, if the student has all its pieces and languages.

    Return the languages that it then knows. A station's own text is too little to train a sure gate anew.
    """
    if not start or files.GATE not in (manifest := Manifest.read(folder := locate(start))).sha256:
        return []
    languages = sorted(manifest.languages, key=manifest.languages.__getitem__)
    theirs = Tokenizer.from_file(str(folder / files.TOKENIZER)).get_vocab()
    ours = Tokenizer.from_str(student.tokenizer_json).get_vocab()
    if not theirs.keys() <= ours.keys() or student.languages[: len(languages)] != languages:
        return []
    with np.load(folder / files.GATE, allow_pickle=False) as arrays:
        gate.take(arrays, {ours[piece]: row for piece, row in theirs.items()})
    return languages


def write_gated_bundle(gate: TrainableGate, history: str, bundle: Path, out: Path, *, force: bool) -> None:
    """Only the gate's own file, the manifest and the card differ from those of `bundle`."""
    manifest, content, card = Manifest.read(bundle), io.BytesIO(), bundle / files.CARD
    np.savez(content, allow_pickle=False, **gate.arrays())
    gated = replace(manifest, sha256=manifest.sha256 | {files.GATE: checksum(content.getvalue())})
    text = _CARD_SECTION.sub("", card.read_text("utf-8", "replace")) if card.is_file() else ""
    text = f"{text.rstrip()}\n\n## Gate\n\n{history} Any scores above were measured without it.\n".lstrip()
    in_place = out.resolve() == bundle.resolve()
    # A card that someone has edited stays theirs, so that the next export does not take it for its own.
    is_theirs = in_place and card.is_file() and not Outputs().receipt(card)

    with replacing_bundle(out, force=force or in_place, theirs=[files.CARD] * is_theirs) as draft:
        for name in manifest.sha256:
            shutil.copyfile(bundle / name, draft / name)
        (draft / files.GATE).write_bytes(content.getvalue())
        (draft / files.CARD).write_text(text, encoding="utf-8")
        (draft / files.MANIFEST).write_bytes(gated.versioned().to_json())
