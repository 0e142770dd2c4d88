"""A bundle's table of contents. docs/bundles.md describes the format."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import msgspec

from virgule.errors import ModelError
from virgule.storage import check_version

FORMAT_VERSION = 3
"""Version 2 added the gate, and 3 word lists. A bundle is written in the lowest version that holds it."""

MANIFEST = "manifest.json"
TOKENIZER = "tokenizer.json"
LABELS = "labels.json"
HEAD = "head.npz"
GATE = "gate.npz"
WORD_LISTS = "language-{}.toml"
ENCODER_CONFIG = "config.json"
ENCODER_VOCABULARY = "vocabulary.json"
CARD = "README.md"


@dataclass(frozen=True, slots=True)
class Manifest:
    """What `manifest.json` holds."""

    name: str
    version: str
    languages: dict[str, int]
    """Each language, with the token that opens its windows."""
    unknown_id: int
    max_tokens: int
    """The longest window that the model was trained on."""
    weights: list[str]
    """Files that, joined in this order, are CTranslate2's `model.bin`."""
    architecture: dict[str, Any]
    """The encoder's shape, as arguments for transformers' `BertConfig`."""
    sha256: dict[str, str]
    """The checksum of every file but the manifest and the card."""
    format_version: int = 1

    def __post_init__(self) -> None:
        needed = {TOKENIZER, LABELS, HEAD, ENCODER_CONFIG, ENCODER_VOCABULARY, *self.weights}
        if missing := needed - self.sha256.keys():
            raise ValueError(f"no checksum for {min(missing)}")
        if any(Path(name).name != name for name in self.sha256):
            raise ValueError("it names a file outside the bundle")
        rows = range(self.architecture.get("vocab_size", 0) + len(self.languages))
        if not self.languages or any(id not in rows for id in (self.unknown_id, *self.languages.values())):
            raise ValueError("a token id is out of range")
        if self.max_tokens != self.architecture.get("max_position_embeddings"):
            raise ValueError("max_tokens does not match the encoder")

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / MANIFEST
        try:
            record = msgspec.json.decode(path.read_bytes(), type=dict)
            check_version(record.get("format_version"), FORMAT_VERSION, folder, ModelError)
            return msgspec.convert(record, cls)
        except FileNotFoundError:
            raise ModelError(f"{folder} is not a bundle: it has no {MANIFEST}; check --model") from None
        except (OSError, UnicodeError, msgspec.DecodeError) as error:
            raise ModelError(f"{path} is damaged ({error}); copy or install the bundle again") from None

    @property
    def word_lists(self) -> dict[str, str]:
        """The file of each language that brings its own."""
        return {code: name for code in self.languages if (name := WORD_LISTS.format(code)) in self.sha256}

    def versioned(self) -> Self:
        return replace(self, format_version=3 if self.word_lists else 2 if GATE in self.sha256 else 1)

    def to_json(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self)) + b"\n"


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
