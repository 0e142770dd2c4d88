"""Finding a bundle, and reading it with every file checked. Nothing in a bundle is code."""

import io
import re
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Self

import msgspec
import numpy as np

from virgule.errors import ModelError, quoted
from virgule.features.tokens import Vocabulary
from virgule.model import manifest as files
from virgule.model.gate import GateNetwork
from virgule.model.head import OPENERS, Head
from virgule.model.manifest import Manifest, checksum
from virgule.text.casing import Case
from virgule.text.labels import BASIC_LABELS, Label
from virgule.text.words import spoken_form

_PREFERRED = ("accurate", "fast")
_HUB_ID = re.compile(r"[A-Za-z0-9][\w.-]*/[A-Za-z0-9][\w.-]*")


@dataclass(frozen=True, slots=True)
class Bundle:
    """A bundle's files, checked and parsed."""

    manifest: Manifest
    vocabulary: Vocabulary
    labels: list[Label]
    spellings: dict[str, dict[str, str]]
    word_lists: dict[str, str]
    """The text of the file of each language that Virgule itself lacks."""
    encoder_files: dict[str, bytes]
    """The encoder's files, by the names that CTranslate2 asks for."""
    head: Head
    """All that is computed from the encoder's output: labels, cases and any openers."""
    gate: GateNetwork | None

    @classmethod
    def read(cls, folder: Path) -> Self:
        manifest = Manifest.read(folder)
        content = {name: _read_checked(folder / name, wanted) for name, wanted in manifest.sha256.items()}
        try:
            return cls._parse(manifest, content)
        except Exception as error:  # tokenizers raises nothing narrower
            raise ModelError(f"{folder} is not a usable bundle ({error!r}); export it again") from None

    @classmethod
    def _parse(cls, manifest: Manifest, content: dict[str, bytes]) -> Self:
        listing = msgspec.json.decode(content[files.LABELS])
        labels = [Label.parse(text) for text in listing["labels"]]
        if tuple(labels[: len(BASIC_LABELS)]) != BASIC_LABELS:
            raise ValueError("the labels do not start with the basic four")
        spellings = {
            language: {spoken_form(form): form for form in forms}
            for language, forms in listing["spellings"].items()
        }
        head = np.load(io.BytesIO(content[files.HEAD]), allow_pickle=False)
        if head["weight"].shape != (len(labels) + len(Case), manifest.architecture["hidden_size"]):
            raise ValueError("the head does not fit the labels")
        vocabulary = Vocabulary(content[files.TOKENIZER].decode(), manifest.unknown_id, manifest.languages)
        encoder_files = {name: content[name] for name in (files.ENCODER_CONFIG, files.ENCODER_VOCABULARY)}
        encoder_files["model.bin"] = b"".join(content.pop(name) for name in manifest.weights)
        layers = [(head["weight"], head["bias"])]
        if "opener_weight" in head:
            if head["opener_weight"].shape != (OPENERS, head["weight"].shape[1]):
                raise ValueError("the opener head does not fit the encoder")
            layers.append((head["opener_weight"], head["opener_bias"]))
        weight, bias = map(np.concatenate, zip(*layers, strict=True))
        whole = Head(weight, bias, len(labels))
        word_lists = {code: content[name].decode() for code, name in manifest.word_lists.items()}
        gate = None
        if files.GATE in content:
            gate = GateNetwork(np.load(io.BytesIO(content[files.GATE]), allow_pickle=False), manifest, whole)
        return cls(manifest, vocabulary, labels, spellings, word_lists, encoder_files, whole, gate)


def shipped_bundles() -> dict[str, Path]:
    """The bundles installed with Virgule, the default first."""
    root = Path(str(resources.files("virgule_models")))
    return {name: root / name for name in _PREFERRED if (root / name / files.MANIFEST).is_file()}


def locate(model: str | Path | None) -> Path:
    """The folder for a shipped bundle's name, a folder or a hub id. `None` is the default bundle."""
    shipped = shipped_bundles()
    name = next(iter(shipped), _PREFERRED[0]) if model is None else model
    if isinstance(name, str) and name in shipped:
        return shipped[name]
    if Path(name).is_dir():
        return Path(name)
    if isinstance(name, str) and _HUB_ID.fullmatch(name) and not Path(name).parent.exists():
        return _download(name)
    choices = "".join(f"{choice}, " for choice in shipped)
    raise ModelError(f"there is no model {quoted(str(name))}; give {choices}a bundle's folder or a hub id")


def _download(hub_id: str) -> Path:
    from huggingface_hub import hf_hub_download, snapshot_download

    try:
        hf_hub_download(
            hub_id, files.MANIFEST
        )  # first, so that some other kind of model is not fetched whole
        return Path(snapshot_download(hub_id))
    except Exception as error:  # the hub client lets its HTTP library's errors through
        cause = type(error).__name__
        raise ModelError(
            f"{hub_id} is neither a folder nor a bundle on the hub ({cause}); check --model"
        ) from None


def _read_checked(path: Path, wanted: str) -> bytes:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise ModelError(f"cannot read {path}: {error.strerror}; copy or install the bundle again") from None
    if checksum(content) != wanted:
        raise ModelError(f"{path} is damaged: its checksum is wrong; copy or install the bundle again")
    return content
