"""A checkpoint written out as a bundle. docs/bundles.md describes the format."""

from copy import deepcopy
from pathlib import Path

import numpy as np
import orjson
from torch import Tensor

from virgule.model import manifest as files
from virgule.model.manifest import Manifest, checksum
from virgule_training.data.labelling import repaired
from virgule_training.export.card import write_card
from virgule_training.export.encoder import to_array, write_encoder
from virgule_training.export.folder import replacing_bundle
from virgule_training.fit.checkpoint import Checkpoint
from virgule_training.network.centring import find_centres, shift
from virgule_training.network.tagger import Tagger

MAX_FILE_BYTES = 90_000_000
"""Git hosts refuse files of 100 MB."""


def write_bundle(run: Checkpoint, folder: Path, *, force: bool = False) -> None:
    with replacing_bundle(folder, force=force) as draft:
        _write_files(run, draft)


def _write_files(run: Checkpoint, folder: Path) -> None:
    student, tagger = run.student, deepcopy(run.student.tagger.cpu())
    centres = find_centres(tagger)
    shift(tagger, centres)
    write_encoder(tagger, folder)
    weights = _split(folder / "model.bin")
    _write_head(tagger, centres, folder / files.HEAD)
    (folder / files.TOKENIZER).write_text(student.tokenizer_json, encoding="utf-8")
    labels = {"labels": [str(repaired(label)) for label in student.labels], "spellings": student.spellings}
    (folder / files.LABELS).write_bytes(orjson.dumps(labels, option=orjson.OPT_INDENT_2))
    for code, text in student.word_lists.items():
        (folder / files.WORD_LISTS.format(code)).write_bytes(text.encode())
    manifest = Manifest(
        name=run.recipe.name,
        version=run.recipe.version,
        languages=student.vocabulary.language_ids,
        unknown_id=student.unknown_id,
        max_tokens=student.max_tokens,
        weights=weights,
        architecture=student.tagger.architecture,
        sha256={path.name: checksum(path.read_bytes()) for path in sorted(folder.iterdir())},
    )
    (folder / files.MANIFEST).write_bytes(manifest.versioned().to_json())
    write_card(run, folder / files.CARD)


def _write_head(tagger: Tagger, centres: Tensor, path: Path) -> None:
    """The heads, and what fine-tuning a bundle needs: the timing embeddings unsummed, and the centres."""
    parts = {"weight": tagger.head.weight, "bias": tagger.head.bias}
    parts |= {"pause": tagger.pause, "stretch": tagger.stretch, "turn": tagger.turn, "centres": centres}
    if tagger.opener:
        parts |= {"opener_weight": tagger.opener.weight, "opener_bias": tagger.opener.bias}
    np.savez(path, allow_pickle=False, **{name: to_array(part) for name, part in parts.items()})


def _split(path: Path) -> list[str]:
    content = path.read_bytes()
    path.unlink()
    names = []
    for number, start in enumerate(range(0, len(content), MAX_FILE_BYTES), 1):
        names.append(f"encoder-{number}.ct2")
        path.with_name(names[-1]).write_bytes(content[start : start + MAX_FILE_BYTES])
    return names
